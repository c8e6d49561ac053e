// The threads that run CPU commands.
//
// There is one seat for each core. A job's pieces are dealt to the seats in equal runs, so a piece
// meets the same cache at every launch. A thread takes chunks from the front of its own run, and
// then from the back of the others.
//
// Every seat but the first has its own worker. The first is for a thread that waits for a job,
// which so needs no wake-up and takes no core from a worker. If no such thread comes, a stand-in
// does.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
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
  std::uint32_t pieces = 1; ///< From 1 to Pool::max_pieces.
  /// Its place among its task's jobs. A caller helps with none beyond the one that it waits for.
  std::uint64_t number = 0;
  bool needs_worker_stack = false;
};

/// Thread-safe. Its threads never end, so it must never be destroyed.
class Pool {
public:
  static constexpr std::uint32_t max_pieces = (1U << 20) - 1;

  explicit Pool(unsigned seats);

  unsigned seats() const { return seats_; }
  std::size_t worker_stack_bytes() const { return stack_bytes_; }

  void post(const Job& job);

  /// Works on a task's jobs until `completed` reaches `number`. Returns false, early, if the caller
  /// is of no use: it should then sleep, and hold a Sleeper while it does.
  bool help(const Task& task, std::uint64_t number, const std::atomic<std::uint64_t>& completed);

  /// Says that a waiting thread has left its core, so that the stand-in comes without delay.
  class Sleeper {
  public:
    explicit Sleeper(Pool& pool);
    Sleeper(const Sleeper&) = delete;
    ~Sleeper() { --pool_.sleeping_callers_; }

  private:
    Pool& pool_;
  };

private:
  /// The pieces that are left in one seat's run.
  struct Run {
    std::uint64_t first : 20, end : 20;
    std::uint64_t generation : 24; ///< Tells apart the jobs that pass through a slot.
  };
  struct alignas(128) SharedRun : std::atomic<Run> {};

  /// Holds a running job. Any thread may look into a slot at any time. A job is sure to stay only
  /// for a thread that has claimed pieces and not yet taken them off `unfinished`.
  struct alignas(128) Slot {
    std::vector<SharedRun> runs;
    std::atomic<Task*> task = nullptr;
    std::atomic<std::uint64_t> number = 0; ///< Beyond any caller's, if the job needs a worker.
    std::uint32_t generation = 0;
    alignas(64) std::atomic<std::uint32_t> unfinished = 0;
  };

  /// The jobs that a thread will take: any, or those of one task up to a number.
  struct Interest {
    bool covers(const Slot& slot) const;

    const Task* task = nullptr;
    std::uint64_t number = 0;
  };

  struct Progress {
    bool worked = false;
    Slot* finished = nullptr; ///< This thread ran the job's last piece, and must retire it.
  };

  void start_thread(unsigned seat);
  [[noreturn]] void be_worker(unsigned seat);
  [[noreturn]] void be_stand_in();
  void stand_in_while_needed();
  void wake_stand_in();

  void deal(Slot& slot, const Job& job);
  void announce(const Job& job);
  Progress work_on_one_job(unsigned seat, Interest interest);
  std::uint32_t run_pieces(Slot& slot, unsigned seat, Interest interest) const;
  bool has_job(Interest interest) const;
  void retire(Slot& slot);

  const unsigned seats_;
  const std::size_t stack_bytes_;
  std::array<Slot, 64> slots_;

  alignas(128) std::atomic<std::uint32_t> posts_ = 0; ///< Idle threads watch this count.
  std::atomic<std::uint64_t> busy_slots_ = 0;         ///< One bit each. Changes under `mutex_`.

  alignas(128) std::mutex mutex_;
  std::deque<Job> backlog_; ///< The jobs that found no slot.
  std::atomic<unsigned> sleeping_workers_ = 0, sleeping_callers_ = 0;
  std::atomic<bool> first_seat_taken_ = false;
  std::atomic<bool> stand_in_parked_ = false; ///< It sleeps until it is woken.
  std::atomic<std::uint32_t> stand_in_calls_ = 0;
};

/// Spins before it blocks, for a mutex that is only ever held for a moment.
void lock_eagerly(std::unique_lock<std::mutex>& lock);
std::unique_lock<std::mutex> lock_eagerly(std::mutex& mutex);

} // namespace cliffless::cpu
