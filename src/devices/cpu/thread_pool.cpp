#include "devices/cpu/thread_pool.hpp"

#include "os/futex.hpp"
#include "os/mappings.hpp"
#include "os/process.hpp"
#include "os/threads.hpp"
#include "support/clock.hpp"
#include "support/error.hpp"
#include "support/thread_sanitizer.hpp"

#include <bit>
#include <system_error>
#include <thread>

namespace cliffless::cpu {
namespace {

using std::memory_order_acquire;
using std::memory_order_relaxed;
using std::memory_order_release;

/// An idle thread spins for this long. After the first part it offers its core to other threads.
constexpr std::uint64_t spin_ns = 300'000, yield_after_ns = 10'000;

/// While jobs keep coming, the backup thread polls at this interval, which spares each launch a
/// system call and a third thread on two cores.
constexpr timespec backup_interval = {0, 1'000'000};
constexpr unsigned idle_intervals_before_parking = 20;

/// A chunk is this fraction of what is left of a range, so chunks shrink towards a job's end.
constexpr std::uint32_t chunk_divisor = 8;

/// Returns false if the time for spinning runs out first.
template <typename Condition> bool spin_until(Condition condition) {
  for (const std::uint64_t start = now_ns();;) {
    for (int attempt = 0; attempt < 32; ++attempt) {
      if (condition()) return true;
      os::spin_hint();
    }
    const std::uint64_t elapsed = now_ns() - start;
    if (elapsed > spin_ns) return false;
    if (elapsed > yield_after_ns) std::this_thread::yield();
  }
}

/// Stacks cost only address space until they are used, but that too may be limited.
std::size_t stack_bytes_for(unsigned threads) {
  const std::uint64_t share = round_down(os::address_space_limit() / 16 / threads, mebibyte);
  return std::clamp(share, os::least_stack_bytes, ThreadPool::most_stack_bytes);
}

} // namespace

// Threads

ThreadPool::ThreadPool(unsigned worker_count)
    : worker_count_(worker_count), stack_bytes_(stack_bytes_for(worker_count)) {
  for (Slot& slot : slots_) slot.ranges = std::vector<AtomicPieceRange>(worker_count);
  start_thread(0);
  try {
    for (unsigned index = 1; index < worker_count; ++index) start_thread(index);
  } catch (const Error&) { // NOLINT(bugprone-empty-catch)
    // The threads that did start steal the pieces of the others.
  }
}

void ThreadPool::start_thread(unsigned worker_index) {
  const auto body = [this, worker_index] {
    const tsan::IgnoreAccesses ignored;
    if (worker_index == 0) backup_loop();
    worker_loop(worker_index);
  };
  try {
    stacks_.push_back(
        os::start_worker_thread("cliffless-" + std::to_string(worker_index), stack_bytes_, body));
    stack_bytes_ = std::min(stack_bytes_, stacks_.back().size());
  } catch (const std::system_error& error) {
    throw Error(Error::Kind::runtime,
                "cannot start a thread for the CPU device: " + error.code().message() +
                    "; CLIFFLESS_THREADS sets how many are needed");
  }
}

void ThreadPool::grow_stacks(std::size_t bytes) const {
  for (const AddressRange stack : stacks_)
    if (!os::grow_stack(stack, bytes))
      throw Error(Error::Kind::out_of_memory, "cannot give each thread a stack of " +
                                                  std::to_string(bytes) +
                                                  " bytes for its private memory");
}

void ThreadPool::worker_loop(unsigned worker_index) {
  for (;;) {
    const std::uint32_t seen = posts_;
    const Progress progress = work_on_one_job(worker_index, {});
    if (progress.finished) retire(*progress.finished);
    if (progress.worked || spin_until([&] { return posts_ != seen; })) continue;
    ++sleeping_workers_;
    os::futex_wait(posts_, seen);
    --sleeping_workers_;
  }
}

void ThreadPool::backup_loop() {
  std::uint32_t last_post = 0;
  for (unsigned idle_intervals = 0;;) {
    const std::uint32_t wakeups = backup_wakeups_;
    run_as_worker_zero();

    // The flag is set first: a job is either noticed here, or its poster sees the flag.
    backup_parked_ = idle_intervals >= idle_intervals_before_parking;
    const std::uint32_t post = posts_;
    const bool idle = post == last_post && busy_slots_ == 0;
    last_post = post;
    idle_intervals = idle ? idle_intervals + 1 : 0;
    if (!idle) backup_parked_ = false;
    const bool parked = backup_parked_;
    os::futex_wait(backup_wakeups_, wakeups, parked ? nullptr : &backup_interval);
    backup_parked_ = false;
  }
}

/// Acts as worker 0 only while it runs pieces, so that a waiter can take over between two jobs.
void ThreadPool::run_as_worker_zero() {
  while (busy_slots_ != 0 && !worker_zero_busy_.exchange(true)) {
    const std::uint32_t seen = posts_;
    const Progress progress = work_on_one_job(0, {});
    worker_zero_busy_ = false;
    if (progress.finished) retire(*progress.finished);
    if (!progress.worked && !spin_until([&] { return posts_ != seen || busy_slots_ == 0; })) return;
  }
}

void ThreadPool::wake_backup() {
  ++backup_wakeups_;
  os::futex_wake(backup_wakeups_, 1);
}

ThreadPool::BlockedWaiter::BlockedWaiter(ThreadPool& pool) : pool_(pool) {
  ++pool.blocked_waiters_;
  if (!pool.worker_zero_busy_) pool.wake_backup();
}

bool ThreadPool::help(const Task& task, std::uint64_t number,
                      const std::atomic<std::uint64_t>& completed) {
  if (worker_zero_busy_.exchange(true)) return false;
  const JobFilter filter{&task, number};
  const auto done = [&] { return completed.load(memory_order_acquire) >= number; };
  while (!done()) {
    const std::uint32_t seen = posts_;
    const Progress progress = work_on_one_job(0, filter);
    if (progress.finished) retire(*progress.finished);
    if (progress.worked) continue;
    if (posts_ == seen && !has_job(filter)) break;
    if (!spin_until([&] { return done() || posts_ != seen; })) break;
  }
  worker_zero_busy_ = false;
  if (blocked_waiters_ > 0) wake_backup();
  return done();
}

// Jobs

void ThreadPool::post(const Job& job) {
  auto lock = spin_then_lock(mutex_);
  const std::size_t index = std::countr_one(busy_slots_.load(memory_order_relaxed));
  if (index == slots_.size()) {
    backlog_.push_back(job);
    return;
  }
  distribute(slots_[index], job);
  busy_slots_ |= std::uint64_t{1} << index;
  lock.unlock();
  wake_for(job);
}

void ThreadPool::distribute(Slot& slot, const Job& job) {
  slot.task.store(job.task, memory_order_relaxed);
  slot.number.store(job.needs_worker_stack ? UINT64_MAX : job.number, memory_order_relaxed);
  slot.unfinished.store(job.pieces, memory_order_relaxed);
  ++slot.generation;
  const auto start_of = [&](std::uint64_t i) { return divide_up(i * job.pieces, worker_count_); };
  for (unsigned i = 0; i < worker_count_; ++i)
    slot.ranges[i].store({start_of(i), start_of(i + 1), slot.generation}, memory_order_release);
}

void ThreadPool::wake_for(const Job& job) {
  ++posts_;
  if (sleeping_workers_ > 0) os::futex_wake(posts_, job.pieces);
  const bool no_waiter_expected = blocked_waiters_ > 0 || job.needs_worker_stack;
  if (backup_parked_ || (no_waiter_expected && !worker_zero_busy_)) wake_backup();
}

/// Frees the slot last, so that the pool never looks idle between two commands of a stream.
void ThreadPool::retire(Slot& slot) {
  slot.task.load(memory_order_relaxed)->finish();
  auto lock = spin_then_lock(mutex_);
  if (backlog_.empty()) {
    busy_slots_ &= ~(std::uint64_t{1} << (&slot - slots_.data()));
    return;
  }
  const Job job = backlog_.front();
  backlog_.pop_front();
  distribute(slot, job);
  lock.unlock();
  wake_for(job);
}

bool ThreadPool::JobFilter::accepts(const Slot& slot) const {
  return !task || (slot.task.load(memory_order_relaxed) == task &&
                   slot.number.load(memory_order_relaxed) <= number);
}

bool ThreadPool::has_job(JobFilter filter) const {
  for (std::uint64_t busy = busy_slots_; busy != 0; busy &= busy - 1)
    if (filter.accepts(slots_[std::countr_zero(busy)])) return true;
  return false;
}

ThreadPool::Progress ThreadPool::work_on_one_job(unsigned worker_index, JobFilter filter) {
  for (std::uint64_t busy = busy_slots_; busy != 0; busy &= busy - 1) {
    Slot& slot = slots_[std::countr_zero(busy)];
    if (const std::uint32_t pieces = run_pieces(slot, worker_index, filter))
      return {true, slot.unfinished.fetch_sub(pieces) == pieces ? &slot : nullptr};
  }
  return {};
}

std::uint32_t ThreadPool::run_pieces(Slot& slot, unsigned worker_index, JobFilter filter) const {
  std::uint32_t total = 0;
  for (unsigned distance = 0; distance < worker_count_; ++distance) {
    AtomicPieceRange& shared = slot.ranges[(worker_index + distance) % worker_count_];
    const bool own = distance == 0;
    for (PieceRange left = shared.load(memory_order_acquire); left.first < left.end;) {
      // If the exchange succeeds, the slot has held the same job since the load.
      if (!filter.accepts(slot)) return total;
      const std::uint32_t count = divide_up(left.end - left.first, chunk_divisor);
      const std::uint32_t first = own ? left.first : left.end - count;
      const PieceRange rest = {own ? first + count : left.first, own ? left.end : first,
                               left.generation};
      if (!shared.compare_exchange_weak(left, rest, memory_order_acquire)) continue;
      slot.task.load(memory_order_relaxed)->run(first, first + count);
      total += count;
      left = shared.load(memory_order_acquire);
    }
  }
  return total;
}

} // namespace cliffless::cpu
