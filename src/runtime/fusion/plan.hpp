// How the operations of one window are issued.
#pragma once

#include "runtime/fusion/group.hpp"
#include "runtime/fusion/predictor.hpp"

#include <unordered_map>

namespace cliffless::fusion {

/// Consecutive operations that become one launch, or else a lone one.
class Stage {
public:
  /// For a lone operation.
  Stage(std::size_t first, const Part& part) : first(first), may_signal(part.may_signal) {}
  Stage(std::size_t first, const Group& group, FusedKernel& kernel, std::span<const Part> parts);

  /// Counts a launch towards its kernel. Returns true once for each, when build() is due.
  bool earn() const { return kernel_ && kernel_->earn(saving_ns); }
  // These two take the operations of the whole window.
  /// Compiles the kernel. If that fails, the parts stay apart for good.
  void build(std::span<Operation> operations, Device& device) noexcept;
  /// Puts the launch in the place of its first part and returns true, if its code is ready.
  bool make_launch(std::span<Operation> operations, Device& device);

  std::size_t first, count = 1;
  bool may_signal; ///< As its first part. No other may.
  double saving_ns = 0;

private:
  void fill_closure(std::span<Operation> operations);

  FusedKernel* kernel_ = nullptr;
  Geometry range_;
  std::vector<std::optional<TransferKernel>> transfers_;
  std::vector<std::byte> closure_;
};

struct Plan {
  /// For the commands that it fuses.
  Predictor::Outcome outcome() const {
    using enum Predictor::Outcome;
    if (double(uses) * saving_ns > planning_ns) return fused;
    return uses == 1 ? not_worthwhile : undecided;
  }

  std::vector<Stage> stages;
  double saving_ns = 0, planning_ns = 0;
  std::uint64_t uses = 1;
};

/// Keeps the latest plans, each for as long as only values change that decide no address.
class Planner {
public:
  static constexpr std::size_t most_plans = 64;

  explicit Planner(Device& device) : device_(device) {}

  /// It is valid until the next call. The operations are candidates, and launches have their code.
  Plan& plan_for(std::span<Operation> operations);

private:
  using Key = std::vector<std::uint64_t>;

  struct Hash {
    std::size_t operator()(const Key& key) const;
  };

  Plan make_plan(std::span<Operation> operations) const;

  Device& device_;
  Key key_;
  std::unordered_map<Key, Plan, Hash> plans_;
  std::pair<const Key, Plan>* latest_ = nullptr;
  Plan unrepeatable_;
};

} // namespace cliffless::fusion
