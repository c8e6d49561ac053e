#include "memory/allocations.hpp"

#include <gtest/gtest.h>

namespace cliffless {
namespace {

using Extent = std::pair<const void*, std::size_t>;

Extent extent_of(const void* address) {
  const AllocationExtent found = allocations().find(address).value_or(AllocationExtent{});
  return {reinterpret_cast<const void*>(found.start), found.bytes};
}

char* allocate(std::size_t bytes) {
  return static_cast<char*>(allocations().allocate(*available_devices().devices.back(), bytes, 1,
                                                   MemoryKind::device, {}));
}

TEST(Allocations, AreFoundFromInsideAndFromOnePastTheEndUntilExtracted) {
  char* memory = allocate(100);
  EXPECT_EQ(extent_of(memory + 50), Extent(memory, 100));
  EXPECT_EQ(extent_of(memory + 100), Extent(memory, 100));
  EXPECT_FALSE(allocations().extract(memory + 50));

  const Allocation allocation = allocations().extract(memory).value();
  EXPECT_EQ(extent_of(memory + 50), Extent());
  allocations().free(allocation);
}

TEST(Allocations, OverlappingBorrowedRangesAreOneAllocationWhileTheyLast) {
  const char memory[100] = {};
  {
    const BorrowedRange front(AddressRange::of(memory, 40)),
        back(AddressRange::of(memory + 60, 40));
    EXPECT_EQ(extent_of(memory + 70), Extent(memory + 60, 40));
    {
      const BorrowedRange middle(AddressRange::of(memory + 30, 40));
      EXPECT_EQ(extent_of(memory + 70), Extent(memory, 100));
    }
    EXPECT_EQ(extent_of(memory + 10), Extent(memory, 40));
    EXPECT_EQ(extent_of(memory + 50), Extent());
  }
  EXPECT_EQ(extent_of(memory + 70), Extent());
}

TEST(Allocations, ALongChainOfBorrowedRangesCoversThoseThatLastAndThenFallsApart) {
  constexpr int count = 200;
  const char memory[count + 1] = {};
  std::optional<BorrowedRange> ranges[count];
  for (int i = 0; i < count; ++i) ranges[i].emplace(AddressRange::of(memory + i, 2));
  for (int i = 1; i < count - 1; ++i) {
    ranges[i].reset();
    EXPECT_NE(extent_of(memory + 1), Extent());
    EXPECT_EQ(extent_of(memory + i + 1), extent_of(memory + count));
  }
  EXPECT_EQ(extent_of(memory), Extent(memory, 2));
  EXPECT_EQ(extent_of(memory + count), Extent(memory + count - 1, 2));
  ranges[0].reset();
  ranges[count - 1].reset();
  EXPECT_EQ(extent_of(memory), Extent());
}

TEST(Allocations, AdjacentBorrowedRangesStayDistinct) {
  const char memory[100] = {};
  const BorrowedRange front(AddressRange::of(memory, 40)), back(AddressRange::of(memory + 40, 40));
  EXPECT_EQ(extent_of(memory + 39), Extent(memory, 40));
  EXPECT_EQ(extent_of(memory + 40), Extent(memory + 40, 40));
  EXPECT_EQ(extent_of(memory + 80), Extent());
}

TEST(Allocations, ABorrowedRangeInsideAnAllocationIsPartOfIt) {
  char* memory = allocate(100);
  const BorrowedRange inside(AddressRange::of(memory + 10, 20));
  EXPECT_EQ(extent_of(memory + 15), Extent(memory, 100));
  allocations().free(memory);
}

} // namespace
} // namespace cliffless
