// How much the process has fused so far. The tests ask for it, and it is no part of the API.
#pragma once

#include <cliffless/export.hpp>

#include <cstdint>

namespace cliffless::fusion {

struct Statistics {
  std::uint64_t fused_launches, tiled_sequences;
};

CLIFFLESS_API Statistics statistics();

} // namespace cliffless::fusion
