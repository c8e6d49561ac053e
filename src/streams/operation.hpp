// What a command does.
#pragma once

#include "record/activity.hpp"
#include "streams/pooled_stream.hpp"
#include "support/clock.hpp"

#include <cliffless/buffer.hpp>
#include <cliffless/host_work.hpp>

#include <cstring>
#include <optional>
#include <variant>

namespace cliffless {

/// A copy of a closure or of a pattern. A small one takes no allocation.
class Bytes {
public:
  Bytes(const void* data, std::size_t size) : size_(size) {
    if (size > small_.size()) large_ = std::make_unique_for_overwrite<std::byte[]>(size);
    std::memcpy(span().data(), data, size);
  }

  std::span<std::byte> span() { return {large_ ? large_.get() : small_.data(), size_}; }

private:
  alignas(16) std::array<std::byte, 256> small_;
  std::unique_ptr<std::byte[]> large_;
  std::size_t size_;
};

/// Does nothing, but has a place in the order.
struct Marker {};

/// A marker that first brings shared memory to the device.
struct Prefetch {
  const void* address;
  std::size_t bytes;
};

struct Launch {
  Launch(KernelImage& image, const void* closure, std::size_t closure_size,
         const Geometry& geometry)
      : image(&image), closure(closure, closure_size), geometry(geometry) {}

  KernelImage* image;
  Bytes closure;
  Geometry geometry;
  const Executable* executable = nullptr;
  /// Unless it is zero, all launches that have the same one use the same memory.
  std::uint64_t identity = 0;

  /// What a kernel of the runtime's own does, and to which memory.
  struct InternalLaunch {
    record::Activity activity;
    std::span<const std::byte> memory;
  };
  std::optional<InternalLaunch> internal;
};

/// Has the effect of its launches, one after another. They have their executables, and are those
/// that the schedule was made for. It cannot be profiled.
struct LaunchSequence {
  std::vector<Launch> launches;
  std::shared_ptr<const TileSchedule> schedule;
};

/// From a box's first byte to its last.
inline AddressRange extent_of(const Operand& operand) {
  const Box& box = operand.box;
  if (box.bytes() == 0) return {};
  return AddressRange::of(operand.address, (box.planes - 1) * box.plane_pitch +
                                               (box.rows - 1) * box.row_pitch + box.row_bytes);
}

/// Copies all bytes of `from`, in order, to the first bytes of `to`.
struct Copy {
  Operand to, from;
};

struct Fill {
  Operand to;
  Bytes pattern;
};

/// Code of the program's that puts work of its own into a device's stream. It may use any memory.
struct NativeCommand {
  std::function<void(PooledStream&)> enqueue;
  Footprint buffers{};
};

/// The only operation that no stream runs. Without work, it completes once its dependencies have.
struct HostTask {
  std::unique_ptr<HostWork> work;
  std::span<const std::byte> captures{}; ///< The program's own callable, which the work owns.
};

template <typename... Arguments>
std::span<const std::byte> captures_of(const Work<Arguments...>& work) {
  const auto [address, bytes] = work.callable();
  return {static_cast<const std::byte*>(address), bytes};
}

/// Runs work that others may own too.
template <typename... Arguments>
std::unique_ptr<Work<Arguments...>> share_work(std::shared_ptr<Work<Arguments...>> work) {
  return make_host_work<Arguments...>(
      [work = std::move(work)](const Arguments&... arguments) { work->run(arguments...); });
}

using Operation =
    std::variant<Marker, Prefetch, Launch, LaunchSequence, Copy, Fill, NativeCommand, HostTask>;

/// When a command was submitted and ran. It may take several calls of its stream.
struct Profile {
  std::uint64_t submitted = now_ns();
  std::shared_ptr<Timing> first_part = std::make_shared<Timing>();
  std::shared_ptr<Timing> last_part = first_part;
  /// For a command that ends several which count as one: waits for the first, and gives its start.
  std::function<std::uint64_t()> earlier_start;
};

} // namespace cliffless
