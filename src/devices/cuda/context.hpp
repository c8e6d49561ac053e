// One GPU's primary context, and what its streams share.
#pragma once

#include "devices/cuda/driver.hpp"
#include "devices/device.hpp"
#include "os/lock_order.hpp"
#include "os/signal_deferral.hpp"

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace cliffless::cuda {

/// The driver's event goes back to its context when the last copy is gone.
using Event = std::shared_ptr<OpaqueEvent>;

/// An event, and when it happened on the host's clock.
struct ClockReading {
  Event event;
  std::uint64_t host_ns = 0;
};

/// Thread-safe, and never destroyed. The driver's context is created at its first use, which takes
/// far longer than listing devices. All but check() and a device's attribute() need a Current.
class Context {
public:
  /// Makes the context current on this thread. If the program had another one, it gets that back.
  class Current {
  public:
    explicit Current(Context& context);
    Current(const Current&) = delete;
    ~Current();

  private:
    const os::SignalDeferral deferral_;
    const Driver& driver_;
    ContextHandle displaced_ = nullptr;
  };

  Context(const Driver& driver, DeviceHandle device) : driver(driver), device_(device) {}

  /// As Driver::check. A kernel's fault is a sticky error, which surfaces in any later call, so
  /// its message names the kernel that was launched last.
  void check(Result result) const;
  /// For what the destructors of globals do. The driver may be gone by then, with all its work.
  void check_unless_exiting(Result result) const;
  /// The name must live as long as the process.
  void note_launch(const std::string& kernel_name);

  DeviceHandle device() const { return device_; }
  ContextHandle handle();
  /// Null before its first use.
  ContextHandle handle_if_created() const { return handle_; }
  unsigned attribute(DeviceAttribute attribute) const;

  /// Zero for an address that the driver does not know. The call for a single attribute would fail
  /// then, which NVIDIA's tools report as the program's error.
  template <typename T> T attribute(PointerAttribute attribute, const void* address) const {
    T value{};
    void* const answer = static_cast<void*>(&value);
    check(driver.cuPointerGetAttributes(1, &attribute, &answer, address));
    return value;
  }

  Event record_event(StreamHandle stream, bool timed);

  /// One that is young enough for the driver's single-precision intervals to be exact from it.
  ClockReading recent_clock_reading();
  std::uint64_t nanoseconds_between(const Event& earlier, const Event& later) const;

  /// Loads a cubin or PTX for the life of the process.
  FunctionHandle load_function(const char* module, const char* name) const;
  /// As load_function, for a kernel of our own, which is loaded once.
  FunctionHandle builtin_function(const char* module, const char* name);

  const Driver& driver;

private:
  const DeviceHandle device_;
  std::atomic<ContextHandle> handle_ = nullptr;
  std::atomic<const std::string*> latest_kernel_ = nullptr;
  mutable std::atomic<bool> is_loss_known_ = false;

  os::LeafMutex events_mutex_;
  std::vector<EventHandle> spare_timed_events_, spare_untimed_events_;

  os::Mutex<os::Rank::device_state>
      mutex_; ///< Guards what follows, and the creation of the context.
  StreamHandle clock_stream_ = nullptr;
  ClockReading clock_reading_;
  std::vector<std::pair<const char*, FunctionHandle>> builtins_;
};

std::unique_ptr<Stream> create_stream(Context& context);

/// Null if the GPU or its driver cannot map host memory in the place of device memory.
std::unique_ptr<OverlayMemory> create_overlay_memory(Context& context, DeviceHandle device);

} // namespace cliffless::cuda
