// An event for every command would add much to the cost of a small launch. So a ticket is only
// a count, and a command is known to be done once the stream is idle or a later marker has passed.
// A marker is an event that goes in ahead of a command when waiting for the unmarked ones before it
// would otherwise take long. A program that waits for each command records none.
#include "devices/gpu/context.hpp"

#include "devices/common.hpp"
#include "devices/gpu/executable.hpp"
#include "devices/gpu/transfers.hpp"

#include <deque>
#include <optional>
#include <thread>
#include <utility>

namespace cliffless::gpu {
namespace {

// Work is counted as by work_of().
/// Tens of microseconds on a large GPU.
constexpr std::uint64_t work_between_markers = std::uint64_t{1} << 28;
constexpr std::uint64_t min_command_work = work_between_markers / 128, work_per_byte = 16;

/// With more than this many, a submission looks whether the oldest has passed.
constexpr std::size_t max_unexamined_markers = 32;

StreamHandle create_handle(const Context& context) {
  StreamHandle handle = nullptr;
  context.check(context.driver.create_stream(&handle, stream_non_blocking));
  return handle;
}

class GpuStream final : public Stream {
public:
  explicit GpuStream(Context& context)
      : context_(context), driver_(context.driver), handle_(create_handle(context)),
        buffers_(std::in_place, context, handle_) {}

  ~GpuStream() override {
    try {
      const Context::Current current(context_);
      start_batch();
      const Result result = driver_.synchronize_stream(handle_);
      buffers_.reset();
      context_.end_output(handle_);
      if (result.status == Status::success) retire(submitted_);
      std::ignore = driver_.destroy_stream(handle_);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch)
      // The error is sticky, so the next call reports it.
    }
  }

  Ticket launch(const Executable& executable, std::span<const std::byte> closure,
                const Geometry& geometry, const std::shared_ptr<Timing>& timing) override {
    const auto& kernel = static_cast<const GpuExecutable&>(executable);
    const LaunchPlan& plan = kernel.plan;
    const std::uint64_t work = plan.may_run_long ? work_between_markers : work_of(plan, geometry);
    const Submission submission(*this);
    // A batch ends as a whole, and the host may wait for a part of it before it lets a kernel end.
    if (open_batches_ > 0 && !timing && !plan.closure_by_address && !plan.may_wait) {
      kernel.launch(*buffers_, closure, geometry);
      batched_work_ += std::clamp(work, min_command_work, work_between_markers);
      return Ticket{submitted_ + ++batched_};
    }
    return submit(work, timing, [&] {
      kernel.launch(*buffers_, closure, geometry);
      buffers_->batch.start_one_by_one();
      return Completion::pending;
    });
  }

  void begin_batch() override { ++open_batches_; }

  void end_batch() override {
    --open_batches_;
    const Submission submission(*this);
    start_batch();
    buffers_->batch.throw_kept_failure();
  }

  Ticket copy(void* to, const void* from, std::size_t bytes,
              const std::shared_ptr<Timing>& timing) override {
    const Submission submission(*this);
    return submit(bytes * work_per_byte, timing,
                  [&] { return gpu::copy(context_, handle_, to, from, bytes); });
  }

  Ticket fill(void* to, std::span<const std::byte> pattern, std::size_t count,
              const std::shared_ptr<Timing>& timing) override {
    const std::span bytes(static_cast<std::byte*>(to), pattern.size() * count);
    const Submission submission(*this);
    return submit(bytes.size() * work_per_byte, timing,
                  [&] { return gpu::fill(context_, handle_, bytes, pattern); });
  }

  void wait_for(Stream& other, Ticket ticket) override {
    auto& producer = static_cast<GpuStream&>(other);
    const auto number = static_cast<std::uint64_t>(ticket);
    if (&producer == this || producer.completed_ >= number) return;
    const Context::Current current(context_);
    const Event event = producer.event_after(number);
    const std::lock_guard submitting(submission_mutex_);
    start_batch();
    // Our earlier commands can be waited for without waiting for the other stream.
    if (has_unmarked_commands()) mark(context_.record_event(handle_, /*timed=*/false));
    context_.check(driver_.stream_wait_event(handle_, event.get(), 0));
  }

  bool done(Ticket ticket) override {
    return check_progress(ticket, driver_.query_event, driver_.query_stream);
  }

  void wait(Ticket ticket) override {
    // Signals are blocked in the driver, so they get their turn between queries.
    while (os::SignalDeferral::is_needed() && !done(ticket)) std::this_thread::yield();
    check_progress(ticket, driver_.synchronize_event, driver_.synchronize_stream);
  }

  Ticket known_done() const override { return Ticket{completed_.load()}; }

  NativeHandles native_handles() override {
    return {context_.device(), context_.handle(), handle_};
  }

  void with_native_context(const std::function<void()>& work) override {
    const Context::Current current(context_);
    if (const std::lock_guard submitting(submission_mutex_); batched_ > 0) start_batch();
    work();
  }

  void run_native(const std::function<void()>& work) override {
    const Context::Current current(context_);
    with_native_context(work);
    context_.check_unless_exiting(driver_.synchronize_stream(handle_));
  }

private:
  /// Once its event has happened, so have the commands up to `number`. Without an event it stands
  /// for the end of the stream.
  struct Marker {
    std::uint64_t number = 0;
    Event event;
  };

  struct Profile {
    std::shared_ptr<Timing> timing;
    ClockReading clock;
    std::uint64_t submitted_ns = 0, number = 0;
    Event start, end;
  };

  /// What it takes to put a command in the stream.
  struct Submission {
    explicit Submission(GpuStream& stream)
        : current(stream.context_), lock(stream.submission_mutex_) {}

    const Context::Current current;
    const std::lock_guard<os::Mutex<os::Rank::submission>> lock;
  };

  /// Needs a Submission, as do the next three.
  void mark_if_due_before(std::uint64_t work) {
    work = std::clamp(work, min_command_work, work_between_markers);
    if (!has_unmarked_commands())
      unmarked_work_ = 0;
    else if (unmarked_work_ + work > work_between_markers)
      mark(context_.record_event(handle_, /*timed=*/false));
    unmarked_work_ += work;
  }

  void start_batch() {
    if (batched_ == 0) return;
    mark_if_due_before(std::exchange(batched_work_, 0));
    buffers_->batch.start_together();
    submitted_ += std::exchange(batched_, 0);
  }

  template <typename Enqueue>
  Ticket submit(std::uint64_t work, const std::shared_ptr<Timing>& timing, Enqueue enqueue) {
    start_batch();
    mark_if_due_before(work);
    if (timing) return submit_profiled(timing, enqueue);
    const Completion completion = enqueue();
    const std::uint64_t number = ++submitted_;
    if (completion == Completion::done) retire(number);
    return Ticket{number};
  }

  template <typename Enqueue>
  Ticket submit_profiled(const std::shared_ptr<Timing>& timing, Enqueue enqueue) {
    Profile profile{timing, context_.recent_clock_reading(), now_ns(), submitted_ + 1, {}, {}};
    profile.start = context_.record_event(handle_, /*timed=*/true);
    enqueue();
    profile.end = context_.record_event(handle_, /*timed=*/true);
    {
      const std::lock_guard lock(progress_mutex_);
      profiles_.push_back(profile);
    }
    ++submitted_;
    mark(profile.end);
    return Ticket{profile.number};
  }

  bool has_unmarked_commands() const { return submitted_ > std::max(marked_, completed_.load()); }

  /// Takes an event that has just been recorded. Needs `submission_mutex_`.
  void mark(Event event) {
    marked_ = submitted_;
    unmarked_work_ = 0;
    std::unique_lock lock(progress_mutex_);
    markers_.push_back({marked_, std::move(event)});
    while (markers_.size() > max_unexamined_markers) {
      const Marker oldest = markers_.front();
      lock.unlock();
      if (driver_.query_event(oldest.event.get()).status != Status::success) return;
      retire(oldest.number);
      lock.lock();
    }
  }

  Marker marker_after(std::uint64_t number) {
    const std::lock_guard lock(progress_mutex_);
    const auto marker = std::ranges::lower_bound(markers_, number, {}, &Marker::number);
    return marker == markers_.end() ? Marker{submitted_, nullptr} : *marker;
  }

  Event event_after(std::uint64_t number) {
    if (Event known = marker_after(number).event) return known;
    const std::lock_guard submitting(submission_mutex_);
    start_batch();
    Event event = context_.record_event(handle_, /*timed=*/false);
    mark(event);
    return event;
  }

  /// Asks the driver about a command, with functions that either wait or do not.
  bool check_progress(Ticket ticket, const DriverFunction<EventHandle>& by_event,
                      const DriverFunction<StreamHandle>& by_stream) {
    const auto number = static_cast<std::uint64_t>(ticket);
    if (completed_ >= number) return true;
    const Context::Current current(context_);
    // Whoever has the mutex starts the batch before any call that may block.
    while (submitted_ < number)
      if (const std::unique_lock lock(submission_mutex_, std::try_to_lock); lock)
        start_batch();
      else
        std::this_thread::yield();
    const Marker marker = marker_after(number);
    if (completed_ >= number) return true;
    const Result result = marker.event ? by_event(marker.event.get()) : by_stream(handle_);
    if (result.status == Status::not_ready) return false;
    context_.check_unless_exiting(result);
    retire(marker.number);
    return true;
  }

  /// Notes that the commands up to `number` are done.
  void retire(std::uint64_t number) {
    context_.deliver_output();
    const std::lock_guard lock(progress_mutex_);
    for (; !profiles_.empty() && profiles_.front().number <= number; profiles_.pop_front())
      fill_timing(profiles_.front());
    while (!markers_.empty() && markers_.front().number <= number) markers_.pop_front();
    if (number > completed_) completed_ = number;
  }

  /// The two clocks drift apart, which must not reorder what is known to be in order.
  void fill_timing(const Profile& profile) {
    const std::uint64_t start =
        profile.clock.host_ns + context_.nanoseconds_between(profile.clock.event, profile.start);
    Timing& timing = *profile.timing;
    timing.start = std::max({start, profile.submitted_ns, latest_end_ns_});
    timing.end = timing.start + context_.nanoseconds_between(profile.start, profile.end);
    latest_end_ns_ = timing.end;
  }

  Context& context_;
  const Driver& driver_;
  const StreamHandle handle_;

  /// Held across calls that may block, so done() and wait() never wait for it.
  os::Mutex<os::Rank::submission> submission_mutex_;
  std::optional<LaunchBuffers> buffers_;
  std::uint64_t marked_ = 0, unmarked_work_ = 0;
  std::atomic<std::uint64_t> submitted_ = 0;     ///< The commands that the driver has.
  std::uint64_t batched_ = 0, batched_work_ = 0; ///< Those after them, which the batch has.
  std::atomic<unsigned> open_batches_ = 0;

  os::Mutex<os::Rank::device_state> progress_mutex_;
  std::deque<Marker> markers_;
  std::deque<Profile> profiles_;
  std::uint64_t latest_end_ns_ = 0;
  std::atomic<std::uint64_t> completed_ = 0;
};

} // namespace

std::unique_ptr<Stream> create_stream(Context& context) {
  const Context::Current current(context);
  return std::make_unique<GpuStream>(context);
}

} // namespace cliffless::gpu
