#include "jit/dependence.hpp"

#include "no_memory.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace cliffless::test {
namespace {

using Ids = std::array<std::int64_t, 2>;

/// `if (x < end) access(start + scale * T(x * a + y * b + c + (3 * x & jitter)))`, where x may be
/// made of the group's and the local id, and T may be narrow enough to wrap around. In a flat
/// launch, x and y may be the remainder and the quotient of the only id.
struct RandomKernel {
  RandomKernel(std::mt19937& random, bool is_flat)
      : a(std::array{1, 1, 1, 1, 2, -1, 0}[random() % 7]),
        b(std::array{6, 6, 6, 4, 12, 1, 0}[random() % 7]), c(random() % 4 == 0),
        end(2 + random() % 8), bits(random() % 8 ? 32 : 5), bytes(random() % 8 ? 4 : 6),
        group(1 + random() % 3), group_step(random() % 8 ? group : 2) {
    geometry = {.global = {std::uint64_t(group) * (1 + random() % 4), 1 + random() % 3, 1},
                .local = {std::uint64_t(group), 1, 1}};
    if (random() % 4 == 0) jitter = 1;
    if (is_flat) {
      geometry.global[0] *= std::exchange(geometry.global[1], 1);
      row_length = std::array{6, 6, 4, 0}[random() % 4];
    }
    using enum Formula::Operation;
    std::vector<Formula>& formulas = signature.addresses.formulas;
    const auto make = [&](Formula formula) {
      formulas.push_back(formula);
      return Formula::Index(formulas.size() - 1);
    };
    const auto number = [&](std::int64_t value) { return make({constant, 64, {}, value}); };
    const auto times = [&](Formula::Index value, std::int64_t factor) {
      return make({mul, 64, {value, number(factor)}});
    };
    const auto plus = [&](Formula::Index x, Formula::Index y) { return make({add, 64, {x, y}}); };
    const Formula::Index id = plus(times(make({group_id}), group_step), make({local_id}));
    const Formula::Index own = row_length ? make({urem, 64, {id, number(row_length)}}) : id;
    const Formula::Index x = make({limit, 64, {own, number(end)}, is_less});
    const Formula::Index y =
        row_length ? make({udiv, 64, {id, number(row_length)}}) : make({global_id, 64, {}, 1});
    const Formula::Index irregular = make({bit_and, 64, {times(x, 3), number(jitter)}});
    const Formula::Index index = plus(plus(times(x, a), times(y, b)), plus(number(c), irregular));
    const Formula::Index address = plus(make({field}), times(make({resize, bits, {index}}), 4));
    signature.addresses.accesses = {
        {.address = address, .condition = number(-1), .writes = true, .most_bytes = bytes}};
    signature.reach.pointers = {{.written = true}};
  }

  ItemAccesses accesses() const {
    return item_accesses(signature, std::as_bytes(std::span(&start, 1)), geometry, NoMemory());
  }

  std::multimap<Address, Ids> touches() const {
    std::multimap<Address, Ids> all;
    for (std::int64_t outer = 0; outer < std::int64_t(geometry.global[1]); ++outer)
      for (std::int64_t inner = 0; inner < std::int64_t(geometry.global[0]); ++inner) {
        const std::int64_t id = inner / group * group_step + inner % group;
        const auto [x, y] = row_length ? Ids{id % row_length, id / row_length} : Ids{id, outer};
        const std::int64_t index = sign_extend(x * a + y * b + c + (3 * x & jitter), bits);
        for (unsigned byte = 0; x < end && byte < bytes; ++byte)
          all.emplace(start + 4 * index + byte, Ids{inner, outer});
      }
    return all;
  }

  static constexpr Address start = 1 << 20;
  std::int64_t a, b, c, end;
  std::uint8_t bits;
  std::uint32_t bytes;
  std::int64_t group, group_step, jitter = 0, row_length = 0;
  Geometry geometry;
  Signature signature;
};

TEST(Dependence, WhatCountsAsWithinWorkItemsIsSoByteForByte) {
  int proofs = 0, with_rows = 0, with_jitter = 0;
  for (unsigned seed = 0; seed < 20000; ++seed) {
    std::mt19937 random(seed);
    const RandomKernel earlier(random, seed % 2), later(random, seed % 2);
    if (dependence_between(earlier.accesses(), later.accesses()) != Dependence::within_items)
      continue;
    ++proofs;
    with_rows += later.row_length != 0;
    with_jitter += later.jitter != 0;
    const std::multimap<Address, Ids> before = earlier.touches();
    for (const auto& [byte, ids] : later.touches())
      for (auto [other, last] = before.equal_range(byte); other != last; ++other)
        ASSERT_EQ(other->second, ids) << "seed " << seed;
  }
  EXPECT_GT(proofs, 1000);
  EXPECT_GT(with_rows, 100);
  EXPECT_GT(with_jitter, 10);
}

TEST(Dependence, AColumnOfAGridCountsForItsCacheLinesAlone) {
  const auto with_step = [](std::int64_t step) {
    const AccessPattern pattern{4096, 8, {step}, {{{0, 99}, {0, 0}, {0, 0}}}};
    return ItemAccesses{{{4096, Address(4096 + 99 * step + 8)}, /*writes=*/true, pattern}};
  };
  const ItemAccesses row = with_step(8), column = with_step(8000);
  EXPECT_EQ(reused_bytes(row, row), 100 * 8);
  EXPECT_EQ(reused_bytes(column, column), 100 * 64);
  EXPECT_EQ(touched_bytes(column), 100 * 64);
}

} // namespace
} // namespace cliffless::test
