#include "jit/formulas.hpp"

#include "no_memory.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace cliffless::test {
namespace {

TEST(Formulas, BoundsHoldTheValueOfEveryWorkItem) {
  using enum Formula::Operation;
  constexpr std::array operations{add,     sub,  mul,     udiv,   sdiv,    urem,
                                  srem,    shl,  lshr,    ashr,   bit_and, bit_or,
                                  bit_xor, zext, compare, select, limit,   limit_low};
  for (unsigned seed = 0; seed < 20000; ++seed) {
    std::mt19937_64 random(seed);
    const std::uint8_t bits = std::array{8, 32, 64}[random() % 3];
    // Operands are `id * scale + offset`, and lie about where something wraps around.
    const auto number = [&] {
      const std::uint64_t edge = std::uint64_t{random() % 3 != 0}
                                 << (bits - 1 - random() % 3 * random() % bits);
      return Formula{
          constant, 64, {}, std::int64_t((random() % 2 ? edge : -edge) + random() % 9 - 4)};
    };
    const auto scale = [&] { return random() % 4 ? Formula{constant, 64, {}, 1} : number(); };
    const Formula::Operation operation = operations[random() % operations.size()];
    const bool is_relation = operation == compare || operation == limit;
    const std::int64_t relation = 1 + random() % 6 + random() % 2 * as_unsigned;
    const std::array<Formula, 14> formulas{
        {{global_id, 64, {}, 0},
         scale(),
         number(),
         {mul, 64, {0, 1}},
         {add, 64, {3, 2}},
         {resize, std::uint8_t(operation == limit_low ? 64 : bits), {4}},
         {global_id, 64, {}, 1},
         scale(),
         number(),
         {mul, 64, {6, 7}},
         {add, 64, {9, 8}},
         {resize, bits, {10}},
         {compare, 1, {5, 11}, relation},
         {operation,
          std::uint8_t(operation == compare                          ? 1
                       : operation == zext || operation == limit_low ? 64
                                                                     : bits),
          {5, 11, 5},
          is_relation ? relation : 0}}};

    const Geometry range{.global = {1 + random() % 5, 1 + random() % 4, 1}};
    std::array<Interval, formulas.size()> bounds{};
    evaluate_bounds(formulas, {{}, range}, bounds);
    for (std::uint64_t item = 0; item < range.global[0] * range.global[1]; ++item) {
      const Geometry around{.global = {item % range.global[0] * 2, item / range.global[0] * 2, 1}};
      std::array<std::int64_t, formulas.size()> values{};
      evaluate_samples(formulas, {{}, around}, NoMemory(), values);
      const std::int64_t a = values[5], b = values[11], result = values.back();
      const bool never_happens = (operation >= udiv && operation <= srem && b == 0) ||
                                 (operation >= shl && operation <= ashr && (b < 0 || b >= bits)) ||
                                 (operation == limit && !values[12]) ||
                                 (operation == limit_low && result != a);
      ASSERT_TRUE(never_happens ||
                  (bounds.back().least <= result && result <= bounds.back().greatest))
          << "operation " << int(operation) << " of " << +bits << " bits on " << a << " and " << b;
    }
  }
}

TEST(Formulas, WhatCountsAsOverwrittenIsStoredByteForByte) {
  using enum Formula::Operation;
  constexpr std::array operations{add, sub, mul, shl, ashr, lshr, bit_and, bit_or};
  constexpr std::int64_t start = 1 << 20;
  int proofs = 0;
  for (unsigned seed = 0; seed < 30000; ++seed) {
    std::mt19937 random(seed);
    const auto number = [&] {
      return Formula{constant, 64, {}, std::array{-4, -1, 0, 1, 1, 2, 3, 4, 7, 63}[random() % 10]};
    };
    // start + extended(narrowed((x * a + y * b) op c))
    std::array<Formula, 13> formulas{{{global_id, 64, {}, 0},
                                      {global_id, 64, {}, 1},
                                      number(),
                                      number(),
                                      number(),
                                      {mul, 64, {0, 2}},
                                      {mul, 64, {3, 1}},
                                      {add, 64, {5, 6}},
                                      {operations[random() % operations.size()], 64, {7, 4}},
                                      {resize, std::uint8_t(random() % 2 ? 4 : 32), {8}},
                                      {random() % 2 ? zext : resize, 64, {9}},
                                      {constant, 64, {}, start},
                                      {add, 64, {11, 10}}}};
    const Addresses::Access access{
        .least = 1, .address = 12, .stored_bytes = 1 + unsigned(random() % 4)};
    const Geometry range{.global = {1 + random() % 5, 1 + random() % 4, 1}};
    const AddressRange claimed = overwritten_by(access, formulas, {{}, range});
    if (claimed.empty()) continue;
    ++proofs;

    std::set<Address> stored;
    for (std::uint64_t item = 0; item < range.global[0] * range.global[1]; ++item) {
      formulas[0] = {constant, 64, {}, std::int64_t(item % range.global[0])};
      formulas[1] = {constant, 64, {}, std::int64_t(item / range.global[0])};
      std::array<std::int64_t, formulas.size()> values{};
      evaluate_samples(formulas, {{}, range}, NoMemory(), values);
      for (unsigned byte = 0; byte < access.stored_bytes; ++byte)
        stored.insert(values.back() + access.least + byte);
    }
    ASSERT_EQ(claimed, (AddressRange{*stored.begin(), *stored.rbegin() + 1})) << "seed " << seed;
    ASSERT_EQ(claimed.size(), stored.size()) << "seed " << seed;
  }
  EXPECT_GT(proofs, 3000);
}

} // namespace
} // namespace cliffless::test
