#pragma once

#include "devices/overlay_memory.hpp"
#include "os/threads.hpp"

#include <algorithm>
#include <atomic>
#include <map>

namespace cliffless::shared {

/// The native calls (driver_users.hpp) in progress, and whether the work that earlier ones have
/// started may still be running. Only note_work() is thread-safe.
class NativeWork {
public:
  void begin_call(os::ThreadId thread) { callers_[thread] = false; }
  void end_call(os::ThreadId thread) {
    callers_.erase(thread);
    note_work();
  }
  bool has_calls() const { return !callers_.empty(); }
  bool is_calling(os::ThreadId thread) const { return callers_.contains(thread); }

  /// A stalled caller is waiting for us, and so starts nothing. Other threads are ignored.
  void set_stalled(os::ThreadId thread, bool is_stalled) {
    const auto caller = callers_.find(thread);
    if (caller == callers_.end()) return;
    caller->second = is_stalled;
    note_work();
  }
  bool are_all_stalled() const {
    return std::ranges::all_of(callers_, [](const auto& caller) { return caller.second; });
  }

  void note_work() { ++epoch_; }
  /// Waits for the work on one device. `unlocked` runs the wait, and may let others in meanwhile.
  void await(OverlayMemory& memory, const auto& unlocked) {
    const std::uint64_t epoch = epoch_;
    if (epoch == 0 || finished_[&memory] >= epoch) return;
    unlocked([&] { memory.wait_for_native_work(); });
    finished_[&memory] = std::max(finished_[&memory], epoch);
  }

private:
  std::map<os::ThreadId, bool> callers_; ///< Whether each is stalled.
  std::atomic<std::uint64_t> epoch_ = 0;
  std::map<OverlayMemory*, std::uint64_t> finished_;
};

} // namespace cliffless::shared
