// The system tells which call a sleeping thread is in, with its arguments. Of a running thread it
// tells nothing, but one whose user time has risen has left the call that it was in.
#include "os/earlier_calls.hpp"

#include "os/process.hpp"

#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <sys/syscall.h>

namespace cliffless::os {
namespace {

constexpr const char* threads_folder = "/proc/self/task";

std::ifstream file_of(ThreadId thread, const char* name) {
  return std::ifstream(std::filesystem::path(threads_folder) / std::to_string(thread) / name);
}

/// Our threads that have a name run none of the program's host code. Others have the program's.
bool is_ours(ThreadId thread) {
  std::string name, inherited;
  std::getline(file_of(thread, "comm"), name);
  std::getline(file_of(process_id(), "comm"), inherited);
  return name.starts_with("cliffless-") && name != inherited;
}

/// Nothing if the thread has ended.
std::optional<std::uint64_t> user_ticks_of(ThreadId thread) {
  std::string status;
  std::getline(file_of(thread, "stat"), status);
  if (status.empty()) return std::nullopt;
  // The name is the second field, and may hold anything.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  constexpr int user_time_field = 14;
  for (int field = 3; field < user_time_field; ++field) fields >> skipped;
  std::uint64_t ticks = 0;
  fields >> ticks;
  return ticks;
}

bool sleeps_without(ThreadId thread, AddressRange memory) {
  // Their arguments only lead to their buffers.
  constexpr long indirect_calls[] = {SYS_readv,   SYS_writev,   SYS_preadv,  SYS_pwritev,
                                     SYS_preadv2, SYS_pwritev2, SYS_recvmsg, SYS_sendmsg};
  std::ifstream file = file_of(thread, "syscall");
  long number = 0;
  if (!(file >> number) || std::ranges::count(indirect_calls, number) != 0) return false;
  // A register that is no argument may hold any address, and most threads sleep in this call.
  const int count = number == SYS_futex ? 1 : 6;
  Address argument = 0;
  for (int index = 0; index < count && file >> std::hex >> argument; ++index)
    if (memory.contains(argument)) return false;
  return true;
}

} // namespace

EarlierCalls::EarlierCalls(AddressRange memory) : memory_(memory) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(threads_folder, error)) {
    const auto thread = ThreadId(std::stol(entry.path().filename()));
    if (thread == thread_id() || is_ours(thread)) continue;
    if (const std::optional<std::uint64_t> ticks = user_ticks_of(thread))
      user_ticks_.emplace(thread, *ticks);
  }
}

bool EarlierCalls::are_harmless() {
  std::erase_if(user_ticks_, [&](const auto& entry) {
    const auto [thread, ticks] = entry;
    return thread == thread_id() || sleeps_without(thread, memory_) ||
           user_ticks_of(thread) != ticks;
  });
  return user_ticks_.empty();
}

} // namespace cliffless::os
