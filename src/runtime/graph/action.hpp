// What a node of a graph does: a command group that has been captured, and can be submitted again.
#pragma once

#include "runtime/submission/command_group.hpp"

namespace cliffless::graph {

/// The value of a sycl dynamic_parameter. Thread-safe.
class Parameter {
public:
  struct Value {
    NativeArgument argument;
    std::shared_ptr<AccessorState> accessor; ///< Keeps the argument's binding alive.
  };

  explicit Parameter(NativeArgument argument);

  void assign(NativeArgument argument);
  Value value() const;

private:
  mutable os::LeafMutex mutex_;
  Value value_;
};

struct Schedule;
class Action;

/// A change makes a new one, so executable graphs and commands in flight keep what they have.
using ActionPtr = std::shared_ptr<const Action>;

/// It may own the callable of a host task, so no lock may be held when the last copy goes.
class Action {
public:
  struct Access {
    std::shared_ptr<AccessorState> accessor;
    bool writes, discards;
  };

  /// Does nothing.
  Action() = default;
  /// Takes the operation of a group that is not to be submitted. Throws if no node can have it.
  explicit Action(CommandGroup& group);

  /// Gives a new group this operation and its accessors. The parameters must have been applied.
  void define(CommandGroup& group) const;

  /// With the values that its dynamic parameters have now. It then has none.
  static ActionPtr with_parameters_applied(ActionPtr action);
  /// Throws unless it is a kernel that the device can launch over that range.
  ActionPtr with_range(const NativeRange& range, const Device& device) const;

  /// Throws what its submission would if its kernel has a placeholder that it does not require.
  void check_placeholders() const;
  /// Whether it only orders other nodes.
  bool is_empty() const;
  /// Tells one kernel of the program from another. Null for all else.
  const void* kernel_name() const;
  /// For people. Lines end with a line feed.
  std::string description(bool is_verbose) const;

  NodeType type = NodeType::empty;
  std::vector<Access> accesses;
  std::shared_ptr<const Schedule> subgraph;

private:
  struct Kernel {
    KernelImage* image;
    std::vector<std::byte> closure;
    Geometry geometry;
    KernelOrigin origin; ///< Without its image, whose library may be unloaded.
    std::vector<KernelArgument> arguments;
  };
  struct PatternFill {
    Operand to;
    std::vector<std::byte> pattern;
  };
  struct Task {
    std::shared_ptr<HostWork> work;
    std::span<const std::byte> captures;
  };
  struct HostUpdate {};
  using Stored =
      std::variant<Marker, Prefetch, Copy, PatternFill, Kernel, Task, HostUpdate, NativeOperation>;

  static Stored take_operation(CommandGroup& group);
  void set_argument(int index, const Parameter::Value& value);
  void require(const Parameter::Value& value);

  Stored operation_;
  std::vector<DynamicArgument> dynamic_arguments_;
  std::vector<ParameterPtr> dynamic_accessors_;
  std::shared_ptr<const void> kept_alive_;
  std::vector<std::function<void()>> epilogues_;
};

} // namespace cliffless::graph
