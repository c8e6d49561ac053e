// What a checked kernel calls to find a pointer's bounds, and when an access is outside them.
#include "compiler/interface/check_faults.hpp"

using namespace cliffless::check;
using std::uint64_t;

namespace {

/// One past the end counts.
const Region* allocation_at(const Context& context, uint64_t address) {
  uint64_t low = 0;
  for (uint64_t high = context.allocation_count; low < high;) {
    const uint64_t middle = (low + high) / 2;
    if (context.allocations[middle].start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  if (low == 0) return nullptr;
  const Region& before = context.allocations[low - 1];
  return address - before.start <= before.bytes ? &before : nullptr;
}

/// Of those that overlap or touch there, the one that reaches furthest.
Bounds other_at(const Context& context, uint64_t first, uint64_t end, uint64_t address) {
  Bounds best{address, 0};
  for (uint64_t i = first; i < end; ++i) {
    const Bounds other = context.others[i];
    if (other.hold(address, 0) && other.start + other.bytes >= best.start + best.bytes)
      best = other;
  }
  return best;
}

/// Programs keep pointers that are some way off their array, to index it by global numbers, say.
/// One that is exactly at the start of an allocation is taken for that one's.
bool may_be_shifted(const Context& context, Bounds bounds, Tag tag) {
  if (origin_of(tag) < Origin::captured) return false;
  if (bounds.bytes != 0) return tag & interior_bit;
  const Region* freed = allocation_at(context, bounds.start);
  return !freed || freed->start != bounds.start;
}

/// Null if there is nothing to record.
Fault* record(Context& context, uint64_t site, uint64_t item) {
  SiteCounters& counters = context.counters[site];
  __atomic_fetch_add(&counters.faults, 1, __ATOMIC_RELAXED);
  if (__atomic_fetch_max(&counters.lowest_item_inverted, ~item, __ATOMIC_RELAXED) >= ~item)
    return nullptr;
  const uint64_t place = __atomic_fetch_add(&context.logged, 1, __ATOMIC_RELAXED);
  if (place >= log_capacity) return nullptr;
  context.log[place].site = site;
  context.log[place].item = item;
  return &context.log[place];
}

} // namespace

extern "C" {

Bounds cliffless_check_find(const Context* context, uint64_t pointer, Tag tag) {
  const Origin origin = origin_of(tag);
  if (origin != Origin::accessor)
    if (const Region* found = allocation_at(*context, pointer);
        found && found->freed_at > context->submitted_at)
      return {found->start, found->bytes};
  return other_at(*context, origin == Origin::accessor ? context->foreign_count : 0,
                  origin == Origin::captured ? context->foreign_count : context->other_count,
                  pointer);
}

/// Returns whether the access is a fault.
bool cliffless_check_access(Context* context, uint64_t site, uint64_t item, uint64_t address,
                            uint64_t size, uint64_t start, uint64_t bytes, Tag tag) {
  if (size == 0) return false;
  if (may_be_shifted(*context, {start, bytes}, tag) &&
      cliffless_check_find(context, address, tag).hold(address, size))
    return false;
  if (Fault* fault = record(*context, site, item))
    fault->access = {address, size, {start, bytes}, tag};
  return true;
}

void cliffless_check_subscript(Context* context, uint64_t site, uint64_t item, uint64_t i,
                               uint64_t j, uint64_t k, uint64_t range_i, uint64_t range_j,
                               uint64_t range_k, uint64_t rank) {
  if (Fault* fault = record(*context, site, item))
    fault->subscript = {{i, j, k}, {range_i, range_j, range_k}, rank};
}

void cliffless_check_meeting(Context* context, uint64_t site, uint64_t item, uint64_t arrived,
                             uint64_t expected) {
  if (Fault* fault = record(*context, site, item)) fault->arrivals = {arrived, expected};
}
}
