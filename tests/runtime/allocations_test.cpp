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

TEST(Allocations, AreFoundFromInsideAndFromOnePastTheEndUntilForgotten) {
  char* memory = allocate(100);
  EXPECT_EQ(extent_of(memory + 50), Extent(memory, 100));
  EXPECT_EQ(extent_of(memory + 100), Extent(memory, 100));
  EXPECT_FALSE(allocations().forget(memory + 50));

  const Allocation allocation = allocations().forget(memory).value();
  EXPECT_EQ(extent_of(memory + 50), Extent());
  AllocationTable::free(allocation);
}

TEST(Allocations, OverlappingLoansAreOneAllocationWhileTheyLast) {
  const char memory[100] = {};
  allocations().begin_loan(memory, 40);
  allocations().begin_loan(memory + 60, 40);
  EXPECT_EQ(extent_of(memory + 70), Extent(memory + 60, 40));

  allocations().begin_loan(memory + 30, 40);
  EXPECT_EQ(extent_of(memory + 70), Extent(memory, 100));

  allocations().end_loan(memory + 30, 40);
  EXPECT_EQ(extent_of(memory + 10), Extent(memory, 40));
  EXPECT_EQ(extent_of(memory + 50), Extent());
  allocations().end_loan(memory, 40);
  allocations().end_loan(memory + 60, 40);
  EXPECT_EQ(extent_of(memory + 70), Extent());
}

TEST(Allocations, ALongChainOfLoansCoversThoseThatLastAndThenFallsApart) {
  constexpr int count = 200;
  const char memory[count + 1] = {};
  for (int i = 0; i < count; ++i) allocations().begin_loan(memory + i, 2);
  for (int i = 1; i < count - 1; ++i) {
    allocations().end_loan(memory + i, 2);
    EXPECT_NE(extent_of(memory + 1), Extent());
    EXPECT_EQ(extent_of(memory + i + 1), extent_of(memory + count));
  }
  EXPECT_EQ(extent_of(memory), Extent(memory, 2));
  EXPECT_EQ(extent_of(memory + count), Extent(memory + count - 1, 2));
  allocations().end_loan(memory, 2);
  allocations().end_loan(memory + count - 1, 2);
  EXPECT_EQ(extent_of(memory), Extent());
}

TEST(Allocations, AdjacentLoansStayDistinct) {
  const char memory[100] = {};
  allocations().begin_loan(memory, 40);
  allocations().begin_loan(memory + 40, 40);
  EXPECT_EQ(extent_of(memory + 39), Extent(memory, 40));
  EXPECT_EQ(extent_of(memory + 40), Extent(memory + 40, 40));
  EXPECT_EQ(extent_of(memory + 80), Extent());
  allocations().end_loan(memory, 40);
  allocations().end_loan(memory + 40, 40);
}

TEST(Allocations, ALoanInsideAnAllocationIsPartOfIt) {
  char* memory = allocate(100);
  allocations().begin_loan(memory + 10, 20);
  EXPECT_EQ(extent_of(memory + 15), Extent(memory, 100));
  allocations().end_loan(memory + 10, 20);
  AllocationTable::free(allocations().forget(memory).value());
}

} // namespace
} // namespace cliffless
