// What a command does.
#pragma once

#include "record/activity.hpp"
#include "runtime/event.hpp"

#include <cliffless/buffer.hpp>
#include <cliffless/host_work.hpp>

#include <variant>

namespace cliffless {

namespace check {
struct LaunchRecord;
} // namespace check

/// A copy of a closure or of a pattern. A small one takes no allocation.
class Bytes {
public:
  Bytes(const void* data, std::size_t size);

  std::span<std::byte> span() { return {large_ ? large_.get() : small_.data(), size_}; }

private:
  alignas(16) std::array<std::byte, 256> small_;
  std::unique_ptr<std::byte[]> large_;
  std::size_t size_;
};

/// Does nothing, in its turn.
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
  std::shared_ptr<check::LaunchRecord> checked; ///< Null but under `cliffless check`.

  /// What a kernel of the runtime's own does, and to which memory.
  struct Chore {
    record::Activity activity;
    std::span<const std::byte> memory;
  };
  std::optional<Chore> chore;
};

/// Copies all bytes of `from`, in order, to the first bytes of `to`.
struct Copy {
  Operand to, from;
};

struct Fill {
  Operand to;
  Bytes pattern;
};

/// The only operation that no stream runs. Without work, it completes once its turn has come.
struct HostTask {
  std::unique_ptr<HostWork> work;
};

using Operation = std::variant<Marker, Prefetch, Launch, Copy, Fill, HostTask>;

/// Puts a device's operation in a lane, and returns its last ticket. `profile` may be null.
Ticket put_in_stream(Operation& operation, const Lane& lane, Profile* profile);

} // namespace cliffless
