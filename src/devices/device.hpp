// What the runtime needs of a device. Every member is thread-safe, and fails with cliffless::Error.
#pragma once

#include "compiler/interface/compile.hpp"
#include "devices/hardware.hpp"
#include "devices/overlay_memory.hpp"
#include "devices/tile_schedule.hpp"
#include "support/error.hpp"

#include <cliffless/kernel_image.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace cliffless {

namespace record {
struct Variant;
} // namespace record

enum class MemoryKind : std::uint8_t { host, device, shared };

/// The API through which programs can share a device with Cliffless.
enum class NativeApi : std::uint8_t { none, cuda, hip, opencl };

/// Who serves shared USM to a device that does not share the host's memory.
enum class SharedMemory : std::uint8_t {
  ours,
  drivers_in_place,  ///< The host and the device use the same pages.
  drivers_migrating, ///< A touch by the host moves the whole allocation there.
};

/// What the kernels of one device can do with the memory of another.
enum class PeerAccess : std::uint8_t { none, plain, atomic };

struct NativeHandles {
  std::intptr_t device = 0; ///< A number or a pointer.
  void* context = nullptr;
  void* stream = nullptr;
  void* platform = nullptr;
};

struct DeviceProperties {
  bool is_gpu = false;
  /// The host can use the device's memory directly, and kernels can use any host memory.
  bool shares_host_memory = false;
  /// Other users of the driver reach its memory only with a native handle that we have given out.
  bool has_private_context = false;
  /// Its copies reach the memory of the other devices of its platform.
  bool copies_between_peers = false;
  /// Its streams keep their order with work that the program puts in their native streams.
  bool takes_native_commands = false;
  /// Its streams follow a TileSchedule.
  bool interleaves_launches = false;
  /// A batch of launches that repeats costs about as much to start as one launch.
  bool replays_launches = false;
  SharedMemory shared_memory = SharedMemory::ours;
  NativeApi native_api = NativeApi::none;
  std::string name, vendor, driver_version, platform_name;
  std::uint32_t vendor_id = 0, compute_units = 0, clock_mhz = 0;
  /// A GPU's major and minor version, as its vendor counts them. Zeros if they are not known.
  std::array<std::uint32_t, 2> generation{};
  std::uint64_t memory_bytes = 0, local_memory_bytes = 0;
  std::uint64_t largest_allocation = UINT64_MAX;
  std::uint32_t max_work_group_size = 0;
  std::array<std::uint32_t, 3> max_work_item_sizes{}; ///< Fastest dimension first.
  std::vector<std::uint32_t> sub_group_sizes;
  /// For a kernel that requires none.
  std::uint32_t default_sub_group_size = cliffless::default_sub_group_size;
  std::uint32_t cache_line_bytes = 64;
  /// Even a kernel that needs little memory may fail to compile.
  bool may_refuse_kernels = false;
  bool may_refuse_work_groups = false; ///< Only a kernel's code tells how large they may be.
  bool selects_forms = false;          ///< Its streams consult Executable::selector.
  bool may_refuse_printf = false;      ///< Its strings and widths must be constants.
  bool has_atomic64 = true;
  bool has_dedicated_local_memory = false;
};

class Executable;

/// Chooses which form of a variant runs each launch, and learns how long they take. The forms give
/// the same results and have no reductions. A stream should ask as late as it can, since a program
/// may have queued thousands of launches, and need not ask about tiny ones.
class FormSelector {
public:
  /// No form has more private memory than this, unless the first has as much.
  static constexpr std::uint64_t assured_stack_bytes = 1 << 20;

  struct Choice {
    const Executable* form;
    bool is_timed; ///< The stream must report(). No other launch is timed until it has.
  };

  virtual ~FormSelector() = default;
  virtual Choice choose(std::uint64_t items) noexcept = 0;
  /// For a launch that cannot be timed.
  virtual const Executable& best() const noexcept = 0;
  /// The caller holds no lock.
  virtual void report(std::uint64_t nanoseconds) noexcept = 0;
};

/// One variant of a kernel, loaded on a device. It lives as long as the process.
class Executable {
public:
  /// What each thread takes. Zeros if the device does not say.
  struct Resources {
    std::uint32_t registers = 0, stack_bytes = 0;
  };

  explicit Executable(const LaunchPlan& plan = {}) : plan(plan) {}
  virtual ~Executable() = default;
  virtual Resources resources() const { return {}; }
  /// Throws what a launch would, if its work-groups ask for too much.
  virtual void check_launch(const Geometry&) const {}

  const LaunchPlan plan;
  record::Variant* recorded = nullptr;    ///< Where `cliffless explain` counts its launches.
  std::unique_ptr<FormSelector> selector; ///< Null if this is the only form.
};

/// A command's place in its stream. Tickets rise from 1; Ticket{} is always done.
enum class Ticket : std::uint64_t {};

/// When a command ran, in nanoseconds of std::chrono::steady_clock. Valid once wait() has returned
/// for the command, or done() has been true.
struct Timing {
  std::uint64_t start = 0, end = 0;
};

/// The arguments of Stream::launch().
struct SequencedLaunch {
  const Executable* executable;
  std::span<const std::byte> closure;
  Geometry geometry;
  std::shared_ptr<Timing> timing;
};

/// Runs commands one after another, without further calls from the host. Commands never wait for
/// the host, so a stream always drains. A command's `timing` is null unless it is profiled. The
/// stream lets go of it before the command counts as done.
class Stream {
public:
  /// Waits for all commands.
  virtual ~Stream() = default;

  /// Copies the closure. An empty range only delivers the reductions.
  virtual Ticket launch(const Executable& executable, std::span<const std::byte> closure,
                        const Geometry& geometry, const std::shared_ptr<Timing>& timing) = 0;
  /// Has the effect of launch() for each in turn. The schedule must have been made for them.
  virtual Ticket launch_sequence(std::vector<SequencedLaunch> launches,
                                 const std::shared_ptr<const TileSchedule>& /*schedule*/) {
    Ticket ticket{};
    for (const auto& [executable, closure, geometry, timing] : launches)
      ticket = launch(*executable, closure, geometry, timing);
    return ticket;
  }
  // For a device that replays launches. Between these two the stream may keep launches back, to
  // start them together. Whatever depends on them starts them first. Batches may overlap.
  virtual void begin_batch() {}
  /// Throws what launch() would have.
  virtual void end_batch() {}

  /// Each side is this device's memory, any host memory, or a peer's if the device says so.
  virtual Ticket copy(void* to, const void* from, std::size_t bytes,
                      const std::shared_ptr<Timing>& timing) = 0;
  /// Writes `count` copies of a pattern of any size.
  virtual Ticket fill(void* to, std::span<const std::byte> pattern, std::size_t count,
                      const std::shared_ptr<Timing>& timing) = 0;
  /// Holds later commands back until a command of another stream of this device is done.
  virtual void wait_for(Stream& other, Ticket ticket) = 0;

  /// Both throw if a command failed while it ran. wait() may run commands on the calling thread.
  virtual bool done(Ticket ticket) = 0;
  virtual void wait(Ticket ticket) = 0;
  /// The latest command that is known to be done, without asking the driver.
  virtual Ticket known_done() const = 0;

  /// Empty for a device without a native API.
  virtual NativeHandles native_handles() { return {}; }
  /// Runs the program's code with the native context current. The next command's ticket covers what
  /// that has put in the native stream, if the device takes native commands.
  virtual void with_native_context(const std::function<void()>& work) { work(); }
  /// The same, and then waits for all that is in the native stream.
  virtual void run_native(const std::function<void()>& work) { work(); }
};

class Device {
public:
  virtual ~Device() = default;

  virtual const DeviceProperties& properties() const = 0;
  virtual const TargetDescription& target() const = 0;
  /// It asks the driver each time, but needs no context.
  virtual Hardware hardware() const { return {}; }

  /// Aligned to at least 128, and padded so that one past the end is never in another allocation.
  virtual void* allocate(std::size_t bytes, std::size_t alignment, MemoryKind kind) = 0;
  /// No command may still use the memory.
  virtual void free(void* address, std::size_t bytes, MemoryKind kind) = 0;
  /// How much more could be allocated now. It may take a millisecond to find out.
  virtual std::size_t available_bytes() { return SIZE_MAX; }
  /// The pages of the host's memory that hold an allocation, if they hold nothing else.
  virtual std::span<std::byte> own_pages(void* /*address*/, std::size_t /*bytes*/) { return {}; }
  /// The allocation that an address is in, if anyone made it through the native API. Else empty.
  virtual std::span<const std::byte> native_allocation(const void*) { return {}; }
  /// Gives the program a reference to the context or the stream, if the native API counts them.
  virtual void retain_native(const NativeHandles&) {}
  /// Null if the device has none.
  virtual OverlayMemory* overlay_memory() { return nullptr; }

  /// What set_peer_access() would allow. It needs no context.
  virtual PeerAccess peer_access(const Device& /*owner*/) const { return PeerAccess::none; }
  /// For all of the owner's device memory, that of later allocations too.
  virtual void set_peer_access(Device& /*owner*/, bool /*is_enabled*/) {}

  virtual std::unique_ptr<Stream> create_stream() = 0;
  /// For a device that interleaves launches: among how many states a launch's tiles are shared out,
  /// as by share_start(). Zero without reductions.
  virtual std::uint32_t reduction_pieces(const Executable&, const Geometry&) const { return 0; }

  /// Loads the libraries that the next two need, so that they will not wait for the dynamic loader.
  virtual void load_libraries() noexcept {}
  /// False while they may load libraries that load_libraries() cannot.
  virtual bool can_build_on_any_thread() const { return true; }
  /// Turns the optimizer's code into what load() takes fastest, to be kept in the kernel cache.
  virtual std::string assemble(std::string code, const std::string& name) = 0;
  /// `name` is the kernel's readable name, as it was given to assemble().
  virtual std::unique_ptr<Executable> load(const CompiledKernel& assembled,
                                           const std::string& name) = 0;
};

struct DeviceList {
  void append(const DeviceList& more) {
    devices.insert(devices.end(), more.devices.begin(), more.devices.end());
    problems.insert(problems.end(), more.problems.begin(), more.problems.end());
  }
  /// Runs a step of the search, whose Error becomes a problem.
  void noting_problem(const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }

  std::vector<Device*> devices; ///< They live as long as the process.
  /// Why a kind of device is missing or limited: "no NVIDIA driver: libcuda.so.1 was not found".
  std::vector<std::string> problems;
};

// Together, these two are the devices that CLIFFLESS_DEVICE allows. Each looks on its first call.

/// Those that the default selector may choose, the best first.
const DeviceList& available_devices();
/// Those of back ends that no real hardware has run yet. Only a program that asks starts them.
const DeviceList& further_devices();
/// Those of both kinds that the program may be using. It starts no further ones.
std::vector<Device*> started_devices();

} // namespace cliffless
