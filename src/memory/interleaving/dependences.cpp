#include "memory/interleaving/dependences.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

namespace cliffless::interleaving {
namespace {

using SlabIndex = TileSchedule::SlabIndex;

/// For each slab, those of earlier launches included. It bounds the time that a schedule takes.
constexpr std::size_t most_overlaps = 128;

constexpr auto first_byte = [](const auto& use) { return use.bytes.begin; };

/// Calls `visit` with each overlapping pair from two sorted lists, until that returns false.
bool all_overlaps(const auto& as, const auto& bs, const auto& visit) {
  for (auto a = as.begin(), b = bs.begin(); a != as.end() && b != bs.end();) {
    if (a->bytes.begin <= b->bytes.begin) {
      for (auto next = b; next != bs.end() && next->bytes.begin < a->bytes.end; ++next)
        if (!visit(*a, *next)) return false;
      ++a;
    } else {
      for (auto next = a; next != as.end() && next->bytes.begin < b->bytes.end; ++next)
        if (!visit(*next, *b)) return false;
      ++b;
    }
  }
  return true;
}

/// Both are sorted by `key`. Of equal elements, those of `all` stay first.
template <typename T> void merge_into(std::vector<T>& all, const auto& more, auto key) {
  std::vector<T> merged(all.size() + more.size());
  std::ranges::merge(all, more, merged.begin(), {}, key, key);
  all = std::move(merged);
}

} // namespace

bool ScheduleBuilder::append(std::vector<Slab> slabs) {
  const SlabIndex first = slabs_.size(), end = first + slabs.size();
  UseList reads, writes;
  for (SlabIndex index = first; const Slab& slab : slabs) {
    for (const AddressRange bytes : slab.uses.read) reads.push_back({bytes, index});
    for (const AddressRange bytes : slab.uses.written) writes.push_back({bytes, index});
    ++index;
  }
  for (UseList* list : {&reads, &writes}) std::ranges::sort(*list, {}, first_byte);

  std::vector<llvm::SmallVector<SlabIndex>> predecessors(slabs.size());
  std::size_t overlaps = 0;
  const auto add_conflict = [&](const Use& earlier, const Use& later) {
    predecessors[later.slab - first].push_back(earlier.slab);
    return ++overlaps < most_overlaps * end;
  };
  if (!all_overlaps(writes_, reads, add_conflict) || !all_overlaps(reads_, writes, add_conflict) ||
      !all_overlaps(writes_, writes, add_conflict))
    return false;

  for (auto [slab, own] : llvm::zip(slabs, predecessors)) {
    std::ranges::sort(own);
    own.erase(llvm::unique(own), own.end());
    schedule_.slabs.push_back({.first = slab.first,
                               .end = slab.end,
                               .launch = std::uint32_t(schedule_.launch_count),
                               .first_predecessor = std::uint32_t(schedule_.predecessors.size()),
                               .predecessor_count = std::uint32_t(own.size())});
    llvm::append_range(schedule_.predecessors, own);
    progress_.push_back(double(slab.first) / double(slabs.back().end));
  }
  ++schedule_.launch_count;
  merge_into(schedule_.order, llvm::to_vector(llvm::seq(first, end)),
             [&](SlabIndex slab) { return progress_[slab]; });
  merge_into(reads_, reads, first_byte);
  merge_into(writes_, writes, first_byte);
  std::ranges::move(slabs, std::back_inserter(slabs_));
  return true;
}

} // namespace cliffless::interleaving
