// The launch of a kernel that the program has made with a back end's own API.
#pragma once

#include <cliffless/opencl_handles.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

struct _cl_sampler;

namespace cliffless {

struct Binding;

struct NativeArgument {
  enum class Kind : std::uint8_t { value, pointer, memory_object, accessor, local_memory };

  static Kind kind_of(const void*) { return Kind::pointer; }
  static Kind kind_of(const _cl_mem*) { return Kind::memory_object; }
  static Kind kind_of(const _cl_sampler*) { return Kind::value; }
  static Kind kind_of(const _cl_command_queue*) { return Kind::value; }

  int index;
  Kind kind;
  std::size_t bytes = 0;
  std::vector<unsigned char> value{}; ///< The object's own bytes, whatever its kind.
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
