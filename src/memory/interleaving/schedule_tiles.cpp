#include "memory/interleaving/schedule_tiles.hpp"

#include "devices/common.hpp"
#include "jit/jit.hpp"
#include "jit/pointees.hpp"
#include "memory/allocations.hpp"
#include "memory/interleaving/planner.hpp"
#include "os/lifecycle.hpp"
#include "support/settings.hpp"

#include <llvm/ADT/STLExtras.h>

#include <map>

namespace cliffless {
namespace {

using interleaving::LaunchView;

constexpr std::size_t most_launches = 16;
/// A first launch that does less work, as work_of() counts it, uses little of the cache.
constexpr std::uint64_t cache_bytes_per_work = 4;

/// Equal for launches that may share a schedule.
using Key = std::vector<std::uint64_t>;

/// The latest schedules. All are forgotten once they take too much memory.
class Schedules {
public:
  struct Entry {
    Tiling tiling() const { return {schedule, runs_for_next == UINT64_MAX}; }

    std::shared_ptr<const TileSchedule> schedule;
    std::uint64_t runs = 0, runs_for_next = 0;
  };

  Entry count_run(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return {.schedule = nullptr, .runs = 1};
    ++found->second.runs;
    return found->second;
  }

  void keep(Key key, const Entry& entry) {
    std::size_t bytes = sizeof entry + std::span(key).size_bytes();
    if (const TileSchedule* schedule = entry.schedule.get())
      bytes += std::span(schedule->slabs).size_bytes() + std::span(schedule->order).size_bytes() +
               std::span(schedule->predecessors).size_bytes();
    const std::lock_guard lock(mutex_);
    if (bytes_ + bytes > most_bytes) {
      entries_.clear();
      bytes_ = 0;
    }
    bytes_ += bytes;
    entries_[std::move(key)] = entry;
  }

private:
  static constexpr std::size_t most_bytes = 16 * mebibyte;

  os::LeafMutex mutex_;
  std::map<Key, Entry> entries_;
  std::size_t bytes_ = 0; ///< Of all that has been kept since the last were forgotten.
};

/// Nothing if the launch may use any memory.
std::optional<LaunchView> view_of(Launch& launch, const Executable& form, const Device& device) {
  const Signature& signature = signature_of(*launch.image);
  LaunchView view{signature,
                  form.plan,
                  {launch.closure.span(), launch.geometry},
                  device.reduction_pieces(form, launch.geometry),
                  {}};
  Pointees pointees(signature.addresses, launch.closure.span(), launch.geometry, allocations());
  for (const Reach::Pointer& pointer : signature.reach.pointers) {
    const std::optional<AllocationExtent> pointee = pointees.of(pointer.offset);
    if (!pointee) return std::nullopt;
    view.pointees.push_back(pointee->range());
  }
  return view;
}

/// The plan stands for the kernel, its form, its device and the size of its closure.
void append_key(const LaunchView& view, Key& key) {
  const auto& [closure, geometry] = view.values;
  key.push_back(address_of(&view.plan));
  llvm::append_range(key, geometry.global);
  llvm::append_range(key, geometry.local);
  for (const auto& [pointer, pointee] : llvm::zip(view.signature.reach.pointers, view.pointees))
    key.insert(key.end(),
               {Address(view.values.field(pointer.offset, 64)), pointee.begin, pointee.end});
  bool indexes_closure = false;
  for (const Formula& formula : view.signature.addresses.formulas) {
    if (formula.operation == Formula::Operation::field)
      key.push_back(view.values.field(formula.immediate, formula.bits));
    indexes_closure |= formula.operation == Formula::Operation::element;
  }
  for (std::size_t offset = 0; indexes_closure && offset < closure.size(); offset += 8)
    key.push_back(view.values.field(offset, 64));
}

} // namespace

bool may_gain_from_tiles(const Launch& launch, const Device& device) {
  return device.properties().interleaves_launches &&
         (work_of(launch.executable->plan, launch.geometry) >=
              device.target().cache_bytes / cache_bytes_per_work ||
          settings().passes == PassPolicy::eager);
}

Tiling schedule_tiles(std::span<Launch* const> launches, const Device& device) {
  if (launches.size() < 2 || !may_gain_from_tiles(*launches.front(), device)) return {};
  const interleaving::Policy policy{device.properties().compute_units, device.target().cache_bytes,
                                    settings().passes == PassPolicy::eager};

  std::vector<LaunchView> views;
  std::vector<const Executable*> forms;
  Key key;
  for (Launch* launch : launches.first(std::min(launches.size(), most_launches))) {
    const FormSelector* selector = launch->executable->selector.get();
    forms.push_back(selector ? &selector->best() : launch->executable);
    std::optional<LaunchView> view = view_of(*launch, *forms.back(), device);
    if (!view) break;
    append_key(*view, key);
    views.push_back(std::move(*view));
  }

  auto& schedules = os::immortal<Schedules>();
  Schedules::Entry entry = schedules.count_run(key);
  if (entry.runs < entry.runs_for_next) return entry.tiling();
  auto [schedule, runs_for_next] = interleaving::plan(views, policy, entry.runs);
  entry.runs_for_next = runs_for_next;
  if (schedule) {
    forms.resize(schedule->launch_count);
    schedule->forms = std::move(forms);
    entry.schedule = std::make_shared<TileSchedule>(std::move(*schedule));
  }
  schedules.keep(std::move(key), entry);
  return entry.tiling();
}

} // namespace cliffless
