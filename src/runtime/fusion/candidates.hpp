// The operations that may be fused: some launches, and copies and fills that a kernel could do.
#pragma once

#include "compiler/interface/box_kernel.hpp"
#include "streams/operation.hpp"

namespace cliffless::fusion {

/// Scatters the bits of two numbers over one.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  return (std::rotl(a, 29) ^ b) * 0x9e3779b97f4a7c15;
}

/// Whether it is a launch whose start takes a good part of its time, and would take less in a
/// batch.
bool gains_from_replay(Operation& operation, const Device& device);

/// The same for the launches of one kernel, or for the copies or the fills of one size. Zero for an
/// operation that can be neither fused nor replayed on this device.
std::uint64_t kind_of(Operation& operation, const Device& device);

/// Equal for operations of one kind that use the same pointers, in whichever roles.
std::uint64_t repeat_key_of(Operation& operation, std::uint64_t kind);

/// Like the last, but launches that gain from replay must have the same closure and range too.
std::uint64_t exact_key_of(Operation& operation, std::uint64_t kind, const Device& device);

/// False for a copy or a fill of memory that is not the device's own.
bool is_in_reach(Operation& operation, const Device& device);

/// Appends all that decides which memory each work-item touches, within a generation of
/// allocations. Returns false if the contents of memory may decide it too. That is of no
/// account for a kernel that can only be replayed.
bool append_layout_key(Operation& operation, const Device& device, std::vector<std::uint64_t>& key);

/// A copy or a fill as a launch of one dimension.
class TransferKernel {
public:
  /// Each work-item moves so many bytes if it can, and otherwise a few.
  TransferKernel(Operation& transfer, std::uint64_t element_bytes);

  /// The closure for any transfer with the same layout key.
  BoxClosure closure_for(Operation& transfer) const;
  std::size_t closure_size() const;

  BoxKernel kernel{};
  Geometry geometry;
};

} // namespace cliffless::fusion
