// Finds the column stores whose memory a command uses, and issues it for their present layouts.
#include "devices/common.hpp"
#include "jit/column_kernels.hpp"
#include "jit/pointees.hpp"
#include "memory/allocations.hpp"
#include "memory/columns/columns.hpp"
#include "memory/columns/process_state.hpp"
#include "memory/columns/store_table.hpp"
#include "memory/footprints.hpp"
#include "memory/issue.hpp"
#include "record/remarks.hpp"
#include "support/error.hpp"

#include <llvm/ADT/ScopeExit.h>

#include <algorithm>
#include <list>

namespace cliffless::columns {
namespace {

using Access = ColumnStore::Access;

constexpr std::uint64_t line_bytes = 64, assumed_rounds = 1024;

Ticket put_in_order(const StoreLocks& locks, Operation& operation, PooledStream& stream,
                    Profile* profile) {
  for (const StorePtr& store : locks.stores()) store->order.before_command(stream);
  const Ticket ticket = put_in_stream(operation, stream, profile);
  for (const StorePtr& store : locks.stores()) store->order.after_command(stream, ticket);
  return ticket;
}

/// One side of a copy or a fill.
struct Side {
  Side(Operand& operand, Access access)
      : operand(&operand), access(access), bytes(extent_of(operand)) {
    if (bytes.empty()) return;
    if (access == Access::overwrite && bytes.size() != operand.box.bytes())
      this->access = Access::write;
    stores = stores_of(bytes);
  }

  Operand* operand;
  Access access;
  AddressRange bytes;
  std::vector<StorePtr> stores;
};

Ticket issue_transfer(std::initializer_list<Side> sides, Operation& operation, PooledStream& stream,
                      Profile* profile) {
  std::vector<StorePtr> all;
  for (const Side& side : sides) all.insert(all.end(), side.stores.begin(), side.stores.end());
  const StoreLocks locks(std::move(all));
  for (const Side& side : sides)
    for (const StorePtr& store : side.stores)
      store->use_declared_layout(&stream, side.bytes, side.access, false);
  for (const Side& side : sides)
    for (const StorePtr& store : side.stores)
      if (store->array.bytes.contains(side.bytes.begin))
        side.operand->address = pointer_to(store->current_address(side.bytes.begin));
  return put_in_order(locks, operation, stream, profile);
}

/// The program's code runs under no store's lock, as it may call a library that needs them all.
Ticket issue_native(Operation& operation, PooledStream& stream, Profile* profile) {
  const Footprint& buffers = std::get<NativeCommand>(operation).buffers;
  std::list<HostAccessScope> declared_layouts;
  for (const MemoryUse& use : buffers)
    declared_layouts.emplace_back(std::span(use.bytes.data(), use.bytes.size()), use.writes);
  const Ticket ticket = put_in_stream(operation, stream, profile);
  for (const MemoryUse& use : buffers) {
    const StoreLocks locks(stores_of(use.bytes));
    for (const StorePtr& store : locks.stores()) store->order.after_command(stream, ticket);
  }
  return ticket;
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

bool may_want_columns(Operation& operation) {
  const auto may_want = [](Launch& launch) {
    return may_want_columns(launch, signature_of(*launch.image).reach);
  };
  if (auto* sequence = std::get_if<LaunchSequence>(&operation))
    return std::ranges::any_of(sequence->launches, may_want);
  auto* launch = std::get_if<Launch>(&operation);
  return launch && may_want(*launch);
}

bool uses_stores(Operation& operation) {
  return has_stores() &&
         std::ranges::any_of(footprint_of(operation, Precision::allocations),
                             [](const MemoryUse& use) { return !stores_of(use.bytes).empty(); });
}

/// Issues one launch, in a form for the columns of its allocations if they have any.
class LaunchRewriter {
public:
  LaunchRewriter(Operation& operation, PooledStream& stream, Profile* profile, const Reach& reach)
      : operation_(operation), launch_(std::get<Launch>(operation)), stream_(stream),
        profile_(profile), reach_(reach), items_(items_of(launch_.geometry)) {}

  Ticket run() {
    if (const char* reason = find_pointees()) return run_in_declared_layout(reason);
    if (benefit_ > 0)
      analysis_ = record_analysis_of(*launch_.image, stream_.device().target(),
                                     launch_.closure.span(), launch_.geometry, benefit_);
    std::vector<StorePtr> stores;
    for (Pointee& pointee : pointees_) find_use(pointee);
    // A store that one pointer has made is there for the others too.
    for (Pointee& pointee : pointees_) {
      if (!pointee.store && has_stores()) pointee.store = store_at(pointee.allocation.start);
      if (pointee.store) stores.push_back(pointee.store);
    }
    const StoreLocks locks(std::move(stores));
    for (const StorePtr& store : locks.stores()) choose_layout(*store);
    try {
      if (std::optional<Operation> rewritten = with_columns())
        return put_in_order(locks, *rewritten, stream_, profile_);
    } catch (const Error& error) {
      // The program's own kernel may well run where this one cannot.
      for (const StorePtr& store : locks.stores()) store->free_columns(error.what(), true);
    }
    return put_in_order(locks, operation_, stream_, profile_);
  }

private:
  struct Pointee {
    const Reach::Pointer* pointer;
    Address address;
    AllocationExtent allocation;
    /// It lies outside its allocation, or only gets back there by overflow, which the smaller
    /// offsets in a column would not.
    bool is_shifted;
    StorePtr store;
    const RecordUse* use = nullptr; ///< Null unless it may run on columns.
  };

  std::string kernel_name() const { return std::string("kernel ") + launch_.image->name; }

  /// An analysis is due once launches may have wasted half of what the kernels for columns would
  /// cost, at a cache line for each access. A kernel that runs once gets none.
  double benefit_in(std::size_t bytes) const {
    const Costs costs = Costs::of(stream_.device().target());
    const double waste = std::min(
        saturating_product({items_, line_bytes, reach_.has_loops ? assumed_rounds : 1}), bytes);
    return std::min(2 * costs.share_of(bytes, waste / std::max<double>(items_, 1)) * waste /
                        costs.compilation,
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
      StorePtr store = has_stores() ? store_at(extent->start) : nullptr;
      if (!store && extent->bytes < least_bytes()) continue;
      if (store || is_eager())
        benefit_ = 1;
      else if (pointer.may_stride)
        benefit_ = std::max(benefit_, benefit_in(extent->bytes));
      const Address address = pointees.value_of(pointer.offset);
      const bool is_shifted =
          address - extent->start > extent->bytes || pointees.wraps_around(pointer.offset);
      pointees_.emplace_back(&pointer, address, *extent, is_shifted, std::move(store));
    }
    return nullptr;
  }

  Ticket run_in_declared_layout(const char* reason) {
    const StoreLocks locks(stores_of(all_addresses));
    if (!locks.stores().empty())
      remark(kernel_name() + reason + ", so it needs all arrays in their declared layout");
    for (const StorePtr& store : locks.stores())
      store->use_declared_layout(&stream_, all_addresses, Access::write, true);
    const Ticket ticket = put_in_order(locks, operation_, stream_, profile_);
    if (reach_.may_wait) note_waiting_kernel(stream_, ticket);
    return ticket;
  }

  void find_use(Pointee& pointee) const {
    if (!analysis_ || pointee.pointer->in_reduction || pointee.is_shifted) return;
    const auto use =
        std::ranges::find(analysis_->uses, pointee.pointer->offset, &RecordUse::pointer);
    if (use == analysis_->uses.end()) return;
    pointee.use = &*use;
    if (!pointee.store && holds_records(*use))
      pointee.store = make_store(stream_.device(), pointee.allocation.start);
  }

  /// Lets the launch use the store's columns through all its pointers, or through none.
  void choose_layout(ColumnStore& store) {
    const Pointee* unsuited = nullptr;
    bool writes = false;
    for (const Pointee& pointee : pointees_) {
      if (pointee.store.get() != &store) continue;
      writes |= pointee.pointer->written;
      if (!pointee.use || store.array.device != &stream_.device() ||
          !store.note_launch(*pointee.use, pointee.address, items_))
        unsuited = &pointee;
    }
    if (!unsuited) return store.prepare_columns(stream_);

    if (!store.is_disabled() && Remarks::have_readers())
      remark(kernel_name() + " needs the declared layout of " + store.array.name() + ": " +
             obstacle_of(*unsuited));
    store.use_declared_layout(&stream_, store.array.bytes, writes ? Access::write : Access::read,
                              true);
    for (Pointee& pointee : pointees_)
      if (pointee.store.get() == &store) pointee.use = nullptr;
  }

  std::string obstacle_of(const Pointee& pointee) const {
    if (pointee.store->array.device != &stream_.device()) return "it runs on another device";
    if (pointee.pointer->in_reduction) return "a reduction's result goes there";
    if (pointee.is_shifted) return "its pointer is shifted out of it";
    if (!pointee.use) return "its records could not be analysed";
    const RecordUse& use = *pointee.use;
    const std::string place = use.location.empty() ? "" : "at " + use.location + ", ";
    if (!use.obstacle.empty()) return place + use.obstacle;
    if (use.is_host_visible) return "the host may be watching its atomic or volatile accesses";
    return place + "its addresses step by " + std::to_string(use.stride) +
           " bytes, which does not suit the columns";
  }

  /// Nothing if the program's own kernel will do.
  std::optional<Operation> with_columns() {
    std::vector<ColumnMap> maps;
    std::vector<std::byte*> pointers;
    for (const Pointee& pointee : pointees_)
      if (pointee.store && pointee.use)
        pointee.store->map(*pointee.use, pointee.address, maps, pointers);
    if (maps.empty()) return std::nullopt;
    return launch_with_pointers(stream_.device(),
                                image_with_columns(*launch_.image, *analysis_, maps),
                                launch_.closure.span(), pointers, launch_.geometry);
  }

  Operation& operation_;
  Launch& launch_;
  PooledStream& stream_;
  Profile* profile_;
  const Reach& reach_;
  const std::uint64_t items_;
  std::vector<Pointee> pointees_;
  double benefit_ = 0;
  const RecordAnalysis* analysis_ = nullptr;
};

/// A schedule holds only for the declared layout.
Ticket issue_one_by_one(LaunchSequence& sequence, PooledStream& stream) {
  Ticket ticket{};
  for (Launch& launch : sequence.launches) {
    const Reach& reach = signature_of(*launch.image).reach;
    Operation alone = std::move(launch);
    // NOLINTNEXTLINE(bugprone-use-after-move): it is assigned to.
    const llvm::scope_exit put_back([&] { launch = std::move(std::get<Launch>(alone)); });
    ticket = LaunchRewriter(alone, stream, nullptr, reach).run();
  }
  return ticket;
}

} // namespace

Ticket issue(Operation& operation, PooledStream& stream, Profile* profile) {
  const IssueGuard guard;
  if (auto* launch = std::get_if<Launch>(&operation)) {
    const Reach& reach = signature_of(*launch->image).reach;
    if ((has_stores() || reach.may_wait || may_want_columns(*launch, reach)) &&
        may_change_layouts())
      return LaunchRewriter(operation, stream, profile, reach).run();
  } else if (auto* sequence = std::get_if<LaunchSequence>(&operation)) {
    if ((uses_stores(operation) || may_want_columns(operation)) && may_change_layouts())
      return issue_one_by_one(*sequence, stream);
  } else if (std::holds_alternative<NativeCommand>(operation)) {
    return issue_native(operation, stream, profile);
  } else if (has_stores()) {
    if (auto* fill = std::get_if<Fill>(&operation))
      return issue_transfer({{fill->to, Access::overwrite}}, operation, stream, profile);
    if (auto* copy = std::get_if<Copy>(&operation)) {
      const bool is_whole = copy->to.box.bytes() == copy->from.box.bytes();
      return issue_transfer(
          {{copy->from, Access::read}, {copy->to, is_whole ? Access::overwrite : Access::write}},
          operation, stream, profile);
    }
  }
  return put_in_stream(operation, stream, profile);
}

bool may_convert(Operation& operation) { return has_stores() || may_want_columns(operation); }

} // namespace cliffless::columns
