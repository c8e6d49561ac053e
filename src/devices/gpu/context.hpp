// One GPU's primary context, and what its streams share. A vendor's class supplies the rest.
#pragma once

#include "devices/device.hpp"
#include "devices/gpu/driver.hpp"
#include "os/lock_order.hpp"
#include "os/signal_deferral.hpp"

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace cliffless::gpu {

/// The driver's event goes back to its context when the last copy is gone.
using Event = std::shared_ptr<OpaqueEvent>;

/// An event, and when it happened on the host's clock.
struct ClockReading {
  Event event;
  std::uint64_t host_ns = 0;
};

enum class MemoryPlace : std::uint8_t { pageable, pinned, device };

struct GridLaunch;

/// A chain of kernels that the driver starts with one call.
class Graph {
public:
  /// Its launches may still be running.
  virtual ~Graph() = default;
  /// They are of its kernels. Returns false, with none started, if the driver refuses.
  virtual bool launch(std::span<GridLaunch> launches, StreamHandle stream) = 0;
};

/// Thread-safe, and never destroyed. The driver's context is created at its first use, which takes
/// far longer than listing devices. All but check() needs a Current.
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
  virtual ~Context() = default;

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

  virtual MemoryPlace place_of(const void* address) const = 0;
  /// Empty for an address that the driver does not know.
  virtual std::span<const std::byte> allocation_at(const void* address) const = 0;
  /// A copy in a stream's order. A pageable source has been read when this returns.
  virtual Result start_copy(void* to, const void* from, std::size_t bytes,
                            StreamHandle stream) const = 0;
  /// Repeats the first `period_bytes` of some device memory over the rest, in a stream's order.
  /// The address and both sizes are multiples of `replicated_word`.
  virtual void replicate(std::span<std::byte> memory, std::size_t period_bytes,
                         StreamHandle stream) = 0;
  static constexpr std::size_t replicated_word = 16;
  /// For a device that replays launches. Null if the driver refuses.
  virtual std::unique_ptr<Graph> create_graph(std::span<GridLaunch>) const { return nullptr; }

  // For a driver that does not deliver what kernels print, nor that they have failed.
  /// The value of the third parameter of such a kernel, until the next call for this stream.
  virtual void* output_parameter(StreamHandle) { return nullptr; }
  /// The stream is idle, and about to be destroyed.
  virtual void end_output(StreamHandle) noexcept {}
  /// Comes before a command is reported done. It throws if a kernel has failed.
  virtual void deliver_output() {}

  Event record_event(StreamHandle stream, bool timed);

  /// One that is young enough for the driver's single-precision intervals to be exact from it.
  ClockReading recent_clock_reading();
  std::uint64_t nanoseconds_between(const Event& earlier, const Event& later) const;

  /// Loads a module for the life of the process.
  FunctionHandle load_function(const char* module, const char* name) const;

  const Driver& driver;

protected:
  DeviceLost loss(const std::string& message) const { return {message, is_loss_known_}; }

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
};

std::unique_ptr<Stream> create_stream(Context& context);

} // namespace cliffless::gpu
