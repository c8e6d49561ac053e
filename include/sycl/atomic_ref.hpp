#pragma once

#include <sycl/access.hpp>
#include <sycl/memory_model.hpp>

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// The part of an order that applies to a load.
constexpr memory_order read_order(memory_order order) {
  if (order == memory_order::acq_rel) return memory_order::acquire;
  return order == memory_order::release ? memory_order::relaxed : order;
}

/// The part of an order that applies to a store.
constexpr memory_order write_order(memory_order order) {
  if (order == memory_order::acq_rel) return memory_order::release;
  return order == memory_order::acquire ? memory_order::relaxed : order;
}

} // namespace detail

template <typename T, memory_order DefaultOrder, memory_scope DefaultScope,
          access::address_space AddressSpace = access::address_space::generic_space>
class atomic_ref {
  static constexpr bool is_integer = std::is_integral_v<T>;
  static constexpr bool is_pointer = std::is_pointer_v<T>;
  static constexpr bool is_number = std::is_arithmetic_v<T>;
  static_assert(
      (is_number || is_pointer) && (sizeof(T) == 4 || sizeof(T) == 8),
      "atomic_ref takes a pointer, or an integer or floating-point type of 32 or 64 bits");
  static_assert(DefaultOrder != memory_order::acquire && DefaultOrder != memory_order::release,
                "atomic_ref's default order is relaxed, acq_rel or seq_cst");

public:
  using value_type = T;
  using difference_type = std::conditional_t<is_pointer, std::ptrdiff_t, T>;
  static constexpr std::size_t required_alignment = sizeof(T);
  static constexpr bool is_always_lock_free = true;
  static constexpr memory_order default_read_order = detail::read_order(DefaultOrder);
  static constexpr memory_order default_write_order = detail::write_order(DefaultOrder);
  static constexpr memory_order default_read_modify_write_order = DefaultOrder;
  static constexpr memory_scope default_scope = DefaultScope;

  explicit atomic_ref(T& object) noexcept : object_(&object) {}
  atomic_ref(const atomic_ref&) noexcept = default;
  atomic_ref& operator=(const atomic_ref&) = delete;

  bool is_lock_free() const noexcept { return true; }

  void store(T operand, memory_order order = default_write_order,
             memory_scope scope = DefaultScope) const noexcept {
    __atomic_store(address(scope), &operand, static_cast<int>(detail::write_order(order)));
  }
  T operator=(T desired) const noexcept {
    store(desired);
    return desired;
  }

  T load(memory_order order = default_read_order,
         memory_scope scope = DefaultScope) const noexcept {
    T value;
    __atomic_load(address(scope), &value, static_cast<int>(detail::read_order(order)));
    return value;
  }
  operator T() const noexcept { return load(); }

  T exchange(T operand, memory_order order = DefaultOrder,
             memory_scope scope = DefaultScope) const noexcept {
    T previous;
    __atomic_exchange(address(scope), &operand, &previous, static_cast<int>(order));
    return previous;
  }

#define CLIFFLESS_COMPARE_EXCHANGE(name, weak)                                                     \
  bool name(T& expected, T desired, memory_order success, memory_order failure,                    \
            memory_scope scope = DefaultScope) const noexcept {                                    \
    return __atomic_compare_exchange(address(scope), &expected, &desired, weak,                    \
                                     static_cast<int>(success),                                    \
                                     static_cast<int>(detail::read_order(failure)));               \
  }                                                                                                \
  bool name(T& expected, T desired, memory_order order = DefaultOrder,                             \
            memory_scope scope = DefaultScope) const noexcept {                                    \
    return name(expected, desired, order, order, scope);                                           \
  }

#define CLIFFLESS_FETCH(name, available)                                                           \
  template <bool Available = (available), typename = std::enable_if_t<Available>>                  \
  T fetch_##name(difference_type operand, memory_order order = DefaultOrder,                       \
                 memory_scope scope = DefaultScope) const noexcept {                               \
    return __atomic_fetch_##name(address(scope), scaled(operand), static_cast<int>(order));        \
  }

#define CLIFFLESS_FETCH_AND_ASSIGN(name, op, available)                                            \
  CLIFFLESS_FETCH(name, available)                                                                 \
  template <bool Available = (available), typename = std::enable_if_t<Available>>                  \
  T operator op(difference_type operand) const noexcept {                                          \
    return __atomic_##name##_fetch(address(DefaultScope), scaled(operand),                         \
                                   static_cast<int>(DefaultOrder));                                \
  }

#define CLIFFLESS_STEP(name, op, assign)                                                           \
  template <bool Available = is_integer || is_pointer, typename = std::enable_if_t<Available>>     \
  T operator op() const noexcept {                                                                 \
    return *this assign 1;                                                                         \
  }                                                                                                \
  template <bool Available = is_integer || is_pointer, typename = std::enable_if_t<Available>>     \
  T operator op(int) const noexcept {                                                              \
    return fetch_##name(1);                                                                        \
  }

  CLIFFLESS_COMPARE_EXCHANGE(compare_exchange_weak, true)
  CLIFFLESS_COMPARE_EXCHANGE(compare_exchange_strong, false)
  CLIFFLESS_FETCH_AND_ASSIGN(add, +=, true)
  CLIFFLESS_FETCH_AND_ASSIGN(sub, -=, true)
  CLIFFLESS_FETCH_AND_ASSIGN(and, &=, is_integer)
  CLIFFLESS_FETCH_AND_ASSIGN(or, |=, is_integer)
  CLIFFLESS_FETCH_AND_ASSIGN(xor, ^=, is_integer)
  CLIFFLESS_FETCH(min, is_number)
  CLIFFLESS_FETCH(max, is_number)
  CLIFFLESS_STEP(add, ++, +=)
  CLIFFLESS_STEP(sub, --, -=)
#undef CLIFFLESS_COMPARE_EXCHANGE
#undef CLIFFLESS_FETCH
#undef CLIFFLESS_FETCH_AND_ASSIGN
#undef CLIFFLESS_STEP

private:
  T* address(memory_scope scope) const noexcept {
    if (!__cliffless_on_device()) return object_;
    return static_cast<T*>(
        __cliffless_scoped(static_cast<void*>(object_), static_cast<int>(scope)));
  }

  /// The builtins move pointers by bytes.
  static difference_type scaled(difference_type operand) noexcept {
    if constexpr (is_pointer)
      return operand * static_cast<std::ptrdiff_t>(sizeof(std::remove_pointer_t<T>));
    else
      return operand;
  }

  T* object_;
};

CLIFFLESS_END_SYCL
