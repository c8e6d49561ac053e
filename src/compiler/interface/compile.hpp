// The optimizer as the runtime sees it. Nothing here needs LLVM's headers. All functions are
// thread-safe, and throw cliffless::Error.
#pragma once

#include "compiler/interface/facts.hpp"
#include "compiler/interface/launch_plan.hpp"
#include "compiler/interface/signature.hpp"
#include "compiler/interface/target_description.hpp"

#include <bitset>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cliffless {

/// The optimisations that can be switched off.
enum class Pass : std::uint8_t {
  specialize,
  narrow,
  split,
  widen,
  math,
  stream,
  axes,
  tile,
  coarsen,
  interleave,
  privatize,
  atomics,
  layout,
  fuse,
  count
};

class PassSet {
public:
  /// Reads "name,name". `shape` names the five from axes to privatize, and `all` every pass. An
  /// unknown name is an error that lists the known ones.
  static PassSet parse(std::string_view names);

  bool contains(Pass pass) const { return members_[static_cast<std::size_t>(pass)]; }
  void insert(Pass pass) { members_.set(static_cast<std::size_t>(pass)); }
  unsigned long bits() const { return members_.to_ulong(); }

private:
  std::bitset<static_cast<std::size_t>(Pass::count)> members_;
};

std::string_view name_of(Pass pass);

/// What a pass did to a kernel, or why it did not.
struct Remark {
  Pass pass = Pass::specialize;
  bool applied = false;
  std::string location; ///< "file:line" in the user's code, or empty.
  std::string message;
};

/// The sub-group size of a kernel that requires none. It is what programs written for GPUs assume.
/// A device that lacks it runs the kernel of with_sub_group_size().
inline constexpr unsigned default_sub_group_size = 32;

/// A kernel that is inlined and simplified, and the same for every device and launch.
struct PreparedKernel {
  std::string bitcode;
  Signature signature;
};

struct CompiledKernel {
  std::string code; ///< What the device loads, such as an ELF object or PTX.
  LaunchPlan plan;
  std::vector<Remark> remarks;
  std::string extension{};    ///< For a file that holds the code.
  std::uint64_t build_ns = 0; ///< How long it took to make, for the caller to fill in.
};

/// Joins the bitcode of a KernelImage, which comes first, and that of the images that it imports.
std::string link_images(std::span<const std::string_view> parts);

/// The bitcode of a KernelImage as if the kernel required this sub-group size.
std::string require_sub_group_size(std::string_view bitcode, std::uint32_t size);

/// The bitcode of a hierarchical kernel, for launches with a thread for each work-item. The groups'
/// variables take at most so much local memory.
std::string require_spread_groups(std::string_view bitcode, std::uint32_t local_bytes);

/// Takes the bitcode of a KernelImage.
PreparedKernel prepare(std::string_view bitcode);

/// With Pass::specialize disabled, the caller passes facts that hold for any launch.
CompiledKernel compile(const PreparedKernel& kernel, const Facts& facts,
                       const TargetDescription& target, PassSet disabled);

} // namespace cliffless
