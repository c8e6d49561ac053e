#include "runtime/graph/action.hpp"

#include "runtime/submission/launch_checks.hpp"

#include <sycl/handler.hpp>

#include <numeric>
#include <sstream>

namespace cliffless::graph {
namespace {

using std::to_string;
using sycl::errc;
using sycl::detail::KernelKind;

std::vector<std::byte> copy_of(Bytes& bytes) { return {bytes.span().begin(), bytes.span().end()}; }

void expect_dimensions(int own, const NativeRange& range) {
  if (range.dimensions != own)
    throw sycl::exception(errc::invalid, "the node's range has " + to_string(own) +
                                             " dimensions, not " + to_string(range.dimensions));
}

} // namespace

Parameter::Parameter(NativeArgument argument) {
  is_in_use = true;
  assign(std::move(argument));
}

void Parameter::assign(NativeArgument argument) {
  Value given{std::move(argument), nullptr};
  if (given.argument.binding) given.accessor = share(*given.argument.binding);
  const std::lock_guard lock(mutex_);
  std::swap(value_, given);
}

Parameter::Value Parameter::value() const {
  const std::lock_guard lock(mutex_);
  return value_;
}

// Capture and replay

Action::Action(CommandGroup& group)
    : type(group.type), operation_(take_operation(group)),
      kept_alive_(std::move(group.kept_alive_)), epilogues_(std::move(group.epilogues_)) {
  if (group.unrecordable)
    throw sycl::exception(errc::invalid, std::string("a graph cannot hold ") + group.unrecordable);
  for (CommandGroup::Requirement& requirement : group.requirements_)
    accesses.push_back(
        {std::move(requirement.accessor), requirement.use.writes, requirement.use.discards});
  dynamic_arguments_ = std::move(group.notes().dynamic_arguments);
  dynamic_accessors_ = std::move(group.notes().dynamic_accessors);
  if (type != NodeType::kernel && dynamic_arguments_.size() + dynamic_accessors_.size() > 0)
    throw sycl::exception(errc::invalid, "only a kernel's node can have dynamic parameters");
}

Action::Stored Action::take_operation(CommandGroup& group) {
  Operation& operation = group.command_.operation;
  if (group.notes().native) return std::move(*group.notes().native);
  if (group.updates_host_) return HostUpdate{};
  if (const auto* prefetch = std::get_if<Prefetch>(&operation)) return *prefetch;
  if (const auto* copy = std::get_if<Copy>(&operation)) return *copy;
  if (auto* fill = std::get_if<Fill>(&operation))
    return PatternFill{fill->to, copy_of(fill->pattern)};
  if (auto* task = std::get_if<HostTask>(&operation))
    return Task{std::move(task->work), task->captures};
  auto* launch = std::get_if<Launch>(&operation);
  if (!launch) return Marker{};
  KernelOrigin origin = group.kernel;
  const KernelImage& written = *std::exchange(origin.image, nullptr);
  return Kernel{&lasting_image(*launch->image),
                copy_of(launch->closure),
                launch->geometry,
                origin,
                {written.arguments, written.arguments + written.argument_count}};
}

void Action::define(CommandGroup& group) const {
  for (const auto& [accessor, writes, discards] : accesses) {
    BufferUse& use = group.require(accessor.get())->use;
    use.writes = writes;
    use.discards = discards;
  }
  group.kept_alive_ = kept_alive_;
  group.epilogues_ = epilogues_;
  if (const auto* kernel = std::get_if<Kernel>(&operation_)) {
    group.set_operation<Launch>(*kernel->image, kernel->closure.data(), kernel->closure.size(),
                                kernel->geometry);
    group.kernel = kernel->origin;
  } else if (const auto* copy = std::get_if<Copy>(&operation_)) {
    group.set_operation<Copy>(*copy);
  } else if (const auto* fill = std::get_if<PatternFill>(&operation_)) {
    group.set_operation<Fill>(fill->to, Bytes(fill->pattern.data(), fill->pattern.size()));
  } else if (const auto* prefetch = std::get_if<Prefetch>(&operation_)) {
    group.set_operation<Prefetch>(*prefetch);
  } else if (const auto* task = std::get_if<Task>(&operation_)) {
    group.set_operation<HostTask>(share_work(task->work), task->captures);
  } else if (const auto* native = std::get_if<NativeOperation>(&operation_)) {
    group.native_arguments = native->arguments;
    native->define(group, native->range);
  } else if (std::holds_alternative<HostUpdate>(operation_)) {
    group.set_update_host(nullptr);
  }
}

void Action::check_placeholders() const {
  const auto* kernel = std::get_if<Kernel>(&operation_);
  if (!kernel || !has_unbound_placeholder(kernel->closure)) return;
  std::vector<std::byte> closure = kernel->closure;
  for (const Access& access : accesses)
    move_accessor(closure, *access.accessor, access.accessor->address, nullptr);
  if (has_unbound_placeholder(closure)) refuse_unbound_placeholder(*kernel->image);
}

bool Action::is_empty() const {
  return std::holds_alternative<Marker>(operation_) && accesses.empty() && epilogues_.empty();
}

const void* Action::kernel_name() const {
  const auto* kernel = std::get_if<Kernel>(&operation_);
  return kernel ? kernel->origin.name : nullptr;
}

// Updates

ActionPtr Action::with_parameters_applied(ActionPtr action) {
  if (!action->dynamic_arguments_.empty() || !action->dynamic_accessors_.empty()) {
    auto applied = std::make_shared<Action>(*action);
    for (const auto& [index, parameter] : std::exchange(applied->dynamic_arguments_, {}))
      applied->set_argument(index, parameter->value());
    for (const ParameterPtr& parameter : std::exchange(applied->dynamic_accessors_, {}))
      applied->require(parameter->value());
    return applied;
  }
  return action;
}

void Action::require(const Parameter::Value& value) {
  if (value.accessor && std::ranges::count(accesses, value.accessor, &Access::accessor) == 0)
    accesses.push_back({value.accessor, value.accessor->request.writes, value.accessor->discards});
}

void Action::set_argument(int index, const Parameter::Value& value) {
  require(value);
  if (auto* native = std::get_if<NativeOperation>(&operation_)) {
    native->arguments.emplace_back(value.argument).index = index;
    return;
  }
  auto& kernel = std::get<Kernel>(operation_);
  const auto refuse = [&](const std::string& reason) {
    throw sycl::exception(errc::kernel_argument, "a dynamic parameter cannot be argument " +
                                                     to_string(index) + " of the kernel " +
                                                     kernel.image->name + ": " + reason);
  };
  if (static_cast<std::size_t>(index) >= kernel.arguments.size())
    refuse("its function object has " + to_string(kernel.arguments.size()) + " members");
  const auto [offset, bytes] = kernel.arguments[index];
  const std::vector<unsigned char>& given = value.argument.value;
  if (given.size() != bytes)
    refuse("that has " + to_string(bytes) + " bytes, not " + to_string(given.size()));
  std::memcpy(&kernel.closure[offset], given.data(), bytes);
}

/// A kernel keeps its kind. One without work-groups ignores a given size of them. One that has
/// them, and is given no size, keeps as much of its own as divides the range. As at its submission,
/// the range of a hierarchical kernel counts work-groups.
ActionPtr Action::with_range(const NativeRange& range, const Device& device) const {
  if (type != NodeType::kernel)
    throw sycl::exception(errc::invalid, "only a kernel's node has a range to update");
  auto changed = std::make_shared<Action>(*this);
  if (auto* native = std::get_if<NativeOperation>(&changed->operation_)) {
    expect_dimensions(native->range.dimensions, range);
    native->range = range;
    return changed;
  }

  auto& [image, closure, geometry, origin, arguments] = std::get<Kernel>(changed->operation_);
  expect_dimensions(origin.dimensions, range);
  const bool is_hierarchical = origin.kind == KernelKind::hierarchical;
  if (std::ranges::count(range.offset, 0U) < 3 || origin.has_offset ||
      (is_hierarchical && range.has_groups))
    throw sycl::exception(errc::feature_not_supported,
                          "an update cannot set or replace an offset, or the work-group size of a "
                          "parallel_for_work_group");
  sycl::detail::KernelLaunch launch{is_hierarchical ? KernelKind::range : origin.kind,
                                    origin.dimensions,
                                    image,
                                    closure.data(),
                                    closure.size(),
                                    {},
                                    {}};
  for (int axis = 0; axis < 3; ++axis) {
    const std::uint64_t size = launch.geometry.global[axis] = range.global[axis];
    if (origin.kind == KernelKind::nd_range)
      launch.group_size[axis] = launch.geometry.local[axis] =
          range.has_groups && axis < range.dimensions ? range.local[axis]
                                                      : std::gcd(geometry.local[axis], size);
  }
  Geometry checked = checked_geometry(launch, is_hierarchical ? 0 : geometry.local_bytes, device);
  if (launch.kind != KernelKind::nd_range && !is_hierarchical && geometry.local[0] != 0)
    choose_work_groups(checked, device);
  if (!is_hierarchical)
    geometry = checked;
  else
    for (int axis = 0; axis < 3; ++axis)
      geometry.global[axis] = sycl::detail::byte_count(checked.global[axis], geometry.local[axis]);
  return changed;
}

// Printing

std::string Action::description(bool is_verbose) const {
  std::ostringstream text;
  const auto* kernel = std::get_if<Kernel>(&operation_);
  if (kernel) text << kernel->image->title << '\n' << kernel->image->name << '\n';
  if (!is_verbose) return text.str();

  const auto show = [&](const char* role, const Operand& operand) {
    text << role << ": " << operand.box.bytes() << " bytes ";
    (operand.binding ? text << "of a buffer" : text << "at " << operand.address) << '\n';
  };
  if (const auto* copy = std::get_if<Copy>(&operation_)) {
    show("from", copy->from);
    show("to", copy->to);
  }
  if (const auto* fill = std::get_if<PatternFill>(&operation_)) show("to", fill->to);
  if (!kernel) return text.str();

  text << "range:";
  for (int axis = kernel->origin.dimensions; axis-- > 0;)
    text << ' ' << kernel->geometry.global[axis];
  text << '\n';
  for (int index = 0; const auto [offset, bytes] : kernel->arguments) {
    text << "argument " << index++ << ": " << bytes << " bytes";
    if (std::uint64_t bits = 0; bytes <= sizeof bits) {
      std::memcpy(&bits, kernel->closure.data() + offset, bytes);
      text << ", 0x" << std::hex << bits << std::dec;
    }
    text << '\n';
  }
  return text.str();
}

} // namespace cliffless::graph
