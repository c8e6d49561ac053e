// The work-stealing thread pool that runs CPU commands.
//
// There is one worker for each core. A job's pieces are divided among the workers in equal ranges,
// so a piece meets the same cache at every launch. A worker takes chunks from the front of its own
// range, and then steals from the back of the others.
//
// Worker 0 has no thread of its own. A thread that waits for a job acts as it, and so needs no
// wake-up and takes no core from another worker. If no thread waits, a backup thread acts as it.
#pragma once

#include "os/lock_order.hpp"
#include "os/processor.hpp"
#include "support/address_range.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

namespace cliffless::cpu {

class Task {
public:
  /// Runs the pieces [first, end). Many threads call it at once.
  virtual void run(std::uint32_t first, std::uint32_t end) noexcept = 0;
  /// Follows the last piece, on the thread that ran it. It may post further jobs.
  virtual void finish() noexcept = 0;

protected:
  ~Task() = default;
};

struct Job {
  Task* task = nullptr;
  std::uint32_t pieces = 1; ///< From 1 to ThreadPool::max_pieces.
  /// Its place among its task's jobs. A caller helps with none beyond the one that it waits for.
  std::uint64_t number = 0;
  bool needs_worker_stack = false;
};

/// Thread-safe. Its threads never end, so it must never be destroyed.
class ThreadPool {
public:
  static constexpr std::uint32_t max_pieces = (1U << 20) - 1;
  static constexpr std::size_t most_stack_bytes = 512 * mebibyte;

  explicit ThreadPool(unsigned worker_count);

  unsigned worker_count() const { return worker_count_; }
  /// The most that the workers' stacks can grow to.
  std::size_t worker_stack_bytes() const { return stack_bytes_; }
  void grow_stacks(std::size_t bytes) const;

  void post(const Job& job);

  /// Works on a task's jobs until `completed` reaches `number`. Returns false, early, if the caller
  /// is of no use: it should then sleep, and hold a BlockedWaiter while it does.
  bool help(const Task& task, std::uint64_t number, const std::atomic<std::uint64_t>& completed);

  /// Says that a waiting thread has left its core, so that the backup thread starts without delay.
  class BlockedWaiter {
  public:
    explicit BlockedWaiter(ThreadPool& pool);
    BlockedWaiter(const BlockedWaiter&) = delete;
    ~BlockedWaiter() { --pool_.blocked_waiters_; }

  private:
    ThreadPool& pool_;
  };

private:
  /// The pieces that are left in one worker's range.
  struct PieceRange {
    std::uint64_t first : 20, end : 20;
    std::uint64_t generation : 24; ///< Tells apart the jobs that pass through a slot.
  };
  struct alignas(128) AtomicPieceRange : std::atomic<PieceRange> {};

  /// Holds a running job. Any thread may look into a slot at any time. A job is sure to stay only
  /// for a thread that has taken pieces and not yet subtracted them from `unfinished`.
  struct alignas(128) Slot {
    std::vector<AtomicPieceRange> ranges;
    std::atomic<Task*> task = nullptr;
    std::atomic<std::uint64_t> number = 0; ///< Beyond any caller's, if the job needs a worker.
    std::uint32_t generation = 0;
    alignas(64) std::atomic<std::uint32_t> unfinished = 0;
  };

  /// The jobs that a thread will take: any, or those of one task up to a number.
  struct JobFilter {
    bool accepts(const Slot& slot) const;

    const Task* task = nullptr;
    std::uint64_t number = 0;
  };

  struct Progress {
    bool worked = false;
    Slot* finished = nullptr; ///< This thread ran the job's last piece, and must retire it.
  };

  void start_thread(unsigned worker_index);
  [[noreturn]] void worker_loop(unsigned worker_index);
  [[noreturn]] void backup_loop();
  void run_as_worker_zero();
  void wake_backup();

  void distribute(Slot& slot, const Job& job);
  void wake_for(const Job& job);
  Progress work_on_one_job(unsigned worker_index, JobFilter filter);
  std::uint32_t run_pieces(Slot& slot, unsigned worker_index, JobFilter filter) const;
  bool has_job(JobFilter filter) const;
  void retire(Slot& slot);

  const unsigned worker_count_;
  std::size_t stack_bytes_;
  std::vector<AddressRange> stacks_;
  std::array<Slot, 64> slots_;

  alignas(128) std::atomic<std::uint32_t> posts_ = 0; ///< Idle threads watch this count.
  std::atomic<std::uint64_t> busy_slots_ = 0;         ///< One bit each. Changes under `mutex_`.

  alignas(128) os::LeafMutex mutex_;
  std::deque<Job> backlog_; ///< The jobs that found no slot.
  std::atomic<unsigned> sleeping_workers_ = 0, blocked_waiters_ = 0;
  std::atomic<bool> worker_zero_busy_ = false;
  std::atomic<bool> backup_parked_ = false; ///< It sleeps until it is woken.
  std::atomic<std::uint32_t> backup_wakeups_ = 0;
};

/// Spins before it blocks, for a mutex that is only ever held for a moment.
template <typename Mutex> void spin_then_lock(std::unique_lock<Mutex>& lock) {
  for (int attempt = 0; attempt < 200; ++attempt) {
    if (lock.try_lock()) return;
    os::spin_hint();
  }
  lock.lock();
}

template <typename Mutex> std::unique_lock<Mutex> spin_then_lock(Mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  spin_then_lock(lock);
  return lock;
}

} // namespace cliffless::cpu
