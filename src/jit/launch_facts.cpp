#include "jit/launch_facts.hpp"

#include "devices/common.hpp"
#include "jit/pointees.hpp"
#include "support/error.hpp"

#include <bit>

namespace cliffless {
namespace {

// Facts come in few, coarse classes, so that a new launch seldom leaves its variant's.

constexpr int max_pointer_zero_bits = 6;

std::uint8_t size_class(const ClosureField& field, std::size_t bytes) {
  if (field.is_updated)
    for (const std::uint8_t bits : {11, 14, 15, 18})
      if (bytes <= std::size_t{1} << bits) return bits;
  const int bits = std::bit_width(bytes);
  return bits <= 34 ? std::max(bits, 30) : 64;
}

std::uint64_t volume_class(std::uint64_t items) {
  for (const int bits : {24, 22, 18})
    if (items >> bits != 0) return std::uint64_t{1} << bits;
  return 0;
}

/// Beside the value, holds the classes that are left once the value has been seen to change.
IntegerFact exact_integer(std::uint64_t value, unsigned size = 8) {
  const unsigned width = 8 * size;
  return {.value = value,
          .bits = static_cast<std::uint8_t>(value >> 31 == 0 ? std::min(width, 31U) : width),
          .zero_bits = static_cast<std::uint8_t>(value % 16 == 0  ? 4
                                                 : value % 4 == 0 ? 2
                                                                  : 0)};
}

std::uint64_t read_field(std::span<const std::byte> closure, const ClosureField& field) {
  const bool is_outside = std::size_t{field.offset} + field.size > closure.size();
  if (is_outside && field.is_in_array) return 0;
  if (is_outside)
    throw Error(Error::Kind::invalid, "a kernel reads beyond the " +
                                          std::to_string(closure.size()) + " bytes of its closure");
  const auto read = [&](auto value) -> std::uint64_t {
    std::memcpy(&value, closure.data() + field.offset, sizeof value);
    return value;
  };
  switch (field.size) {
  case 1: return read(std::uint8_t{});
  case 2: return read(std::uint16_t{});
  case 4: return read(std::uint32_t{});
  default: return read(std::uint64_t{});
  }
}

Fit fit_of(const IntegerFact& fact, std::uint64_t value) {
  if (fact.value) return *fact.value == value ? Fit::exact : Fit::none;
  const bool holds =
      std::bit_width(value) <= fact.bits && std::countr_zero(value) >= fact.zero_bits;
  return holds ? Fit::loose : Fit::none;
}

IntegerFact common_fact(const IntegerFact& a, const IntegerFact& b) {
  return {a.value == b.value ? a.value : std::nullopt, std::max(a.bits, b.bits),
          std::min(a.zero_bits, b.zero_bits)};
}

void number_groups_by_first_appearance(std::vector<PointerFact>& pointers) {
  std::vector<std::uint16_t> seen;
  for (PointerFact& pointer : pointers) {
    if (!pointer.group) continue;
    const std::size_t number = std::ranges::find(seen, *pointer.group) - seen.begin();
    if (number == seen.size()) seen.push_back(*pointer.group);
    pointer.group = number;
  }
}

/// Joins the groups of `pointers` that share a group in `other`.
void join_groups(std::vector<PointerFact>& pointers, const std::vector<PointerFact>& other) {
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    const auto alias = std::ranges::find(other, other[i].group, &PointerFact::group);
    const auto from = pointers[i].group;
    const auto into = other[i].group ? pointers[alias - other.begin()].group : std::nullopt;
    for (PointerFact& pointer : pointers)
      if (pointer.group == from) pointer.group = into;
  }
  number_groups_by_first_appearance(pointers);
}

} // namespace

LaunchFacts::LaunchFacts(const Signature& signature, std::span<const std::byte> closure,
                         const Geometry& geometry, const AllocationFinder& allocations)
    : signature_(signature), geometry_(geometry), closure_size_(closure.size()),
      items_(items_of(geometry)), volume_(volume_class(items_)),
      grouped_(!signature.reach.is_unbounded) {
  Pointees pointees(signature.addresses, closure, geometry, allocations);
  is_repeatable_ = pointees.is_repeatable();
  for (const ClosureField& field : signature.fields) {
    const std::uint64_t value = read_field(closure, field);
    if (field.kind == ClosureField::Kind::integer)
      integers_.push_back(value);
    else
      observe_pointer(field, value, pointees.of(field.offset));
  }
  if (pointers_.size() > UINT16_MAX) grouped_ = false;
}

void LaunchFacts::observe_pointer(const ClosureField& field, std::uintptr_t address,
                                  const std::optional<AllocationExtent>& pointee) {
  Pointer pointer = {
      .allocation = 0,
      .first_alias = static_cast<std::uint16_t>(pointers_.size()),
      .zero_bits =
          static_cast<std::uint8_t>(std::min(std::countr_zero(address), max_pointer_zero_bits)),
      .size_bits = size_class(field, 0),
  };
  if (!pointee) {
    pointer.size_bits = 64;
    grouped_ = false;
  } else if (pointee->start != 0) { // Otherwise it leads nowhere, and has a group of its own.
    pointer.allocation = pointee->start;
    pointer.size_bits = size_class(field, std::max(address, pointee->start + pointee->bytes) -
                                              std::min(address, pointee->start));
    pointer.first_alias =
        std::ranges::find(pointers_, pointee->start, &Pointer::allocation) - pointers_.begin();
  }
  pointers_.push_back(pointer);
}

Facts LaunchFacts::universal() const {
  Facts facts;
  facts.integers.resize(integers_.size());
  facts.pointers.resize(pointers_.size());
  if (!has_nd_range(geometry_)) facts.local.fill(exact_integer(0));
  facts.closure_size = closure_size_;
  return facts;
}

Facts LaunchFacts::exact() const {
  Facts facts = universal();
  std::size_t index = 0;
  for (const ClosureField& field : signature_.fields) {
    if (field.kind != ClosureField::Kind::integer) continue;
    facts.integers[index] = exact_integer(integers_[index], field.size);
    ++index;
  }
  std::ranges::transform(pointers_, facts.pointers.begin(), [&](const Pointer& pointer) {
    return PointerFact{pointer.zero_bits, pointer.size_bits,
                       grouped_ ? std::optional(pointer.first_alias) : std::nullopt};
  });
  number_groups_by_first_appearance(facts.pointers);
  for (unsigned axis = 0; axis < 3; ++axis) {
    facts.global[axis] = exact_integer(geometry_.global[axis]);
    if (signature_.uses_groups) facts.local[axis] = exact_integer(geometry_.local[axis]);
  }
  facts.volume = volume_;
  return facts;
}

Fit LaunchFacts::fit(const Facts& facts) const {
  if (facts.volume != volume_) return Fit::none;
  Fit fit = Fit::exact;
  for (unsigned axis = 0; axis < 3; ++axis) {
    fit = std::min(fit, fit_of(facts.global[axis], geometry_.global[axis]));
    if (signature_.uses_groups)
      fit = std::min(fit, fit_of(facts.local[axis], geometry_.local[axis]));
  }
  for (std::size_t i = 0; i < integers_.size() && fit != Fit::none; ++i)
    fit = std::min(fit, fit_of(facts.integers[i], integers_[i]));
  return fit == Fit::none ? fit : std::min(fit, fit_of_pointers(facts));
}

Fit LaunchFacts::fit_of_pointers(const Facts& facts) const {
  Fit fit = Fit::exact;
  std::uint16_t groups = 0;
  for (std::size_t i = 0; i < pointers_.size(); ++i) {
    const Pointer& pointer = pointers_[i];
    const PointerFact& fact = facts.pointers[i];
    if (pointer.zero_bits < fact.zero_bits || pointer.size_bits > fact.size_bits) return Fit::none;
    if (fact.group && (!grouped_ || fact.group != facts.pointers[pointer.first_alias].group))
      return Fit::none;
    const bool lacks_own_group = grouped_ && pointer.first_alias == i && fact.group != groups++;
    if (lacks_own_group || pointer.zero_bits != fact.zero_bits ||
        pointer.size_bits != fact.size_bits)
      fit = Fit::loose;
  }
  return fit;
}

bool LaunchFacts::is_narrow() const {
  const auto& [x, y, z] = geometry_.global;
  return !signature_.uses_groups && items_ > x && (x < 32 || y < 8);
}

std::uint64_t LaunchFacts::fingerprint() const {
  std::uint64_t hash = grouped_;
  const auto add = [&](std::uint64_t value) {
    hash = (std::rotl(hash, 29) ^ value) * 0x9e3779b97f4a7c15;
  };
  for (const std::uint64_t value : integers_) add(value);
  for (const Pointer& pointer : pointers_)
    add((grouped_ ? pointer.first_alias : 0U) << 16 | pointer.zero_bits << 8 | pointer.size_bits);
  for (unsigned axis = 0; axis < 3; ++axis) {
    add(geometry_.global[axis]);
    if (signature_.uses_groups) add(geometry_.local[axis]);
  }
  return hash;
}

Facts generalize(const Facts& latest, const Facts& earlier) {
  Facts facts = latest;
  std::ranges::transform(latest.integers, earlier.integers, facts.integers.begin(), common_fact);
  std::ranges::transform(latest.global, earlier.global, facts.global.begin(), common_fact);
  for (std::size_t i = 0; i < facts.pointers.size(); ++i) {
    PointerFact& pointer = facts.pointers[i];
    pointer.zero_bits = std::min(pointer.zero_bits, earlier.pointers[i].zero_bits);
    pointer.size_bits = std::max(pointer.size_bits, earlier.pointers[i].size_bits);
  }
  join_groups(facts.pointers, earlier.pointers);
  return facts;
}

std::uint64_t strength(const Facts& facts) {
  std::uint64_t total = 0;
  const auto add_integers = [&](std::span<const IntegerFact> integers) {
    for (const IntegerFact& fact : integers)
      total += fact.value ? 128 : 64 - fact.bits + fact.zero_bits;
  };
  add_integers(facts.integers);
  add_integers(facts.global);
  add_integers(facts.local);
  unsigned groups = 0;
  for (const PointerFact& fact : facts.pointers) {
    total += 64 - fact.size_bits + fact.zero_bits;
    if (fact.group) groups = std::max(groups, *fact.group + 1U);
  }
  return total + 128 * groups;
}

} // namespace cliffless
