#include "devices/cpu/operations.hpp"

#include "devices/common.hpp"
#include "devices/cpu/sequence.hpp"
#include "os/faults.hpp"
#include "os/signal_deferral.hpp"

#include <list>
#include <map>
#include <utility>
#include <variant>

namespace cliffless::cpu {
namespace {

/// A submitter that is this far ahead waits for half of it, which keeps memory bounded.
constexpr std::uint64_t max_pending = 4096;
constexpr std::size_t max_spare_commands = 64;
/// How many small commands a thread runs in a row before it passes the stream on to the pool.
constexpr unsigned small_commands_in_a_row = 64;

/// How long a waiting thread may keep a signal's handler waiting.
constexpr std::chrono::milliseconds longest_signal_delay{5};

constexpr std::uint64_t never = UINT64_MAX;

/// Makes a stream wait for a command of another. It has no ticket.
struct StreamWait {
  bool released = false;
};

struct Command {
  std::variant<StreamWait, Launch, Sequence, Copy, Fill> operation;
  Schedule schedule;
  Payload payload;
  std::shared_ptr<Timing> timing;
};

class CpuStream final : public Stream, Task {
public:
  CpuStream(ThreadPool& pool, std::uint64_t cache_bytes)
      : pool_(pool), machine_{pool.worker_count(), cache_bytes} {}

  ~CpuStream() override {
    // An empty command follows any last StreamWait. The thread that ends it is done with the
    // stream once it unlocks the mutex.
    wait(copy(nullptr, nullptr, 0, nullptr));
    const std::lock_guard lock(mutex_);
  }

  Ticket launch(const Executable& executable, std::span<const std::byte> closure,
                const Geometry& geometry, const std::shared_ptr<Timing>& timing) override {
    const CpuExecutable& kernel = prepare(executable, geometry);
    return submit(timing, [&](Command& command) {
      return command.operation.emplace<Launch>(kernel, closure, geometry, machine_, command.payload)
          .schedule;
    });
  }

  Ticket launch_sequence(std::vector<SequencedLaunch> launches,
                         const std::shared_ptr<const TileSchedule>& schedule) override {
    for (const SequencedLaunch& launch : launches) prepare(*launch.executable, launch.geometry);
    return submit(nullptr, [&](Command& command) {
      return command.operation.emplace<Sequence>(launches, schedule, machine_).schedule;
    });
  }

  Ticket copy(void* to, const void* from, std::size_t bytes,
              const std::shared_ptr<Timing>& timing) override {
    return submit(timing, [&](Command& command) {
      return command.operation.emplace<Copy>(to, from, bytes, machine_).schedule;
    });
  }

  Ticket fill(void* to, std::span<const std::byte> pattern, std::size_t count,
              const std::shared_ptr<Timing>& timing) override {
    return submit(timing, [&](Command& command) {
      return command.operation.emplace<Fill>(to, pattern, count, machine_, command.payload)
          .schedule;
    });
  }

  void wait_for(Stream& other, Ticket ticket) override {
    auto& producer = static_cast<CpuStream&>(other);
    if (&producer == this || producer.done(ticket)) return;
    const std::scoped_lock both(mutex_, producer.mutex_);
    if (producer.done(ticket)) return;
    StreamWait& stream_wait = std::get<StreamWait>(pending_.emplace_back().operation);
    producer.dependents_.emplace(static_cast<std::uint64_t>(ticket), Dependent{this, &stream_wait});
  }

  bool done(Ticket ticket) override { return known_done() >= ticket; }
  Ticket known_done() const override { return Ticket{completed_.load(std::memory_order_acquire)}; }

  void wait(Ticket ticket) override {
    const auto number = static_cast<std::uint64_t>(ticket);
    while (!done(ticket) && os::KernelsServeFaults::for_handlers()) sleep_between_signals(number);
    if (done(ticket) || pool_.help(*this, number, completed_)) return;
    const ThreadPool::BlockedWaiter blocked(pool_);
    for (Lock lock(mutex_); !done(ticket); progress_.wait(lock))
      earliest_awaited_ = std::min(earliest_awaited_, number);
  }

private:
  using Lock = std::unique_lock<os::Mutex<os::Rank::device_state>>;

  struct Dependent {
    CpuStream* stream;
    StreamWait* stream_wait;
  };

  const CpuExecutable& prepare(const Executable& executable, const Geometry& geometry) {
    const auto& kernel = static_cast<const CpuExecutable&>(executable);
    kernel.check_launch(geometry);
    kernel.provide_stacks(pool_);
    return kernel;
  }

  /// A handler that faults would wait for ever for a piece or a lock that its own thread has. So
  /// this takes no piece, and lets handlers run only once it returns.
  void sleep_between_signals(std::uint64_t number) {
    const os::SignalDeferral deferral;
    const ThreadPool::BlockedWaiter blocked(pool_);
    Lock lock(mutex_);
    earliest_awaited_ = std::min(earliest_awaited_, number);
    if (completed_ < number) progress_.wait_for(lock, longest_signal_delay);
  }

  template <typename Describe>
  Ticket submit(const std::shared_ptr<Timing>& timing, Describe describe) {
    Lock lock = spin_then_lock(mutex_);
    if (spare_.empty()) spare_.emplace_back();
    Command& command = spare_.front();
    command.schedule = describe(command);
    command.timing = timing;
    pending_.splice(pending_.end(), spare_, spare_.begin());
    const std::uint64_t number = ++submitted_;
    const bool far_ahead = number - completed_ > max_pending;
    if (!current_) advance(lock, 1);
    lock.unlock();
    if (far_ahead) wait(Ticket{number - max_pending / 2});
    return Ticket{number};
  }

  /// Starts commands until one is in the pool, one must wait, or none is left.
  void advance(Lock& lock, unsigned small_commands_allowed) {
    current_ = nullptr;
    while (!pending_.empty()) {
      Command& command = pending_.front();
      if (const auto* stream_wait = std::get_if<StreamWait>(&command.operation)) {
        if (!stream_wait->released) return;
        pending_.pop_front();
        continue;
      }
      current_ = &command;
      if (auto* launch = std::get_if<Launch>(&command.operation)) {
        selector_ = launch->select_form(machine_);
        command.schedule = launch->schedule;
        if (selector_) start_ns_ = now_ns();
      }
      if (command.timing) command.timing->start = now_ns();
      const auto [pieces, small, needs_worker_stack] = command.schedule;
      if (!small || small_commands_allowed-- == 0) {
        pool_.post({this, pieces, completed_ + 1, needs_worker_stack});
        return;
      }
      lock.unlock();
      run(0, 1);
      complete(lock);
      current_ = nullptr;
    }
  }

  void run(std::uint32_t first, std::uint32_t end) noexcept override {
    auto& operation = current_->operation;
    if (const auto* launch = std::get_if<Launch>(&operation)) launch->run(first, end);
    if (auto* sequence = std::get_if<Sequence>(&operation)) sequence->run(first, end);
    if (const auto* copy = std::get_if<Copy>(&operation)) copy->run(first, end);
    if (const auto* fill = std::get_if<Fill>(&operation)) fill->run(first, end);
  }

  void finish() noexcept override {
    Lock lock(mutex_, std::defer_lock);
    complete(lock);
    advance(lock, small_commands_in_a_row);
  }

  /// Ends the current command, whose pieces have all run. Takes the lock, and returns with it.
  void complete(Lock& lock) {
    Command& command = *current_;
    if (const auto* launch = std::get_if<Launch>(&command.operation)) launch->finish();
    if (auto* sequence = std::get_if<Sequence>(&command.operation)) sequence->finish();
    if (command.timing) std::exchange(command.timing, nullptr)->end = now_ns();
    if (selector_) std::exchange(selector_, nullptr)->report(now_ns() - start_ns_);
    command.payload.release_if_large();

    spin_then_lock(lock);
    const std::uint64_t number = completed_ + 1;
    completed_.store(number, std::memory_order_release);
    // No thread holds two streams' locks but through std::scoped_lock. This stream outlives the
    // gap, as its destructor's command can only start after this one.
    while (!dependents_.empty() && dependents_.begin()->first <= number) {
      const Dependent dependent = dependents_.extract(dependents_.begin()).mapped();
      lock.unlock();
      dependent.stream->release(*dependent.stream_wait);
      spin_then_lock(lock);
    }
    if (spare_.size() < max_spare_commands)
      spare_.splice(spare_.begin(), pending_, pending_.begin());
    else
      pending_.pop_front();
    if (earliest_awaited_ <= number) {
      earliest_awaited_ = never;
      progress_.notify_all();
    }
  }

  void release(StreamWait& stream_wait) {
    Lock lock = spin_then_lock(mutex_);
    stream_wait.released = true;
    if (!current_) advance(lock, 0);
  }

  ThreadPool& pool_;
  const Machine machine_;

  os::Mutex<os::Rank::device_state> mutex_;
  std::list<Command> pending_, spare_;
  Command* current_ = nullptr;       ///< The first of `pending_`, once it has been started.
  FormSelector* selector_ = nullptr; ///< Wants to know how long that takes.
  std::uint64_t start_ns_ = 0;
  std::uint64_t submitted_ = 0;
  std::multimap<std::uint64_t, Dependent> dependents_; ///< By the ticket that each waits for.
  std::uint64_t earliest_awaited_ = never;             ///< By a thread that sleeps on `progress_`.
  os::ConditionVariable progress_;
  alignas(64) std::atomic<std::uint64_t> completed_ = 0;
};

} // namespace

std::unique_ptr<Stream> create_stream(ThreadPool& pool, std::uint64_t cache_bytes) {
  return std::make_unique<CpuStream>(pool, cache_bytes);
}

} // namespace cliffless::cpu
