// The bytes that stand for the optimizer's inputs and outputs in the disk cache. Only the build
// that wrote them reads them, so the format has no version.
#pragma once

#include "compiler/interface/compile.hpp"
#include "compiler/interface/records.hpp"

#include <tuple>
#include <type_traits>

namespace cliffless {

/// The arguments from which the optimizer made a variant.
struct CompilationInputs {
  PreparedKernel kernel;
  Facts facts;
  TargetDescription target;
  PassSet disabled;
};

// A structured binding names every member, so a member that is added to one of these types cannot
// be left out of the cache's keys or entries by mistake.
#define CLIFFLESS_MEMBERS(Type, ...)                                                               \
  template <typename T>                                                                            \
    requires std::is_same_v<std::remove_const_t<T>, Type>                                          \
  auto members_of(T& value) {                                                                      \
    auto& [__VA_ARGS__] = value;                                                                   \
    return std::tie(__VA_ARGS__);                                                                  \
  }

CLIFFLESS_MEMBERS(IntegerFact, exact, bits, zero_bits)
CLIFFLESS_MEMBERS(PointerFact, zero_bits, size_bits, group)
CLIFFLESS_MEMBERS(Facts, integers, pointers, global, local, volume, is_hot, alternatives,
                  closure_size)
CLIFFLESS_MEMBERS(TargetDescription, model, triple, cpu, features, math_library, vector_bytes,
                  cache_bytes, has_fma, fast_gather, has_fp64, has_fp16, most_threads,
                  most_parameter_bytes)
CLIFFLESS_MEMBERS(Reach, pointers, is_unbounded, may_stride, may_wait, has_loops, may_acquire)
CLIFFLESS_MEMBERS(UniformValues, formulas, values)
CLIFFLESS_MEMBERS(ObjectValues, pointers, integers)
CLIFFLESS_MEMBERS(Addresses, formulas, accesses, inputs)
CLIFFLESS_MEMBERS(Signature, fields, uses_groups, reach, addresses, objects, fixed_bytes,
                  static_local_bytes, fusion, computes_with_double, computes_with_half, prints)
CLIFFLESS_MEMBERS(Remark, pass, applied, location, message)
CLIFFLESS_MEMBERS(PreparedKernel, bitcode, signature)
CLIFFLESS_MEMBERS(CompiledKernel, code, plan, remarks, extension, build_ns)
CLIFFLESS_MEMBERS(ColumnMap, pointer, record, phase, columns)
CLIFFLESS_MEMBERS(CompilationInputs, kernel, facts, target, disabled)

#undef CLIFFLESS_MEMBERS

namespace encoding {

template <typename T>
concept Record = requires(T& value) { members_of(value); };
template <typename T>
concept Optional = requires(T& value) { value.has_value(); };
template <typename T>
concept Sequence = requires(T& value) { value.begin(); };

template <typename T> void write(std::string& bytes, const T& value) {
  if constexpr (Record<T>) {
    std::apply([&](const auto&... members) { (write(bytes, members), ...); }, members_of(value));
  } else if constexpr (Optional<T>) {
    write(bytes, value.has_value());
    if (value) write(bytes, *value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    write(bytes, value.size());
    bytes += value;
  } else if constexpr (Sequence<T>) {
    write(bytes, value.size());
    for (const auto& element : value) write(bytes, element);
  } else {
    static_assert(std::is_trivially_copyable_v<T>, "list the members above");
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
  }
}

/// Takes a value off the front of `bytes`. Returns false if they run out.
template <typename T> bool read(std::string_view& bytes, T& value) {
  if constexpr (Record<T>) {
    return std::apply([&](auto&... members) { return (read(bytes, members) && ...); },
                      members_of(value));
  } else if constexpr (Optional<T>) {
    bool has_value = false;
    return read(bytes, has_value) && (!has_value || read(bytes, value.emplace()));
  } else if constexpr (Sequence<T>) {
    std::size_t size = 0;
    if (!read(bytes, size) || size > bytes.size()) return false;
    if constexpr (std::is_same_v<T, std::string>) {
      value = bytes.substr(0, size);
      bytes.remove_prefix(size);
    } else {
      if constexpr (requires { value.resize(size); }) value.resize(size);
      for (auto& element : value)
        if (!read(bytes, element)) return false;
    }
    return true;
  } else {
    static_assert(std::is_trivially_copyable_v<T>, "list the members above");
    if (bytes.size() < sizeof value) return false;
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    bytes.remove_prefix(sizeof value);
    return true;
  }
}

} // namespace encoding

template <typename... Values> std::string encode(const Values&... values) {
  std::string bytes;
  (encoding::write(bytes, values), ...);
  return bytes;
}

template <typename T> std::optional<T> decode(std::string_view bytes) {
  T value;
  if (!encoding::read(bytes, value) || !bytes.empty()) return std::nullopt;
  return value;
}

} // namespace cliffless
