#include "devices/cpu/pool.hpp"

#include "devices/common.hpp"
#include "support/error.hpp"
#include "support/thread_sanitizer.hpp"

#include <bit>
#include <csignal>
#include <memory>
#include <system_error>

#include <emmintrin.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace cliffless::cpu {
namespace {

using std::memory_order_acquire;
using std::memory_order_relaxed;
using std::memory_order_release;

/// An idle thread spins for this long. After the first part it offers its core to other threads.
constexpr std::uint64_t spin_ns = 300'000, selfish_spin_ns = 10'000;

/// While jobs keep coming, the stand-in looks in at this interval, which spares each launch a
/// system call and a third thread on two cores.
constexpr timespec stand_in_interval = {0, 1'000'000};
constexpr unsigned idle_intervals_before_parking = 20;

/// A chunk is this fraction of what is left of a run, so chunks shrink towards a job's end.
constexpr std::uint32_t chunk_divisor = 8;

constexpr std::size_t guard_bytes = mebibyte;

void sleep_while_equal(std::atomic<std::uint32_t>& word, std::uint32_t value,
                       const timespec* timeout = nullptr) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, timeout, nullptr, 0);
}

void wake(std::atomic<std::uint32_t>& word, std::uint32_t threads) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads, nullptr, nullptr, 0);
}

/// Returns false if the time for spinning runs out first.
template <typename Condition> bool spin_until(Condition condition) {
  for (const std::uint64_t start = now_ns();;) {
    for (int attempt = 0; attempt < 32; ++attempt) {
      if (condition()) return true;
      _mm_pause();
    }
    const std::uint64_t elapsed = now_ns() - start;
    if (elapsed > spin_ns) return false;
    if (elapsed > selfish_spin_ns) sched_yield();
  }
}

/// Stacks cost only address space until they are used, but that too may be limited.
std::size_t stack_bytes_for(unsigned threads) {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  const std::uint64_t share = round_down(address_space.rlim_cur / 16 / threads, mebibyte);
  return std::clamp(share, 8 * mebibyte, 512 * mebibyte);
}

/// Leaves the signals that are sent to the process to the program's own threads.
void block_asynchronous_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int kept : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF})
    sigdelset(&signals, kept);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
}

[[noreturn]] void fail_to_start(int code) {
  throw Error(Error::Kind::runtime,
              "cannot start a thread for the CPU device: " + std::generic_category().message(code) +
                  "; CLIFFLESS_THREADS sets how many are needed");
}

} // namespace

void lock_eagerly(std::unique_lock<std::mutex>& lock) {
  for (int attempt = 0; attempt < 200; ++attempt) {
    if (lock.try_lock()) return;
    _mm_pause();
  }
  lock.lock();
}

std::unique_lock<std::mutex> lock_eagerly(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  lock_eagerly(lock);
  return lock;
}

// Threads

Pool::Pool(unsigned seats) : seats_(seats), stack_bytes_(stack_bytes_for(seats)) {
  for (Slot& slot : slots_) slot.runs = std::vector<SharedRun>(seats);
  start_thread(0);
  try {
    for (unsigned seat = 1; seat < seats; ++seat) start_thread(seat);
  } catch (const Error&) { // NOLINT(bugprone-empty-catch)
    // The threads that did start take the pieces of the empty seats.
  }
}

void Pool::start_thread(unsigned seat) {
  void* stack = mmap(nullptr, guard_bytes + stack_bytes_, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) fail_to_start(errno);
  madvise(stack, guard_bytes + stack_bytes_, MADV_NOHUGEPAGE);
  mprotect(stack, guard_bytes, PROT_NONE);

  using Start = std::pair<Pool*, unsigned>;
  const auto body = [](void* argument) -> void* {
    const tsan::Unwatched unwatched;
    const auto [pool, seat] = *std::unique_ptr<Start>(static_cast<Start*>(argument));
    block_asynchronous_signals();
    pthread_setname_np(pthread_self(), ("cliffless-" + std::to_string(seat)).c_str());
    if (seat == 0) pool->be_stand_in();
    pool->be_worker(seat);
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstack(&attributes, static_cast<std::byte*>(stack) + guard_bytes, stack_bytes_);
  auto* start = new Start(this, seat);
  pthread_t thread{};
  const int code = pthread_create(&thread, &attributes, body, start);
  pthread_attr_destroy(&attributes);
  if (code == 0) return;
  delete start;
  munmap(stack, guard_bytes + stack_bytes_);
  fail_to_start(code);
}

void Pool::be_worker(unsigned seat) {
  for (;;) {
    const std::uint32_t seen = posts_;
    const Progress progress = work_on_one_job(seat, {});
    if (progress.finished) retire(*progress.finished);
    if (progress.worked || spin_until([&] { return posts_ != seen; })) continue;
    ++sleeping_workers_;
    sleep_while_equal(posts_, seen);
    --sleeping_workers_;
  }
}

void Pool::be_stand_in() {
  std::uint32_t last_post = 0;
  for (unsigned idle_intervals = 0;;) {
    const std::uint32_t calls = stand_in_calls_;
    stand_in_while_needed();

    // The flag goes up first: a job is either noticed here, or its poster sees the flag.
    stand_in_parked_ = idle_intervals >= idle_intervals_before_parking;
    const std::uint32_t post = posts_;
    const bool idle = post == last_post && busy_slots_ == 0;
    last_post = post;
    idle_intervals = idle ? idle_intervals + 1 : 0;
    if (!idle) stand_in_parked_ = false;
    const bool parked = stand_in_parked_;
    sleep_while_equal(stand_in_calls_, calls, parked ? nullptr : &stand_in_interval);
    stand_in_parked_ = false;
  }
}

/// Holds the seat only while it runs pieces, so that a caller can take over between two jobs.
void Pool::stand_in_while_needed() {
  while (busy_slots_ != 0 && !first_seat_taken_.exchange(true)) {
    const std::uint32_t seen = posts_;
    const Progress progress = work_on_one_job(0, {});
    first_seat_taken_ = false;
    if (progress.finished) retire(*progress.finished);
    if (!progress.worked && !spin_until([&] { return posts_ != seen || busy_slots_ == 0; })) return;
  }
}

void Pool::wake_stand_in() {
  ++stand_in_calls_;
  wake(stand_in_calls_, 1);
}

Pool::Sleeper::Sleeper(Pool& pool) : pool_(pool) {
  ++pool.sleeping_callers_;
  if (!pool.first_seat_taken_) pool.wake_stand_in();
}

bool Pool::help(const Task& task, std::uint64_t number,
                const std::atomic<std::uint64_t>& completed) {
  if (first_seat_taken_.exchange(true)) return false;
  const Interest interest{&task, number};
  const auto done = [&] { return completed.load(memory_order_acquire) >= number; };
  while (!done()) {
    const std::uint32_t seen = posts_;
    const Progress progress = work_on_one_job(0, interest);
    if (progress.finished) retire(*progress.finished);
    if (progress.worked) continue;
    if (posts_ == seen && !has_job(interest)) break;
    if (!spin_until([&] { return done() || posts_ != seen; })) break;
  }
  first_seat_taken_ = false;
  if (sleeping_callers_ > 0) wake_stand_in();
  return done();
}

// Jobs

void Pool::post(const Job& job) {
  auto lock = lock_eagerly(mutex_);
  const std::size_t index = std::countr_one(busy_slots_.load(memory_order_relaxed));
  if (index == slots_.size()) {
    backlog_.push_back(job);
    return;
  }
  deal(slots_[index], job);
  busy_slots_ |= std::uint64_t{1} << index;
  lock.unlock();
  announce(job);
}

void Pool::deal(Slot& slot, const Job& job) {
  slot.task.store(job.task, memory_order_relaxed);
  slot.number.store(job.needs_worker_stack ? UINT64_MAX : job.number, memory_order_relaxed);
  slot.unfinished.store(job.pieces, memory_order_relaxed);
  ++slot.generation;
  const auto start_of = [&](std::uint64_t seat) { return divide_up(seat * job.pieces, seats_); };
  for (unsigned seat = 0; seat < seats_; ++seat)
    slot.runs[seat].store({start_of(seat), start_of(seat + 1), slot.generation},
                          memory_order_release);
}

void Pool::announce(const Job& job) {
  ++posts_;
  if (sleeping_workers_ > 0) wake(posts_, job.pieces);
  const bool no_caller_expected = sleeping_callers_ > 0 || job.needs_worker_stack;
  if (stand_in_parked_ || (no_caller_expected && !first_seat_taken_)) wake_stand_in();
}

/// Frees the slot last, so that the pool never looks idle between two commands of a stream.
void Pool::retire(Slot& slot) {
  slot.task.load(memory_order_relaxed)->finish();
  auto lock = lock_eagerly(mutex_);
  if (backlog_.empty()) {
    busy_slots_ &= ~(std::uint64_t{1} << (&slot - slots_.data()));
    return;
  }
  const Job job = backlog_.front();
  backlog_.pop_front();
  deal(slot, job);
  lock.unlock();
  announce(job);
}

bool Pool::Interest::covers(const Slot& slot) const {
  return !task || (slot.task.load(memory_order_relaxed) == task &&
                   slot.number.load(memory_order_relaxed) <= number);
}

bool Pool::has_job(Interest interest) const {
  for (std::uint64_t busy = busy_slots_; busy != 0; busy &= busy - 1)
    if (interest.covers(slots_[std::countr_zero(busy)])) return true;
  return false;
}

Pool::Progress Pool::work_on_one_job(unsigned seat, Interest interest) {
  for (std::uint64_t busy = busy_slots_; busy != 0; busy &= busy - 1) {
    Slot& slot = slots_[std::countr_zero(busy)];
    if (const std::uint32_t pieces = run_pieces(slot, seat, interest))
      return {true, slot.unfinished.fetch_sub(pieces) == pieces ? &slot : nullptr};
  }
  return {};
}

std::uint32_t Pool::run_pieces(Slot& slot, unsigned seat, Interest interest) const {
  std::uint32_t total = 0;
  for (unsigned distance = 0; distance < seats_; ++distance) {
    SharedRun& shared = slot.runs[(seat + distance) % seats_];
    const bool own = distance == 0;
    for (Run run = shared.load(memory_order_acquire); run.first < run.end;) {
      // If the exchange succeeds, the slot has held the same job since the load.
      if (!interest.covers(slot)) return total;
      const std::uint32_t count = divide_up(run.end - run.first, chunk_divisor);
      const std::uint32_t first = own ? run.first : run.end - count;
      const Run rest = {own ? first + count : run.first, own ? run.end : first, run.generation};
      if (!shared.compare_exchange_weak(run, rest, memory_order_acquire)) continue;
      slot.task.load(memory_order_relaxed)->run(first, first + count);
      total += count;
      run = shared.load(memory_order_acquire);
    }
  }
  return total;
}

} // namespace cliffless::cpu
