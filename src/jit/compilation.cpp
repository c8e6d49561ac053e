#include "jit/compilation.hpp"

#include "os/cores.hpp"
#include "os/job_pool.hpp"
#include "os/lifecycle.hpp"
#include "support/thread_sanitizer.hpp"

#include <utility>

namespace cliffless {
namespace {

os::JobPool& compiler_threads() {
  // This comes first, as a static's guard must not be held while waiting for the dynamic loader.
  const unsigned cores = os::usable_cores();
  static os::JobPool* const pool = [&] {
    static constexpr os::ForkHandlers on_fork{
        .before = [] { compiler_threads().wait_until_idle(); }};
    auto* const made = new os::JobPool("cliffless-jit", cores);
    os::at_exit(os::ExitPhase::finish_compilations, [] { compiler_threads().wait_until_idle(); });
    os::at_fork(os::ForkPhase::compilations, on_fork);
    return made;
  }();
  return *pool;
}

} // namespace

const Executable& Compilation::wait() const {
  is_done_.wait(false);
  if (failure_) std::rethrow_exception(failure_);
  return *executable_;
}

void Compilation::when_done(std::function<void()> action) {
  std::unique_lock lock(mutex_);
  if (!is_done_) return actions_.push_back(std::move(action));
  lock.unlock();
  action();
}

void Compilation::end(const Executable* executable, std::exception_ptr failure) {
  std::unique_lock lock(mutex_);
  executable_ = executable;
  failure_ = std::move(failure);
  is_done_ = true;
  const std::vector<std::function<void()>> actions = std::exchange(actions_, {});
  lock.unlock();
  is_done_.notify_all();
  for (const auto& action : actions) action();
}

VariantCode::Attempt VariantCode::join() {
  const std::lock_guard lock(mutex_);
  const bool is_new = !latest_ || latest_->has_failed();
  if (is_new) latest_ = std::make_shared<Compilation>();
  return {latest_, is_new};
}

void VariantCode::carry_out(Compilation& compilation, const Build& build) noexcept {
  std::exception_ptr failure;
  try {
    std::unique_ptr<Executable> built = build();
    const std::lock_guard lock(mutex_);
    loaded_.push_back(std::move(built));
    executable_.store(loaded_.front().get(), std::memory_order_release);
  } catch (...) {
    failure = std::current_exception();
  }
  compilation.end(executable(), std::move(failure));
}

bool post_to_compiler_threads(std::function<void()> job) try {
  if (os::is_exiting()) return false;
  compiler_threads().post([job = std::move(job)] {
    const tsan::IgnoreAccesses ignored;
    job();
  });
  return true;
} catch (const Error&) {
  return false;
}

} // namespace cliffless
