#pragma once

#include "jit/allocation_finder.hpp"

namespace cliffless::test {

struct NoMemory final : AllocationFinder {
  std::optional<AllocationExtent> find(const void*) const override { return std::nullopt; }
  std::optional<AllocationExtent> first_from(std::uintptr_t) const override { return std::nullopt; }
  std::optional<std::uint64_t> peek(const void*, std::size_t) const override {
    return std::nullopt;
  }
};

} // namespace cliffless::test
