// Plays a thread's stretch of a schedule against a first-in, first-out cache of large blocks, and
// then the same slabs launch by launch. A short stretch pays for its borders.
#include "memory/interleaving/cache_model.hpp"

#include <llvm/ADT/DenseMap.h>

#include <bit>

namespace cliffless::interleaving {
namespace {

using SlabIndex = TileSchedule::SlabIndex;

/// For each launch. Of a longer stretch, only the end is played.
constexpr std::size_t most_slabs_played = 128;
constexpr std::uint64_t blocks_in_slab = 16;

class Cache {
public:
  Cache(std::uint64_t capacity, std::uint64_t block_bytes)
      : capacity_(capacity), block_bits_(std::bit_width(block_bytes / 2)) {}

  void play(const Uses& uses) {
    for (const AddressRange range : uses.cached) load(range);
    // What is written goes back to memory in any order of the slabs.
    for (const AddressRange range : uses.written) stored_ += std::min(range.size(), capacity_);
  }
  void clear() { loaded_at_.clear(); }
  std::uint64_t traffic() const { return loaded_ + stored_; }

private:
  void load(AddressRange range) {
    // Such a range is only a bound on scattered accesses, which may evict anything.
    if (range.size() > capacity_) {
      loaded_ += capacity_;
      return;
    }
    for (Address block = range.begin >> block_bits_; block << block_bits_ < range.end; ++block) {
      const auto [entry, is_new] = loaded_at_.try_emplace(block);
      if (!is_new && loaded_ - entry->second < capacity_) continue;
      entry->second = loaded_;
      loaded_ += std::uint64_t{1} << block_bits_;
    }
  }

  const std::uint64_t capacity_;
  const unsigned block_bits_;
  std::uint64_t loaded_ = 0, stored_ = 0;
  llvm::DenseMap<Address, std::uint64_t> loaded_at_;
};

/// The slabs that a thread runs for some pieces, in its order.
std::vector<SlabIndex> slabs_run_for(std::span<const SlabIndex> pieces,
                                     const TileSchedule& schedule) {
  std::vector<SlabIndex> run;
  std::vector<bool> is_done(schedule.slabs.size());
  const auto start = [&](const auto& self, SlabIndex slab) -> void {
    if (is_done[slab]) return;
    for (const SlabIndex predecessor : schedule.predecessors_of(slab)) self(self, predecessor);
    is_done[slab] = true;
    run.push_back(slab);
  };
  for (const SlabIndex slab : pieces) start(start, slab);
  return run;
}

} // namespace

Traffic estimate_traffic(const TileSchedule& schedule, std::span<const Slab> slabs,
                         unsigned threads, std::uint64_t cache_bytes) {
  const std::size_t total = schedule.order.size();
  const std::size_t length = divide_up(total, threads);
  std::vector<SlabIndex> run =
      slabs_run_for(std::span(schedule.order).subspan((total - length) / 2, length), schedule);
  run.erase(run.begin(),
            run.end() - std::min(run.size(), most_slabs_played * schedule.launch_count));

  std::uint64_t bytes = 0;
  for (const SlabIndex slab : run) bytes += std::min(size_of(slabs[slab].uses.cached), cache_bytes);
  const std::uint64_t block_bytes = std::max(bytes / run.size() / blocks_in_slab, 64UL);

  Cache interleaved(cache_bytes, block_bytes), sequential(cache_bytes, block_bytes);
  for (const SlabIndex slab : run) interleaved.play(slabs[slab].uses);
  std::ranges::sort(run);
  for (std::uint32_t launch = 0; const SlabIndex slab : run) {
    if (std::exchange(launch, schedule.slabs[slab].launch) != schedule.slabs[slab].launch)
      sequential.clear();
    sequential.play(slabs[slab].uses);
  }
  return {sequential.traffic(), interleaved.traffic()};
}

} // namespace cliffless::interleaving
