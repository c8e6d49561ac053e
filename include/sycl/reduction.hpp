// A reduction only says how partial results start, merge and reach their variables. The optimizer
// gives each SIMD lane or GPU thread a copy of them, and does all the work across threads.
#pragma once

#include <sycl/access.hpp>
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

  Variables variables;
  Fold fold;

  reducer<T, decltype(Fold::operation), Dimensions, Fold> make_reducer(Partial& partial) const {
    return {Factory(), fold, partial.parts};
  }
  void begin(Partial& partial) const {
    for (std::size_t i = 0; i < Count; ++i) fold.begin(partial.parts[i]);
  }
  void combine(Partial& into, const Partial& from) const {
    for (std::size_t i = 0; i < Count; ++i) fold.merge(into.parts[i], from.parts[i]);
  }
  void finish(const Partial& total) const {
    for (std::size_t i = 0; i < Count; ++i) fold.deliver(variables[i], total.parts[i]);
  }
};

template <typename T, int Dimensions, std::size_t Count, typename Variables, typename Fold>
Reduction<T, Dimensions, Count, Variables, Fold> make_reduction(const Variables& variables,
                                                                const Fold& fold) {
  return {variables, fold};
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
