// A reduction only says how partial results start, merge and reach their variables. The optimizer
// gives each SIMD lane or GPU thread a copy of them, and does all the work across threads. A long
// span has a second form, with atomic updates, that the optimizer may choose instead.
#pragma once

#include <sycl/access.hpp>
#include <sycl/bit_cast.hpp>
#include <sycl/id.hpp>
#include <sycl/properties.hpp>
#include <sycl/reducer.hpp>
#include <sycl/span.hpp>

CLIFFLESS_BEGIN_SYCL

class handler;

namespace detail {

/// `Count` independent reductions into `variables[i]`, as `Reducing` in kernel_entry.hpp uses them.
template <typename T, int Dimensions, std::size_t Count, typename Variables, typename Fold>
struct Reduction {
  static_assert(Count != dynamic_extent, "a reduction's span must have a static extent");

  struct Partial {
    typename Fold::Partial parts[Count];
  };

  static constexpr bool may_work_in_place =
      std::is_same_v<Fold, InPlaceFold<T, decltype(Fold::operation)>>;

  Variables variables;
  Fold fold;

  /// `state_size` is that of the kernel's state without the spans that work in place.
  reducer<T, decltype(Fold::operation), Dimensions, Fold>
  make_reducer(Partial& partial, [[maybe_unused]] std::size_t state_size) const {
    if constexpr (may_work_in_place) {
      using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
      constexpr std::size_t bytes = sizeof(Partial);
      if (works_in_place())
        __cliffless_span(variables, bytes, sizeof(T), sycl::bit_cast<Bits>(fold.identity),
                         fold.discards_original ? bytes : 0, state_size);
      return {Factory(), fold, works_in_place() ? variables : partial.parts};
    } else {
      return {Factory(), fold, partial.parts};
    }
  }
  void begin(Partial& partial) const {
    if (works_in_place()) return;
    for (std::size_t i = 0; i < Count; ++i) fold.begin(partial.parts[i]);
  }
  void combine(Partial& into, const Partial& from) const {
    if (works_in_place()) return;
    for (std::size_t i = 0; i < Count; ++i) fold.merge(into.parts[i], from.parts[i]);
  }
  void finish(const Partial& total) const {
    if (works_in_place()) return;
    for (std::size_t i = 0; i < Count; ++i) fold.deliver(variables[i], total.parts[i]);
  }

private:
  static bool works_in_place() { return may_work_in_place && __cliffless_spans_in_place(); }
};

/// A span of up to this many variables stays in registers.
inline constexpr std::size_t longest_short_span = 16;

template <typename T, int Dimensions, std::size_t Count, typename Variables, typename Fold>
auto make_reduction(const Variables& variables, const Fold& fold) {
  using Operation = decltype(Fold::operation);
  if constexpr (Count > longest_short_span && has_atomic_form<T, Operation> &&
                std::is_same_v<Fold, IdentityFold<T, Operation>>)
    return Reduction<T, Dimensions, Count, Variables, InPlaceFold<T, Operation>>{variables, {fold}};
  else
    return Reduction<T, Dimensions, Count, Variables, Fold>{variables, fold};
}

inline bool discards_original(const property_list& properties) {
  return properties.has_property<property::reduction::initialize_to_identity>();
}

template <typename T, typename Operation>
IdentityFold<T, Operation> make_fold(const T& identity, const Operation& operation,
                                     const property_list& properties) {
  return {operation, identity, discards_original(properties)};
}

template <typename T, typename Operation>
auto make_fold(const Operation& operation, const property_list& properties) {
  if constexpr (has_known_identity_v<Operation, T>) {
    return detail::make_fold<T>(known_identity_v<Operation, T>, operation, properties);
  } else {
    if (discards_original(properties))
      throw_error(errc::invalid, "initialize_to_identity needs an identity, and this reduction's "
                                 "operation has no known one");
    return FirstValueFold<T, Operation>{operation};
  }
}

/// The only element of a buffer.
template <typename Accessor, int Dimensions> struct BufferVariable {
  Accessor accessor;

  auto& operator[](std::size_t) const { return accessor[id<Dimensions>()]; }
};

template <typename Buffer> auto variable_of(Buffer& buffer, handler& group) {
  if (buffer.size() != 1)
    throw_error(errc::invalid, "a reduction's buffer must have exactly one element");
  using Accessor = decltype(buffer.template get_access<access_mode::read_write>(group));
  return BufferVariable<Accessor, decltype(buffer.get_range())::dimensions>{
      buffer.template get_access<access_mode::read_write>(group)};
}

/// Tells `(identity, operation)` from `(operation, properties)`.
template <typename Operation>
using IfOperation = std::enable_if_t<!std::is_convertible_v<Operation, property_list>>;

/// Keeps an identity from taking part in deduction: 0 may start a sum of floats.
template <typename T> using Exactly = std::enable_if_t<true, T>;

} // namespace detail

template <typename T, typename BinaryOperation>
auto reduction(T* variable, BinaryOperation combiner, const property_list& properties = {}) {
  return detail::make_reduction<T, 0, 1>(variable, detail::make_fold<T>(combiner, properties));
}

template <typename T, typename BinaryOperation, typename = detail::IfOperation<BinaryOperation>>
auto reduction(T* variable, const detail::Exactly<T>& identity, BinaryOperation combiner,
               const property_list& properties = {}) {
  return detail::make_reduction<T, 0, 1>(variable,
                                         detail::make_fold<T>(identity, combiner, properties));
}

template <typename T, std::size_t Extent, typename BinaryOperation>
auto reduction(span<T, Extent> variables, BinaryOperation combiner,
               const property_list& properties = {}) {
  return detail::make_reduction<T, 1, Extent>(variables.data(),
                                              detail::make_fold<T>(combiner, properties));
}

template <typename T, std::size_t Extent, typename BinaryOperation,
          typename = detail::IfOperation<BinaryOperation>>
auto reduction(span<T, Extent> variables, const detail::Exactly<T>& identity,
               BinaryOperation combiner, const property_list& properties = {}) {
  return detail::make_reduction<T, 1, Extent>(variables.data(),
                                              detail::make_fold<T>(identity, combiner, properties));
}

template <typename BufferT, typename BinaryOperation, typename T = typename BufferT::value_type>
auto reduction(BufferT variable, handler& group, BinaryOperation combiner,
               const property_list& properties = {}) {
  return detail::make_reduction<T, 0, 1>(detail::variable_of(variable, group),
                                         detail::make_fold<T>(combiner, properties));
}

template <typename BufferT, typename BinaryOperation,
          typename = detail::IfOperation<BinaryOperation>,
          typename T = typename BufferT::value_type>
auto reduction(BufferT variable, handler& group, const typename BufferT::value_type& identity,
               BinaryOperation combiner, const property_list& properties = {}) {
  return detail::make_reduction<T, 0, 1>(detail::variable_of(variable, group),
                                         detail::make_fold<T>(identity, combiner, properties));
}

CLIFFLESS_END_SYCL
