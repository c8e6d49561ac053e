#pragma once

#include <sycl/atomic_ref.hpp>
#include <sycl/detail/index_array.hpp>
#include <sycl/functional.hpp>

#include <new>

CLIFFLESS_BEGIN_SYCL
namespace detail {

// A fold says how one variable's partial result starts, grows and is delivered. A partial result
// lives in the kernel's state, which is raw memory: `begin` constructs it, and nothing destroys it.

/// A fold that starts from an identity.
template <typename T, typename Operation> struct IdentityFold {
  using Partial = T;

  Operation operation;
  T identity;
  bool discards_original;

  void begin(T& partial) const { ::new (static_cast<void*>(&partial)) T(identity); }
  void add(T& partial, const T& value) const {
    partial = static_cast<T>(operation(partial, value));
  }
  void merge(T& into, const T& from) const { add(into, from); }

  void deliver(T& variable, const T& total) const {
    if (discards_original)
      variable = total;
    else
      add(variable, total);
  }
};

/// Whether one atomic update can do the operation.
template <typename T, typename Operation>
inline constexpr bool has_atomic_form =
    std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8) &&
    (is_operation<Operation, T, plus, minimum, maximum> ||
     (std::is_integral_v<T> && is_operation<Operation, T, bit_and, bit_or, bit_xor>));

/// The fold of a long span, whose partial results may be the variables themselves.
template <typename T, typename Operation> struct InPlaceFold : IdentityFold<T, Operation> {
  void add(T& partial, const T& value) const {
    if (!__cliffless_spans_in_place()) return IdentityFold<T, Operation>::add(partial, value);
    const atomic_ref<T, memory_order::relaxed, memory_scope::device> variable(partial);
    if constexpr (is_operation<Operation, T, plus>)
      variable.fetch_add(value);
    else if constexpr (is_operation<Operation, T, minimum>)
      variable.fetch_min(value);
    else if constexpr (is_operation<Operation, T, maximum>)
      variable.fetch_max(value);
    else if constexpr (is_operation<Operation, T, bit_and>)
      variable.fetch_and(value);
    else if constexpr (is_operation<Operation, T, bit_or>)
      variable.fetch_or(value);
    else
      variable.fetch_xor(value);
  }
};

/// A fold that starts from its first value.
template <typename T, typename Operation> struct FirstValueFold {
  struct Partial {
    T value;
    bool exists;
  };

  Operation operation;

  void begin(Partial& partial) const {
    __builtin_memset(static_cast<void*>(&partial.value), 0, sizeof(T));
    partial.exists = false;
  }

  void add(Partial& partial, const T& value) const {
    partial.value = partial.exists ? static_cast<T>(operation(partial.value, value)) : T(value);
    partial.exists = true;
  }

  void merge(Partial& into, const Partial& from) const {
    if (from.exists) add(into, from.value);
  }

  void deliver(T& variable, const Partial& total) const {
    if (total.exists) variable = static_cast<T>(operation(variable, total.value));
  }
};

} // namespace detail

template <typename T, typename BinaryOperation, int Dimensions, typename Fold> class reducer {
  using Partial = typename Fold::Partial;
  static constexpr bool counts = std::is_integral_v<T> && !std::is_same_v<T, bool>;

  template <int D, template <typename> class Family, bool Allowed = true>
  using IfOperation =
      std::enable_if_t<D == 0 && Allowed && detail::is_operation<BinaryOperation, T, Family>,
                       reducer&>;

public:
  using value_type = T;
  using binary_operation = BinaryOperation;
  static constexpr int dimensions = Dimensions;

  reducer(detail::Factory, const Fold& fold, Partial* partials) noexcept
      : fold_(fold), partials_(partials) {}
  reducer(const reducer&) = delete;
  reducer& operator=(const reducer&) = delete;

  template <int D = Dimensions> std::enable_if_t<D == 0, reducer&> combine(const T& value) {
    fold_.add(*partials_, value);
    return *this;
  }

  template <int D = Dimensions>
  std::enable_if_t<D == 1, reducer<T, BinaryOperation, 0, Fold>> operator[](std::size_t index) {
    return {detail::Factory(), fold_, partials_ + index};
  }

  template <typename F = Fold, typename = decltype(F::identity)> T identity() const {
    return fold_.identity;
  }

  // Members, because `histogram[bin] += 1` applies them to a temporary.
#define CLIFFLESS_REDUCER_OPERATOR(op, family, allowed)                                            \
  template <int D = Dimensions> IfOperation<D, family, allowed> operator op(const T& value) {      \
    return combine(value);                                                                         \
  }

  CLIFFLESS_REDUCER_OPERATOR(+=, plus, true)
  CLIFFLESS_REDUCER_OPERATOR(*=, multiplies, true)
  CLIFFLESS_REDUCER_OPERATOR(&=, bit_and, std::is_integral_v<T>)
  CLIFFLESS_REDUCER_OPERATOR(|=, bit_or, std::is_integral_v<T>)
  CLIFFLESS_REDUCER_OPERATOR(^=, bit_xor, std::is_integral_v<T>)
#undef CLIFFLESS_REDUCER_OPERATOR

  template <int D = Dimensions> IfOperation<D, plus, counts> operator++() { return combine(1); }
  template <int D = Dimensions> IfOperation<D, plus, counts> operator++(int) { return combine(1); }

private:
  const Fold& fold_;
  Partial* partials_;
};

CLIFFLESS_END_SYCL
