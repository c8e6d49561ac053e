#include "runtime/fusion/candidates.hpp"

#include "devices/common.hpp"
#include "jit/formulas.hpp"
#include "memory/allocations.hpp"
#include "memory/interleaving/schedule_tiles.hpp"
#include "memory/strided_transfers.hpp"
#include "streams/stream_group.hpp"

namespace cliffless::fusion {
namespace {

constexpr std::uint64_t largest_element = 64, usual_element = 4, greatest_alignment = 16;

/// The operands of a copy or a fill. A fill has its destination twice.
struct Transfer {
  explicit Transfer(Operation& operation) {
    if (auto* fill = std::get_if<Fill>(&operation)) {
      to = from = &fill->to;
      pattern = fill->pattern.span();
    } else if (const auto* copy = std::get_if<Copy>(&operation)) {
      to = &copy->to;
      from = &copy->from;
    }
  }

  std::uint64_t bytes() const { return from->box.bytes(); }
  /// The greatest power of two that divides this number and both addresses.
  std::uint64_t alignment_within(std::uint64_t number) const {
    const std::uint64_t all = number | address_of(to->address) | address_of(from->address);
    return all & -all;
  }

  const Operand *to = nullptr, *from = nullptr;
  std::span<const std::byte> pattern;
};

bool is_contiguous(const Operand& operand) {
  return coalesced(operand.box).row_bytes == operand.box.bytes();
}

bool may_fuse(Launch& launch, const Device& device) {
  const FusionObstacle obstacle = signature_of(*launch.image).fusion.obstacle;
  return obstacle <= FusionObstacle::loop ||
         (obstacle < FusionObstacle::unknown_memory && launch.executable &&
          may_gain_from_tiles(launch, device));
}

} // namespace

bool gains_from_replay(Operation& operation, const Device& device) {
  const auto* launch = std::get_if<Launch>(&operation);
  return device.properties().replays_launches && launch && launch->executable &&
         !launch->executable->plan.closure_by_address &&
         !signature_of(*launch->image).reach.may_wait && load_of(operation, device) != Load::full;
}

std::uint64_t kind_of(Operation& operation, const Device& device) {
  if (auto* launch = std::get_if<Launch>(&operation)) {
    const bool may_gain = may_fuse(*launch, device) || gains_from_replay(operation, device);
    return may_gain && items_of(launch->geometry) > 0 ? address_of(&signature_of(*launch->image))
                                                      : 0;
  }
  const Transfer transfer(operation);
  const bool is_simple = transfer.to && transfer.bytes() > 0 && is_contiguous(*transfer.to) &&
                         is_contiguous(*transfer.from) &&
                         transfer.pattern.size() <= largest_element;
  return is_simple ? mix(transfer.pattern.size(), transfer.bytes()) | 1 : 0;
}

std::uint64_t repeat_key_of(Operation& operation, std::uint64_t kind) {
  const auto term = [&](std::uint64_t pointer) { return mix(mix(kind, pointer), pointer); };
  auto* launch = std::get_if<Launch>(&operation);
  if (!launch) {
    const Transfer transfer(operation);
    return term(address_of(transfer.to->address)) + term(address_of(transfer.from->address));
  }
  const LaunchValues values{launch->closure.span(), launch->geometry};
  std::uint64_t key = kind;
  for (const Reach::Pointer& pointer : signature_of(*launch->image).reach.pointers)
    key += term(values.field(pointer.offset, 64));
  return key;
}

std::uint64_t exact_key_of(Operation& operation, std::uint64_t kind, const Device& device) {
  if (!gains_from_replay(operation, device)) return repeat_key_of(operation, kind);
  Launch& launch = std::get<Launch>(operation);
  const std::span<const std::byte> closure = launch.closure.span();
  const std::string_view bytes(reinterpret_cast<const char*>(closure.data()), closure.size());
  return mix(mix(kind, items_of(launch.geometry)), std::hash<std::string_view>()(bytes));
}

bool is_in_reach(Operation& operation, const Device& device) {
  const Transfer transfer(operation);
  if (!transfer.to) return true;
  const auto is_own = [&](const Operand& operand) {
    if (operand.binding) return true;
    const std::optional<Allocation> owner = allocations().owner_of(operand.address);
    return owner && owner->device == &device &&
           (owner->kind != MemoryKind::host || device.properties().shares_host_memory);
  };
  return is_own(*transfer.to) && is_own(*transfer.from) &&
         (!transfer.pattern.empty() ||
          !extent_of(*transfer.to).overlaps(extent_of(*transfer.from)));
}

bool append_layout_key(Operation& operation, const Device& device,
                       std::vector<std::uint64_t>& key) {
  auto* launch = std::get_if<Launch>(&operation);
  if (!launch) {
    const Transfer transfer(operation);
    key.insert(key.end(), {transfer.pattern.size(), transfer.bytes(),
                           address_of(transfer.to->address), address_of(transfer.from->address)});
    return true;
  }
  const Signature& signature = signature_of(*launch->image);
  const Addresses& addresses = signature.addresses;
  const LaunchValues values{launch->closure.span(), launch->geometry};
  const auto& [global, local, local_bytes] = launch->geometry;
  key.insert(key.end(), {address_of(&signature), values.closure.size(), global[0], global[1],
                         global[2], local[0], local[1], local[2]});
  if (signature.fusion.obstacle > FusionObstacle::loop && !device.properties().interleaves_launches)
    return true;
  if (!addresses.inputs) return false;
  for (const Formula::Index input : *addresses.inputs)
    key.push_back(
        values.field(addresses.formulas[input].immediate, addresses.formulas[input].bits));
  for (const Reach::Pointer& pointer : signature.reach.pointers)
    key.push_back(values.field(pointer.offset, 64));
  return true;
}

TransferKernel::TransferKernel(Operation& operation, std::uint64_t element_bytes) {
  const Transfer transfer(operation);
  const std::uint64_t period = std::max<std::size_t>(transfer.pattern.size(), 1);
  const auto suits = [&](std::uint64_t bytes) {
    return bytes > 0 && bytes <= largest_element && transfer.bytes() % bytes == 0 &&
           bytes % period == 0;
  };
  if (!suits(element_bytes)) element_bytes = suits(usual_element) ? usual_element : period;
  kernel = {.element_bytes = std::uint32_t(element_bytes),
            .alignment =
                std::uint32_t(transfer.alignment_within(greatest_alignment | element_bytes)),
            .fills = !transfer.pattern.empty(),
            .has_dense_rows = true};
  geometry.global[0] = transfer.bytes() / element_bytes;
}

BoxClosure TransferKernel::closure_for(Operation& operation) const {
  const Transfer transfer(operation);
  BoxClosure closure{.to = {transfer.to->address, {}}, .from = {transfer.from->address, {}}};
  if (kernel.fills)
    repeat_pattern(std::span(closure.pattern).first(kernel.element_bytes), transfer.pattern);
  return closure;
}

std::size_t TransferKernel::closure_size() const {
  return offsetof(BoxClosure, pattern) + (kernel.fills ? kernel.element_bytes : 0);
}

} // namespace cliffless::fusion
