// A stream is an in-order queue, and a ticket counts the calls that have put commands in it. The
// queue always profiles, since a stream serves SYCL queues with and without profiling in turn.
#include "devices/opencl/stream.hpp"

#include "devices/opencl/executable.hpp"
#include "devices/opencl/objects.hpp"
#include "support/clock.hpp"

#include <deque>

namespace cliffless::opencl {
namespace {

/// With more than this many, a submission looks whether the oldest is done.
constexpr std::size_t max_unexamined = 32;

class OpenclStream final : public Stream {
public:
  explicit OpenclStream(Context& context)
      : context_(context), api_(context.api),
        owned_queue_(create_queue(context.handle, context.device)) {}

  ~OpenclStream() override { api_.clFinish.unchecked(queue_); }

  Ticket launch(const Executable& executable, std::span<const std::byte> closure,
                const Geometry& geometry, const std::shared_ptr<Timing>& timing) override {
    return submit(timing, [&](Commands& commands) {
      static_cast<const OpenclExecutable&>(executable)
          .launch(commands, buffers_, closure, geometry);
    });
  }

  Ticket copy(void* to, const void* from, std::size_t bytes,
              const std::shared_ptr<Timing>& timing) override {
    return submit(timing, [&](Commands& commands) { commands.copy(to, from, bytes); });
  }

  Ticket fill(void* to, std::span<const std::byte> pattern, std::size_t count,
              const std::shared_ptr<Timing>& timing) override {
    return submit(timing, [&](Commands& commands) {
      commands.fill({static_cast<std::byte*>(to), pattern.size() * count}, pattern);
    });
  }

  void wait_for(Stream& other, Ticket ticket) override {
    if (&other == this) return;
    const Event event = static_cast<OpenclStream&>(other).event_of(ticket);
    if (EventHandle handle = event.get())
      api_.clEnqueueBarrierWithWaitList(queue_, 1, &handle, nullptr);
  }

  bool done(Ticket ticket) override {
    const Event event = event_of(ticket);
    if (!event) return true;
    const auto status =
        api_.clGetEventInfo.value<std::int32_t>(event.get(), EventInfo::command_execution_status);
    if (status > command_complete) return false;
    context_.check_commands(status);
    retire(ticket);
    return true;
  }

  void wait(Ticket ticket) override {
    const Event event = event_of(ticket);
    if (!event) return;
    EventHandle handle = event.get();
    // If the command has failed, its status says more than this does.
    const Status outcome = api_.clWaitForEvents.unchecked(1, &handle);
    if (!done(ticket)) check(outcome, api_.clWaitForEvents.name);
  }

  Ticket known_done() const override { return Ticket{completed_.load()}; }

  NativeHandles native_handles() override {
    return {.device = std::bit_cast<std::intptr_t>(context_.device),
            .context = context_.handle,
            .stream = queue_,
            .platform = context_.platform};
  }

  void run_native(const std::function<void()>& work) override {
    work();
    api_.clFinish(queue_);
  }

private:
  struct Submission {
    Commands commands;
    std::shared_ptr<Timing> timing;
    std::uint64_t submitted_ns;
  };

  Ticket submit(const std::shared_ptr<Timing>& timing, const auto& enqueue) {
    const std::lock_guard submitting(submission_mutex_);
    context_.check_commands();
    Submission submission{{context_, queue_}, timing, timing ? now_ns() : 0};
    try {
      enqueue(submission.commands);
      if (!submission.commands.last) submission.commands.enqueue(api_.clEnqueueMarkerWithWaitList);
      api_.clFlush(queue_);
    } catch (...) {
      // Those that got in may still use what the submission keeps alive.
      if (submission.commands.last) api_.clFinish.unchecked(queue_);
      throw;
    }

    std::unique_lock lock(progress_mutex_);
    pending_.push_back(std::move(submission));
    const Ticket ticket{completed_ + pending_.size()};
    const Ticket old{completed_ + pending_.size() / 2};
    const bool is_due = pending_.size() % max_unexamined == 0;
    lock.unlock();
    if (is_due) done(old);
    return ticket;
  }

  /// Null if the ticket is known to be done.
  Event event_of(Ticket ticket) {
    const auto number = static_cast<std::uint64_t>(ticket);
    const std::lock_guard lock(progress_mutex_);
    return number <= completed_ ? nullptr : pending_[number - completed_ - 1].commands.last;
  }

  void retire(Ticket ticket) {
    const std::lock_guard lock(progress_mutex_);
    for (; completed_ < static_cast<std::uint64_t>(ticket); ++completed_, pending_.pop_front())
      if (pending_.front().timing) fill_timing(pending_.front());
  }

  /// The device's clock is tied to the host's at the moment of the submission.
  void fill_timing(const Submission& submission) {
    const auto time = [&](const Event& event, ProfilingInfo moment) {
      return api_.clGetEventProfilingInfo.value<std::uint64_t>(event.get(), moment);
    };
    const Commands& commands = submission.commands;
    const std::uint64_t queued = time(commands.first, ProfilingInfo::queued);
    const std::uint64_t start = std::max(queued, time(commands.first, ProfilingInfo::start));
    const std::uint64_t end = std::max(start, time(commands.last, ProfilingInfo::end));
    Timing& timing = *submission.timing;
    timing.start = std::max(submission.submitted_ns + (start - queued), latest_end_ns_);
    timing.end = latest_end_ns_ = timing.start + (end - start);
  }

  Context& context_;
  const Api& api_;
  const Ref<_cl_command_queue> owned_queue_;
  const QueueHandle queue_ = owned_queue_.get();

  /// Held across calls that may block, so done() and wait() never take it.
  os::Mutex<os::Rank::submission> submission_mutex_;
  LaunchBuffers buffers_;

  os::Mutex<os::Rank::device_state> progress_mutex_;
  std::deque<Submission> pending_; ///< Those after the first `completed_`.
  std::atomic<std::uint64_t> completed_ = 0;
  std::uint64_t latest_end_ns_ = 0;
};

} // namespace

std::unique_ptr<Stream> create_stream(Context& context) {
  return std::make_unique<OpenclStream>(context);
}

} // namespace cliffless::opencl
