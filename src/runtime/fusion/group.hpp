// Decides which consecutive operations become one kernel: whether that is right, and what it saves.
#pragma once

#include "jit/dependence.hpp"
#include "jit/fused_kernels.hpp"
#include "runtime/fusion/candidates.hpp"

namespace cliffless::fusion {

/// An operation as a launch, with what it touches.
struct Part {
  /// A copy or a fill takes the size of its elements from the launches among its neighbours.
  static std::vector<Part> all_of(std::span<Operation> operations);

  std::uint64_t items() const;
  bool has_one_dimension() const { return geometry.global[1] * geometry.global[2] == 1; }

  KernelImage* image = nullptr; ///< It lasts.
  const Signature* signature = nullptr;
  std::string name{};
  std::vector<std::byte> closure{};
  Geometry geometry{};
  std::optional<TransferKernel> transfer{};
  ItemAccesses accesses{};
  /// The signature's, unless the facts of this launch remove it.
  FusionObstacle obstacle = FusionObstacle::none;
  bool may_signal = false;     ///< See Refusal::signal.
  std::uint32_t item_cost = 1; ///< This and the next are as in LaunchPlan.
  bool may_run_long = false;
};

/// Why a part is not fused with those before it.
enum class Refusal : std::uint8_t {
  obstacle,      ///< It or the one before has a FusionObstacle.
  signal,        ///< The host may take one of its stores for a sign that they have ended.
  shifted_index, ///< Dependence::across_items.
  unknown_index, ///< Dependence::unknown.
  ranges,        ///< Most work-items would idle through one of the parts.
  reductions,    ///< An earlier part has some too.
  size,          ///< The closure or the code would be too large.
  no_gain,
};

/// Parts that run as one kernel. It refers to them.
class Group {
public:
  Group(const Part& first, const Device& device);

  /// Adds the part that follows the last, unless it returns a reason.
  std::optional<Refusal> add(const Part& part);

  std::size_t size() const { return parts_.size(); }
  const Geometry& range() const { return range_; }
  /// About how much sooner one launch ends than the parts would.
  double saving_ns() const { return saving_ns_; }
  /// Null if there are too many such kernels.
  FusedKernel* kernel() const;

private:
  /// What a device gets through. Only the ratios matter, and the order of magnitude.
  struct Rates {
    double launch_ns, bytes_per_ns, instructions_per_ns;
  };

  static Rates rates_of(const Device& device);
  double nanoseconds_of(const Part& part) const;
  std::optional<Refusal> check_limits(const Part& part, const Geometry& range) const;
  std::optional<Refusal> check_dependences(const Part& part, const Geometry& range) const;

  const Rates rates_;
  llvm::SmallVector<const Part*, 8> parts_;
  Geometry range_;
  double nanoseconds_, saving_ns_ = 0;
};

} // namespace cliffless::fusion
