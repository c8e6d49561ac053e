// Runs consecutive launches tile by tile, so that each finds in the cache what the one before used.
//
//   H over all planes;  E over all planes     =>     H(0) H(1) E(0) H(2) E(1) H(3) E(2) ...
//
// Each launch keeps its own code, and is cut into slabs: runs of its tiles. The result is that of
// running the launches one after another:
//
// 1. The slabs of one launch may run in any order, as its tiles may. Its kernel has no atomics,
//    output or other effects, so all that a slab does is to access memory.
// 2. Every access goes through a pointer of the closure. Its bytes are bounded for the boxes of ids
//    that hold a slab's work-items, whatever memory holds. Compiled code may read more than its
//    work-items do, but uses none of that, and writes nothing more.
// 3. A slab waits for each slab of an earlier launch with which it shares a byte that either may
//    write. So each pair of conflicting accesses keeps its order, and each load gets the same
//    value.
// 4. A launch with reductions is cut between its own pieces, each of which has a state of its own.
//    So the same terms are combined in the same order. The variables are written after all slabs,
//    in the order of the launches, so a launch whose work-items may use an earlier one's variables
//    ends the sequence. So does one that may change what a combiner reads, or the reverse.
//
// A kernel is not interleaved with its own repeat, so that a timing loop keeps its meaning.
#include "memory/interleaving/planner.hpp"

#include "devices/common.hpp"
#include "memory/interleaving/cache_model.hpp"
#include "memory/interleaving/dependences.hpp"

#include <cmath>
#include <random>

namespace cliffless::interleaving {
namespace {

/// Of all the launches together. A few of these should fit in a core's own cache.
constexpr std::uint64_t slab_bytes = 256 * kibibyte;
constexpr std::uint64_t least_slabs_per_thread = 8, most_slabs = 1 << 15, eager_slabs = 13;
/// The share of their traffic with memory that launches must save.
constexpr double least_saving = 0.1;
/// Launches that compute more, as work_of() counts it, do not wait for memory.
constexpr double most_work_per_byte = 16;

/// A plan takes this share of the time of the runs so far. Each has some times the slabs of the
/// last.
constexpr double planning_share = 0.03;
constexpr std::uint64_t refinement = 4;
/// What memory delivers to a thread, and to how many at once.
constexpr double bytes_per_ns = 25;
constexpr unsigned most_streaming_threads = 8;

/// Half of its share, as it keeps other data too. A processor with several such caches tells of
/// one.
std::uint64_t cache_of_one_thread(const Policy& policy) {
  return std::max(policy.cache_bytes / policy.threads / 2, std::min(policy.cache_bytes, mebibyte));
}

bool overlaps(const Ranges& ranges, AddressRange bytes) {
  return std::ranges::any_of(ranges, [&](AddressRange range) { return range.overlaps(bytes); });
}

bool must_follow_reductions(const Slicer& later, const Slicer& earlier) {
  const auto is_used_later = [&](const MemoryUse& use) {
    return overlaps(later.whole.written, use.bytes) ||
           (use.writes && overlaps(later.whole.read, use.bytes));
  };
  const auto is_changed_earlier = [&](const MemoryUse& use) {
    const auto conflicts = [&](const MemoryUse& other) { return other.conflicts_with(use); };
    return !use.writes && (overlaps(earlier.whole.written, use.bytes) ||
                           std::ranges::any_of(earlier.of_reductions, conflicts));
  };
  return std::ranges::any_of(earlier.of_reductions, is_used_later) ||
         std::ranges::any_of(later.of_reductions, is_changed_earlier);
}

bool is_repeat(const LaunchView& later, const LaunchView& earlier) {
  return &later.signature == &earlier.signature &&
         std::ranges::all_of(later.signature.reach.pointers, [&](const Reach::Pointer& pointer) {
           return later.values.field(pointer.offset, 64) ==
                  earlier.values.field(pointer.offset, 64);
         });
}

/// The launches, from the first on, that may be interleaved.
std::vector<Slicer> admissible(std::span<const LaunchView> launches) {
  std::vector<Slicer> slicers;
  for (const LaunchView& launch : launches) {
    std::optional<Slicer> next = Slicer::of(launch);
    if (!next) break;
    for (std::size_t i = 0; i < slicers.size(); ++i)
      if (is_repeat(launch, launches[i]) || must_follow_reductions(*next, slicers[i]))
        return slicers;
    slicers.push_back(std::move(*next));
  }
  return slicers;
}

/// Drops the launches at the end that share little with earlier ones. Returns the bytes of the
/// rest.
std::uint64_t keep_those_that_share(std::vector<Slicer>& slicers) {
  Ranges all;
  std::size_t kept = 0;
  std::uint64_t kept_bytes = 0;
  for (std::size_t i = 0; i < slicers.size(); ++i) {
    const Ranges& own = slicers[i].whole.cached;
    const std::uint64_t apart = size_of(all) + size_of(own);
    all.append(own);
    coalesce(all);
    if (double(apart - size_of(all)) <= least_saving * double(size_of(own))) continue;
    kept = i + 1;
    kept_bytes = size_of(all);
  }
  while (slicers.size() > kept) slicers.pop_back();
  return kept_bytes;
}

std::optional<TileSchedule> plan_eagerly(std::span<const Slicer> slicers) {
  ScheduleBuilder builder;
  for (const Slicer& slicer : slicers)
    if (!builder.append(slicer.cut(eager_slabs))) break;
  TileSchedule schedule = builder.schedule();
  if (schedule.launch_count < 2) return std::nullopt;
  // In the usual order, most slabs would follow their predecessors even if they did not wait.
  std::ranges::shuffle(schedule.order, std::minstd_rand(schedule.predecessors.size()));
  return schedule;
}

/// Cuts each launch into so many slabs.
std::optional<TileSchedule> best_schedule(std::span<const Slicer> slicers, std::uint32_t count,
                                          const Policy& policy) {
  ScheduleBuilder builder;
  std::optional<TileSchedule> best;
  double needed = least_saving;
  for (const Slicer& slicer : slicers) {
    if (!builder.append(slicer.cut(count))) break;
    if (builder.schedule().launch_count == 1) continue;
    const double saving = estimate_traffic(builder.schedule(), builder.slabs(), policy.threads,
                                           cache_of_one_thread(policy))
                              .saving();
    // A launch that saves nothing itself may yet lead to one that does.
    if (saving < needed) continue;
    best = builder.schedule();
    needed = std::max(least_saving, saving * (1 - least_saving));
  }
  return best;
}

} // namespace

Plan plan(std::span<const LaunchView> launches, const Policy& policy, std::uint64_t runs) {
  std::vector<Slicer> slicers = admissible(launches);
  if (policy.is_eager) return {plan_eagerly(slicers)};
  const std::uint64_t distinct_bytes = keep_those_that_share(slicers);
  double bytes = 0, work = 0, planning_ns = 0;
  for (std::size_t i = 0; i < slicers.size(); ++i) {
    bytes += double(size_of(slicers[i].whole.read) + size_of(slicers[i].whole.written));
    work += double(work_of(launches[i].plan, launches[i].values.geometry));
    planning_ns += slicers[i].planning_ns();
  }
  if (distinct_bytes <= policy.cache_bytes || work > most_work_per_byte * bytes) return {};

  // These all count the slabs of one launch.
  const std::uint64_t least = least_slabs_per_thread * policy.threads;
  const std::uint64_t wanted =
      std::max(std::min(distinct_bytes / slab_bytes, most_slabs / slicers.size()), least);
  const double run_ns = bytes / bytes_per_ns / std::min(policy.threads, most_streaming_threads);
  const double paid_by_run = planning_share * run_ns / planning_ns;
  const auto runs_for = [&](std::uint64_t count) {
    return std::uint64_t(std::ceil(double(std::min(count, wanted)) / paid_by_run));
  };
  if (runs < runs_for(least)) return {.runs_for_next = runs_for(least)};
  if (runs >= runs_for(wanted)) return {best_schedule(slicers, wanted, policy)};
  const auto count = std::uint64_t(paid_by_run * double(runs));
  return {best_schedule(slicers, count, policy), runs_for(refinement * count)};
}

} // namespace cliffless::interleaving
