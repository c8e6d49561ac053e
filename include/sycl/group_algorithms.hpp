// A `joint_` algorithm starts with a barrier, so that it sees what the whole group wrote. A joint
// scan also ends with one, so that the whole group sees its results.
#pragma once

#include <sycl/functional.hpp>
#include <sycl/group_functions.hpp>

#include <iterator>

CLIFFLESS_BEGIN_SYCL
namespace detail {

template <typename Group, typename Result>
using IfSubGroup = std::enable_if_t<std::is_same_v<Group, sub_group>, Result>;

template <typename Ptr>
using Pointee = std::remove_cv_t<typename std::iterator_traits<Ptr>::value_type>;

template <typename Operation, typename T> constexpr T required_identity() {
  static_assert(has_known_identity_v<Operation, T>,
                "this operation has no known identity: pass an initial value");
  return known_identity_v<Operation, T>;
}

/// Reduces `count` elements, at least one, as values of type `T`.
template <typename T, typename Group, typename Ptr, typename Operation>
T reduce_elements(Group g, Ptr elements, std::size_t count, const Operation& operation) {
  const std::size_t self = g.get_local_linear_id(), size = g.get_local_linear_range();
  sycl::group_barrier(g);
  T partial = static_cast<T>(elements[self < count ? self : 0]);
  for (std::size_t i = self + size; i < count; i += size)
    partial = static_cast<T>(operation(partial, elements[i]));
  return detail::reduce(g, partial, count < size ? count : size, operation);
}

enum class ScanKind { exclusive, inclusive, inclusive_without_initial };

/// Scans one element for each work-item at a time. `carry` is the fold of all before those.
template <ScanKind Kind, typename Group, typename InPtr, typename OutPtr, typename T,
          typename Operation>
OutPtr scan_elements(Group g, InPtr first, InPtr last, OutPtr result, T carry,
                     const Operation& operation) {
  const std::size_t self = g.get_local_linear_id(), size = g.get_local_linear_range();
  const auto count = static_cast<std::size_t>(last - first);
  sycl::group_barrier(g);
  for (std::size_t start = 0; start < count; start += size) {
    const std::size_t i = start + self;
    const auto round = detail::scan(g, i < count ? static_cast<T>(first[i]) : T(carry), operation);
    const bool has_carry = Kind != ScanKind::inclusive_without_initial || start != 0;
    const auto carried = [&](const T& value) {
      return has_carry ? static_cast<T>(operation(carry, value)) : T(value);
    };
    if constexpr (Kind == ScanKind::exclusive) {
      const T previous = round.previous();
      if (i < count) result[i] = self == 0 ? T(carry) : carried(previous);
    } else if (i < count) {
      result[i] = carried(round.inclusive);
    }
    carry = carried(round.total());
  }
  sycl::group_barrier(g);
  return result + count;
}

} // namespace detail

// Votes

template <typename Group> detail::IfGroup<Group, bool> any_of_group(Group g, bool predicate) {
  return detail::any(g, predicate);
}
template <typename Group> detail::IfGroup<Group, bool> all_of_group(Group g, bool predicate) {
  return !detail::any(g, !predicate);
}
template <typename Group> detail::IfGroup<Group, bool> none_of_group(Group g, bool predicate) {
  return !detail::any(g, predicate);
}

template <typename Group, typename T, typename Predicate>
detail::IfGroup<Group, bool> any_of_group(Group g, T x, Predicate predicate) {
  return sycl::any_of_group(g, static_cast<bool>(predicate(x)));
}
template <typename Group, typename T, typename Predicate>
detail::IfGroup<Group, bool> all_of_group(Group g, T x, Predicate predicate) {
  return sycl::all_of_group(g, static_cast<bool>(predicate(x)));
}
template <typename Group, typename T, typename Predicate>
detail::IfGroup<Group, bool> none_of_group(Group g, T x, Predicate predicate) {
  return !sycl::any_of_group(g, x, predicate);
}

template <typename Group, typename Ptr, typename Predicate>
detail::IfGroup<Group, bool> joint_any_of(Group g, Ptr first, Ptr last, Predicate predicate) {
  const auto count = static_cast<std::size_t>(last - first);
  bool found = false;
  sycl::group_barrier(g);
  for (std::size_t i = g.get_local_linear_id(); i < count; i += g.get_local_linear_range())
    found |= static_cast<bool>(predicate(first[i]));
  return detail::any(g, found);
}

template <typename Group, typename Ptr, typename Predicate>
detail::IfGroup<Group, bool> joint_all_of(Group g, Ptr first, Ptr last, Predicate predicate) {
  return !sycl::joint_any_of(g, first, last, [&](auto& x) { return !predicate(x); });
}

template <typename Group, typename Ptr, typename Predicate>
detail::IfGroup<Group, bool> joint_none_of(Group g, Ptr first, Ptr last, Predicate predicate) {
  return !sycl::joint_any_of(g, first, last, predicate);
}

// Shuffles

template <typename Group, typename T>
detail::IfSubGroup<Group, T> shift_group_left(Group g, CLIFFLESS_MAYBE_UNSET T x,
                                              typename Group::linear_id_type delta = 1) {
  return detail::shuffle(x, g.get_local_linear_id() + delta);
}

template <typename Group, typename T>
detail::IfSubGroup<Group, T> shift_group_right(Group g, CLIFFLESS_MAYBE_UNSET T x,
                                               typename Group::linear_id_type delta = 1) {
  return detail::shuffle(x, g.get_local_linear_id() - delta);
}

template <typename Group, typename T>
detail::IfSubGroup<Group, T> permute_group_by_xor(Group g, CLIFFLESS_MAYBE_UNSET T x,
                                                  typename Group::linear_id_type mask) {
  return detail::shuffle(x, g.get_local_linear_id() ^ mask);
}

template <typename Group, typename T>
detail::IfSubGroup<Group, T> select_from_group(Group, CLIFFLESS_MAYBE_UNSET T x,
                                               typename Group::id_type remote_local_id) {
  return detail::shuffle(x, static_cast<std::uint32_t>(remote_local_id[0]));
}

// Reductions

template <typename Group, typename T, typename BinaryOperation>
detail::IfGroup<Group, T> reduce_over_group(Group g, T x, BinaryOperation operation) {
  return detail::reduce(g, x, g.get_local_linear_range(), operation);
}

template <typename Group, typename V, typename T, typename BinaryOperation>
detail::IfGroup<Group, T> reduce_over_group(Group g, V x, T initial, BinaryOperation operation) {
  return static_cast<T>(
      operation(initial, sycl::reduce_over_group(g, static_cast<T>(x), operation)));
}

template <typename Group, typename Ptr, typename BinaryOperation>
detail::IfGroup<Group, detail::Pointee<Ptr>> joint_reduce(Group g, Ptr first, Ptr last,
                                                          BinaryOperation operation) {
  using T = detail::Pointee<Ptr>;
  if (first != last) return detail::reduce_elements<T>(g, first, last - first, operation);
  if constexpr (has_known_identity_v<BinaryOperation, T>)
    return known_identity_v<BinaryOperation, T>;
  else
    return detail::Words<T>().value();
}

template <typename Group, typename Ptr, typename T, typename BinaryOperation>
detail::IfGroup<Group, T> joint_reduce(Group g, Ptr first, Ptr last, T initial,
                                       BinaryOperation operation) {
  if (first == last) return initial;
  return static_cast<T>(
      operation(initial, detail::reduce_elements<T>(g, first, last - first, operation)));
}

// Scans

template <typename Group, typename V, typename T, typename BinaryOperation>
detail::IfGroup<Group, T> exclusive_scan_over_group(Group g, V x, T initial,
                                                    BinaryOperation operation) {
  const T previous = detail::scan(g, static_cast<T>(x), operation).previous();
  return g.leader() ? T(initial) : static_cast<T>(operation(initial, previous));
}

template <typename Group, typename T, typename BinaryOperation>
detail::IfGroup<Group, T> exclusive_scan_over_group(Group g, T x, BinaryOperation operation) {
  return sycl::exclusive_scan_over_group(g, x, detail::required_identity<BinaryOperation, T>(),
                                         operation);
}

template <typename Group, typename T, typename BinaryOperation>
detail::IfGroup<Group, T> inclusive_scan_over_group(Group g, T x, BinaryOperation operation) {
  return detail::scan(g, x, operation).inclusive;
}

template <typename Group, typename V, typename T, typename BinaryOperation>
detail::IfGroup<Group, T> inclusive_scan_over_group(Group g, V x, BinaryOperation operation,
                                                    T initial) {
  return static_cast<T>(
      operation(initial, detail::scan(g, static_cast<T>(x), operation).inclusive));
}

template <typename Group, typename InPtr, typename OutPtr, typename T, typename BinaryOperation>
detail::IfGroup<Group, OutPtr> joint_exclusive_scan(Group g, InPtr first, InPtr last, OutPtr result,
                                                    T initial, BinaryOperation operation) {
  return detail::scan_elements<detail::ScanKind::exclusive>(g, first, last, result, initial,
                                                            operation);
}

template <typename Group, typename InPtr, typename OutPtr, typename BinaryOperation>
detail::IfGroup<Group, OutPtr> joint_exclusive_scan(Group g, InPtr first, InPtr last, OutPtr result,
                                                    BinaryOperation operation) {
  const auto identity = detail::required_identity<BinaryOperation, detail::Pointee<OutPtr>>();
  return sycl::joint_exclusive_scan(g, first, last, result, identity, operation);
}

template <typename Group, typename InPtr, typename OutPtr, typename T, typename BinaryOperation>
detail::IfGroup<Group, OutPtr> joint_inclusive_scan(Group g, InPtr first, InPtr last, OutPtr result,
                                                    BinaryOperation operation, T initial) {
  return detail::scan_elements<detail::ScanKind::inclusive>(g, first, last, result, initial,
                                                            operation);
}

template <typename Group, typename InPtr, typename OutPtr, typename BinaryOperation>
detail::IfGroup<Group, OutPtr> joint_inclusive_scan(Group g, InPtr first, InPtr last, OutPtr result,
                                                    BinaryOperation operation) {
  const auto unused = detail::Words<detail::Pointee<OutPtr>>().value();
  return detail::scan_elements<detail::ScanKind::inclusive_without_initial>(g, first, last, result,
                                                                            unused, operation);
}

CLIFFLESS_END_SYCL
