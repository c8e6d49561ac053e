#include "memory/mpi/staging.hpp"

#include "os/fault_ranges.hpp"
#include "os/mappings.hpp"

#include <cstring>
#include <new>

namespace cliffless::mpi {
namespace {

/// A copy keeps its original's alignment up to this, for the sake of reductions.
constexpr std::size_t alignment = 64;

/// Only a type with absolute addresses spans more, and it would take long to look at all between.
constexpr std::size_t greatest_span = std::size_t{1} << 36;

struct Footprint {
  AddressRange span;
  std::size_t data_bytes;
};

/// Empty for a bad type, which the call itself is going to report.
Footprint footprint_of(const void* buffer, Elements elements, Datatype type) {
  long long size = 0;
  std::ptrdiff_t lower_bound = 0, stride = 0, start = 0, length = 0;
  if (library()->type_size(type, &size) != success || size == 0 ||
      library()->type_get_extent(type, &lower_bound, &stride) != success ||
      library()->type_get_true_extent(type, &start, &length) != success)
    return {};
  // The stride may be negative.
  const auto [low, high] = std::minmax({elements.begin * stride, (elements.end - 1) * stride});
  const Address base = address_of(buffer) + start;
  return {{base + low, base + high + length}, static_cast<std::size_t>(size * elements.count)};
}

enum class Overlap : std::uint8_t { none, part, all };

Overlap overlap_with_fault_ranges(AddressRange span) {
  if (span.size() > greatest_span) return Overlap::part;
  const AddressRange granules = span.rounded_out(os::fault_range_granule);
  bool has_inside = false, has_outside = false;
  for (Address at = granules.begin; at < granules.end; at += os::fault_range_granule)
    (os::in_fault_range(at) ? has_inside : has_outside) = true;
  if (!has_inside) return Overlap::none;
  return has_outside ? Overlap::part : Overlap::all;
}

} // namespace

Elements Elements::blocks(int ranks, const int* counts, const int* offsets) {
  Elements all{INT64_MAX, INT64_MIN, 0};
  for (int rank = 0; counts && offsets && rank < ranks; ++rank) {
    if (counts[rank] <= 0) continue;
    all.begin = std::min<std::int64_t>(all.begin, offsets[rank]);
    all.end = std::max(all.end, std::int64_t{offsets[rank]} + counts[rank]);
    all.count += counts[rank];
  }
  return all;
}

void Staging::ignores(void*& buffer) {
  // MPI refuses a null buffer even where it has no use for it.
  static std::byte nothing;
  if (os::in_fault_range(buffer)) buffer = &nothing;
}

void Staging::add(void*& buffer, Elements elements, Datatype type, bool is_written) {
  if (address_of(buffer) == in_place || elements.count <= 0) return;
  const auto [span, data_bytes] = footprint_of(buffer, elements, type);
  if (span.empty()) return;
  const Overlap overlap = overlap_with_fault_ranges(span);
  if (overlap == Overlap::none && !os::in_fault_range(buffer)) return;
  // To copy a whole array for the sake of one column would be slower than the fallback.
  if (overlap != Overlap::all || span.size() > 4 * data_bytes + 64 * kibibyte)
    return fall_back("the program gives MPI data that is scattered thinly");

  Copy copy{span, nullptr, nullptr, nullptr, data_bytes < span.size()};
  copy.storage.reset(new (std::nothrow) std::byte[alignment + (is_written ? 2 : 1) * span.size()]);
  if (!copy.storage) return fall_back("there is no room for a copy of an MPI message");
  copy.current = copy.storage.get() + (span.begin - address_of(copy.storage.get())) % alignment;
  // A message may be shorter than its buffer, the rest of which must stay as it is.
  std::memcpy(copy.current, span.data(), span.size());
  if (is_written) {
    copy.initial = copy.current + span.size();
    std::memcpy(copy.initial, copy.current, span.size());
  }
  buffer = pointer_to(address_of(copy.current) + (address_of(buffer) - span.begin));
  copies_.push_back(std::move(copy));
}

void Staging::write_back(const Copy& copy) {
  std::byte* original = copy.original.data();
  const std::size_t page_bytes = os::page_bytes();
  for (std::size_t begin = 0; begin < copy.original.size(); begin += page_bytes) {
    const std::size_t end = std::min(begin + page_bytes, copy.original.size());
    if (std::memcmp(copy.current + begin, copy.initial + begin, end - begin) == 0) continue;
    if (!copy.has_gaps) {
      std::memcpy(original + begin, copy.current + begin, end - begin);
      continue;
    }
    // The gaps belong to others, who may have written to them since.
    for (std::size_t i = begin; i < end; ++i)
      if (copy.current[i] != copy.initial[i]) original[i] = copy.current[i];
  }
}

void Staging::finish() {
  for (const Copy& copy : copies_)
    if (copy.initial) write_back(copy);
  copies_.clear();
}

} // namespace cliffless::mpi
