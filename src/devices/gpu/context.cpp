#include "devices/gpu/context.hpp"

#include "devices/common.hpp"
#include "support/error.hpp"

namespace cliffless::gpu {
namespace {

constexpr std::uint64_t clock_reading_lifetime_ns = 1'000'000'000;

bool is_kernel_fault(Status status) {
  return status == Status::illegal_address || status == Status::launch_timeout ||
         status == Status::assertion_failed ||
         (status >= Status::hardware_stack_error && status <= Status::launch_failed);
}

/// Whether every later call in the context fails too.
bool is_sticky(Status status) {
  return is_kernel_fault(status) || status == Status::ecc_uncorrectable ||
         status == Status::unknown;
}

} // namespace

Context::Current::Current(Context& context) : driver_(context.driver) {
  const ContextHandle ours = context.handle();
  ContextHandle previous = nullptr;
  context.check_unless_exiting(driver_.get_current_context(&previous));
  if (previous == ours) return;
  context.check_unless_exiting(driver_.set_current_context(ours));
  displaced_ = previous;
}

Context::Current::~Current() {
  if (displaced_) std::ignore = driver_.set_current_context(displaced_);
}

ContextHandle Context::handle() {
  if (const ContextHandle known = handle_) return known;
  const std::lock_guard lock(mutex_);
  if (!handle_) {
    ContextHandle retained = nullptr;
    check(driver.retain_primary_context(&retained, device_));
    handle_ = retained;
  }
  return handle_;
}

void Context::check(Result result) const {
  if (result.status == Status::success) return;
  if (const std::string* kernel = latest_kernel_; kernel && is_kernel_fault(result.status))
    throw DeviceLost("kernel " + *kernel +
                         ", or one before it, faulted on the GPU: " + driver.describe(result),
                     is_loss_known_);
  if (is_sticky(result.status)) throw DeviceLost(driver.describe(result), is_loss_known_);
  driver.check(result);
}

void Context::check_unless_exiting(Result result) const {
  if (result.status != Status::deinitialized) check(result);
}

void Context::note_launch(const std::string& kernel_name) {
  latest_kernel_.store(&kernel_name, std::memory_order_release);
}

Event Context::record_event(StreamHandle stream, bool timed) {
  auto& spares = timed ? spare_timed_events_ : spare_untimed_events_;
  EventHandle handle = nullptr;
  if (const std::lock_guard lock(events_mutex_); !spares.empty()) {
    handle = spares.back();
    spares.pop_back();
  }
  if (!handle)
    check(driver.create_event(&handle, timed ? event_with_timing : event_without_timing));
  Event event(handle, [this, &spares](EventHandle unused) {
    const std::lock_guard lock(events_mutex_);
    spares.push_back(unused);
  });
  check(driver.record_event(handle, stream));
  return event;
}

ClockReading Context::recent_clock_reading() {
  const std::lock_guard lock(mutex_);
  if (!clock_reading_.event || now_ns() - clock_reading_.host_ns > clock_reading_lifetime_ns) {
    if (!clock_stream_) check(driver.create_stream(&clock_stream_, stream_non_blocking));
    Event event = record_event(clock_stream_, /*timed=*/true);
    check(driver.synchronize_event(event.get()));
    clock_reading_ = {std::move(event), now_ns()};
  }
  return clock_reading_;
}

std::uint64_t Context::nanoseconds_between(const Event& earlier, const Event& later) const {
  float milliseconds = 0;
  check_unless_exiting(driver.elapsed_time(&milliseconds, earlier.get(), later.get()));
  return static_cast<std::uint64_t>(std::max(milliseconds * 1e6, 0.0));
}

FunctionHandle Context::load_function(const char* module, const char* name) const {
  ModuleHandle loaded = nullptr;
  check(driver.load_module(&loaded, module));
  FunctionHandle function = nullptr;
  check(driver.get_function(&function, loaded, name));
  return function;
}

} // namespace cliffless::gpu
