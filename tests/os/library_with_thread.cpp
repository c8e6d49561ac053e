// A library whose thread runs its code until an exit handler ends it, as a driver's may.
#include <thread>

namespace {

const std::jthread worker([](const std::stop_token& token) {
  while (!token.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
});

} // namespace
