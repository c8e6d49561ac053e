// Finds the keepers that a command meets, and runs it in the layout that is there.
#include "jit/column_kernels.hpp"
#include "jit/pointees.hpp"
#include "memory/allocations.hpp"
#include "memory/columns/layout.hpp"
#include "memory/columns/process.hpp"
#include "memory/columns/table.hpp"
#include "record/remarks.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <cstring>

namespace cliffless::columns {
namespace {

using Access = Keeper::Access;

constexpr std::uint64_t line_bytes = 64, assumed_rounds = 1024;

Ticket enter_with(const Hold& hold, Operation& operation, Lane& lane, Profile* profile) {
  for (const KeeperPtr& keeper : hold.keepers()) keeper->order.before_command(lane);
  const Ticket ticket = enter(operation, lane, profile);
  for (const KeeperPtr& keeper : hold.keepers()) keeper->order.after_command(lane, ticket);
  return ticket;
}

/// One side of a copy or a fill.
struct Side {
  Side(Operand& operand, Access access) : operand(&operand), access(access) {
    const Box& box = operand.box;
    if (box.bytes() == 0) return;
    bytes = AddressRange::of(operand.address, (box.planes - 1) * box.plane_pitch +
                                                  (box.rows - 1) * box.row_pitch + box.row_bytes);
    if (access == Access::overwrite && bytes.size() != box.bytes()) this->access = Access::write;
    keepers = keepers_of(bytes);
  }

  Operand* operand;
  Access access;
  AddressRange bytes;
  std::vector<KeeperPtr> keepers;
};

Ticket issue_transfer(std::initializer_list<Side> sides, Operation& operation, Lane& lane,
                      Profile* profile) {
  std::vector<KeeperPtr> all;
  for (const Side& side : sides) all.insert(all.end(), side.keepers.begin(), side.keepers.end());
  const Hold hold(std::move(all));
  for (const Side& side : sides)
    for (const KeeperPtr& keeper : side.keepers)
      keeper->expose(&lane, side.bytes, side.access, false);
  for (const Side& side : sides)
    for (const KeeperPtr& keeper : side.keepers)
      if (keeper->site.bytes.contains(side.bytes.begin))
        side.operand->address = pointer_to(keeper->place_of(side.bytes.begin));
  return enter_with(hold, operation, lane, profile);
}

/// A shifted pointer gets no columns, so the pointers' values will do.
bool may_want_columns(Launch& launch, const Reach& reach) {
  const LaunchValues arguments{launch.closure.span(), launch.geometry};
  return reach.may_stride &&
         std::ranges::any_of(reach.pointers, [&](const Reach::Pointer& pointer) {
           if (!pointer.may_stride) return false;
           const auto extent = allocations().find(pointer_to(arguments.field(pointer.offset, 64)));
           return extent && extent->bytes >= least_bytes();
         });
}

/// A launch on its way into a lane.
class Passage {
public:
  Passage(Operation& operation, Lane& lane, Profile* profile, const Reach& reach)
      : operation_(operation), launch_(std::get<Launch>(operation)), lane_(lane), profile_(profile),
        reach_(reach),
        items_(saturating_product({launch_.geometry.global[0], launch_.geometry.global[1],
                                   launch_.geometry.global[2]})) {}

  Ticket run() {
    if (const char* reason = find_pointees()) return run_anywhere(reason);
    if (stakes_ > 0)
      study_ = study_of(*launch_.image, lane_.device().target(), launch_.closure.span(),
                        launch_.geometry, stakes_);
    std::vector<KeeperPtr> keepers;
    for (Pointee& pointee : pointees_) find_use(pointee);
    // A keeper that one pointer has made is there for the others too.
    for (Pointee& pointee : pointees_) {
      if (!pointee.keeper && has_keepers()) pointee.keeper = keeper_at(pointee.allocation.start);
      if (pointee.keeper) keepers.push_back(pointee.keeper);
    }
    const Hold hold(std::move(keepers));
    for (const KeeperPtr& keeper : hold.keepers()) admit(*keeper);
    try {
      if (std::optional<Operation> rewritten = with_columns())
        return enter_with(hold, *rewritten, lane_, profile_);
    } catch (const Error& error) {
      // The program's own kernel may well run where this one cannot.
      for (const KeeperPtr& keeper : hold.keepers()) keeper->give_up(error.what(), true);
    }
    return enter_with(hold, operation_, lane_, profile_);
  }

private:
  struct Pointee {
    const Reach::Pointer* pointer;
    Address address;
    AllocationExtent allocation;
    /// It lies outside its allocation, or only gets back there by overflow, which the smaller
    /// offsets in a column would not.
    bool is_shifted;
    KeeperPtr keeper;
    const RecordUse* use = nullptr; ///< Null unless it may run on columns.
  };

  std::string kernel_name() const { return std::string("kernel ") + launch_.image->name; }

  /// A study is due once launches may have wasted half of what the kernels for columns would cost,
  /// at a cache line for each access. A kernel that runs once gets none.
  double stakes_in(std::size_t bytes) const {
    const Prices prices = Prices::of(lane_.device().target());
    const double waste = std::min(
        saturating_product({items_, line_bytes, reach_.has_loops ? assumed_rounds : 1}), bytes);
    return std::min(2 * prices.share_of(bytes, waste / std::max<double>(items_, 1)) * waste /
                        prices.compilation,
                    0.5);
  }

  /// Returns why the launch may use any memory, or null.
  const char* find_pointees() {
    if (reach_.is_unbounded) return " loads pointers from memory";
    if (reach_.may_wait) return " may wait for the host";
    Pointees pointees(signature_of(*launch_.image).addresses, launch_.closure.span(),
                      launch_.geometry, allocations());
    for (const Reach::Pointer& pointer : reach_.pointers) {
      const std::optional<AllocationExtent> extent = pointees.of(pointer.offset);
      if (!extent) return " has a pointer that leads to no one allocation of SYCL's";
      KeeperPtr keeper = has_keepers() ? keeper_at(extent->start) : nullptr;
      if (keeper || (is_eager() && extent->bytes >= least_bytes())) {
        stakes_ = 1;
      } else if (pointer.may_stride && extent->bytes >= least_bytes()) {
        stakes_ = std::max(stakes_, stakes_in(extent->bytes));
      }
      if (!keeper && extent->bytes < least_bytes()) continue;
      const Address address = pointees.value_of(pointer.offset);
      const bool is_shifted =
          address - extent->start > extent->bytes || pointees.wraps_around(pointer.offset);
      pointees_.emplace_back(&pointer, address, *extent, is_shifted, std::move(keeper));
    }
    return nullptr;
  }

  Ticket run_anywhere(const char* reason) {
    const Hold hold(keepers_of(all_memory));
    if (!hold.keepers().empty())
      remark(kernel_name() + reason + ", so it needs all arrays in their declared layout");
    for (const KeeperPtr& keeper : hold.keepers())
      keeper->expose(&lane_, all_memory, Access::write, true);
    const Ticket ticket = enter_with(hold, operation_, lane_, profile_);
    if (reach_.may_wait) note_waiting_kernel(lane_, ticket);
    return ticket;
  }

  void find_use(Pointee& pointee) const {
    if (!study_ || pointee.pointer->in_reduction || pointee.is_shifted) return;
    const auto use = std::ranges::find(study_->uses, pointee.pointer->offset, &RecordUse::pointer);
    if (use == study_->uses.end()) return;
    pointee.use = &*use;
    if (!pointee.keeper && holds_records(*use))
      pointee.keeper = make_keeper(lane_.device(), pointee.allocation.start);
  }

  /// Lets the launch use the keeper's columns through all its pointers, or through none.
  void admit(Keeper& keeper) {
    const Pointee* misfit = nullptr;
    bool writes = false;
    for (const Pointee& pointee : pointees_) {
      if (pointee.keeper.get() != &keeper) continue;
      writes |= pointee.pointer->written;
      if (!pointee.use || keeper.site.device != &lane_.device() ||
          !keeper.note_launch(*pointee.use, pointee.address, items_))
        misfit = &pointee;
    }
    if (!misfit) return keeper.prepare_columns(lane_);

    if (!keeper.has_given_up() && Remarks::have_readers())
      remark(kernel_name() + " needs the declared layout of " + keeper.site.name() + ": " +
             objection(*misfit));
    keeper.expose(&lane_, keeper.site.bytes, writes ? Access::write : Access::read, true);
    for (Pointee& pointee : pointees_)
      if (pointee.keeper.get() == &keeper) pointee.use = nullptr;
  }

  std::string objection(const Pointee& pointee) const {
    if (pointee.keeper->site.device != &lane_.device()) return "it runs on another device";
    if (pointee.pointer->in_reduction) return "a reduction's result goes there";
    if (pointee.is_shifted) return "its pointer is shifted out of it";
    if (!pointee.use) return "its records could not be studied";
    const RecordUse& use = *pointee.use;
    const std::string place = use.location.empty() ? "" : "at " + use.location + ", ";
    if (!use.obstacle.empty()) return place + use.obstacle;
    if (use.meets_the_host) return "the host may be watching its atomic or volatile accesses";
    return place + "its addresses step by " + std::to_string(use.stride) +
           " bytes, which does not suit the columns";
  }

  /// Nothing if the program's own kernel will do.
  std::optional<Operation> with_columns() {
    std::vector<ColumnMap> maps;
    std::vector<std::byte*> pointers;
    for (const Pointee& pointee : pointees_)
      if (pointee.keeper && pointee.use)
        pointee.keeper->map(*pointee.use, pointee.address, maps, pointers);
    if (maps.empty()) return std::nullopt;
    return launch_with_pointers(lane_.device(), image_with_columns(*launch_.image, *study_, maps),
                                launch_.closure.span(), pointers, launch_.geometry);
  }

  Operation& operation_;
  Launch& launch_;
  Lane& lane_;
  Profile* profile_;
  const Reach& reach_;
  const std::uint64_t items_;
  std::vector<Pointee> pointees_;
  double stakes_ = 0;
  const RecordStudy* study_ = nullptr;
};

} // namespace

Ticket issue(Operation& operation, Lane& lane, Profile* profile) {
  const OnItsWay on_its_way;
  if (auto* launch = std::get_if<Launch>(&operation)) {
    const Reach& reach = signature_of(*launch->image).reach;
    if ((has_keepers() || reach.may_wait || may_want_columns(*launch, reach)) &&
        may_change_layouts())
      return Passage(operation, lane, profile, reach).run();
  } else if (has_keepers()) {
    if (auto* fill = std::get_if<Fill>(&operation))
      return issue_transfer({{fill->to, Access::overwrite}}, operation, lane, profile);
    if (auto* copy = std::get_if<Copy>(&operation)) {
      const bool is_whole = copy->to.box.bytes() == copy->from.box.bytes();
      return issue_transfer(
          {{copy->from, Access::read}, {copy->to, is_whole ? Access::overwrite : Access::write}},
          operation, lane, profile);
    }
  }
  return enter(operation, lane, profile);
}

} // namespace cliffless::columns
