// The launch of a kernel that the program has made with a back end's own API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cliffless {

struct Binding;

struct NativeArgument {
  enum class Kind : std::uint8_t { value, pointer, accessor, local_memory };

  int index;
  Kind kind;
  std::size_t bytes = 0;
  std::vector<unsigned char> value{}; ///< A pointer has one too.
  const void* pointer = nullptr;
  Binding* binding = nullptr;
};

/// Fastest dimension first.
struct NativeRange {
  int dimensions = 1;
  bool has_groups = false;
  std::size_t global[3] = {1, 1, 1}, local[3] = {}, offset[3] = {};
};

} // namespace cliffless
