// Broadcast, vote, reduce and scan for sub-groups and work-groups. The group functions and
// algorithms are built from these. They keep the operands' order and need no identity.
//
// No intrinsic is called under a condition that differs within the group.
#pragma once

#include <sycl/group.hpp>
#include <sycl/sub_group.hpp>

// Marks a parameter whose argument may be uninitialised, as a broadcast's often is in all but one
// work-item. Without it LLVM would delete the paths that leave it so.
#define CLIFFLESS_MAYBE_UNSET __attribute__((maybe_undef))

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// A value as the 32-bit words in which it travels between work-items.
template <typename T> struct Words {
  static_assert(std::is_trivially_copyable_v<T>, "group functions take trivially copyable types");
  static constexpr std::size_t count = (sizeof(T) + 3) / 4;

  std::uint32_t words[count] = {};

  Words() = default;
  explicit Words(const T& value) noexcept { __builtin_memcpy(words, &value, sizeof(T)); }

  T value() const noexcept {
    struct Bytes {
      unsigned char bytes[sizeof(T)];
    } exact;
    __builtin_memcpy(&exact, words, sizeof(T));
    return __builtin_bit_cast(T, exact);
  }
};

/// A word may be all padding.
inline std::uint32_t shuffle_word(CLIFFLESS_MAYBE_UNSET std::uint32_t word,
                                  std::uint32_t lane) noexcept {
  return __cliffless_sub_group_shuffle(word, lane);
}

template <typename T> T shuffle(const T& value, std::uint32_t lane) noexcept {
  Words<T> parts(value);
  for (std::uint32_t& word : parts.words) word = shuffle_word(word, lane);
  return parts.value();
}

// Sub-groups

template <typename T> T broadcast(sub_group, const T& value, std::size_t source) noexcept {
  return detail::shuffle(value, static_cast<std::uint32_t>(source));
}

inline bool any(sub_group, bool vote) noexcept { return __cliffless_sub_group_ballot(vote) != 0; }

/// Reduces the values of the first `count` work-items, at least one.
template <typename T, typename Operation>
T reduce(sub_group, T value, std::size_t count, const Operation& operation) {
  const std::uint32_t size = __cliffless_sub_group_size(), lane = __cliffless_sub_group_lane();
  for (std::uint32_t distance = 1; distance < size; distance *= 2) {
    const T other = detail::shuffle(value, lane ^ distance);
    // The first test removes the second when all lanes are known to take part.
    if (count >= size || (lane ^ distance) < count) value = static_cast<T>(operation(value, other));
  }
  // Only the first lane has seen every value, and in order.
  return detail::shuffle(value, 0);
}

/// The whole group must call a scan's member functions together.
template <typename T> struct SubGroupScan {
  T inclusive;

  /// The inclusive result of the work-item before. Unspecified in the first.
  T previous() const { return detail::shuffle(inclusive, __cliffless_sub_group_lane() - 1); }
  T total() const {
    return detail::shuffle(inclusive, this_sub_group().get_local_linear_range() - 1);
  }
};

template <typename T, typename Operation>
SubGroupScan<T> scan(sub_group, T value, const Operation& operation) {
  const std::uint32_t size = __cliffless_sub_group_size(), lane = __cliffless_sub_group_lane();
  for (std::uint32_t distance = 1; distance < size; distance *= 2) {
    const T before = detail::shuffle(value, lane - distance);
    if (lane >= distance) value = static_cast<T>(operation(before, value));
  }
  return {value};
}

// Work-groups

/// Two arrays in local memory, each with a place for every sub-group.
///
/// A collective has two barriers. It writes inputs before the first and reads them between the two;
/// it writes outputs between the two and reads them after the second. The arrays are interleaved
/// word by word, so one type's inputs never overlap another's outputs, and the next collective can
/// begin without a third barrier.
template <typename T> class Exchange {
public:
  enum Array { inputs, outputs };

  static void write(Array array, std::uint32_t index, const T& value) noexcept {
    const Words<T> parts(value);
    for (std::size_t i = 0; i < Words<T>::count; ++i) word(array, index, i) = parts.words[i];
  }

  static T read(Array array, std::uint32_t index) noexcept {
    Words<T> parts;
    for (std::size_t i = 0; i < Words<T>::count; ++i) parts.words[i] = word(array, index, i);
    return parts.value();
  }

private:
  static std::uint32_t& word(Array array, std::uint32_t index, std::size_t part) noexcept {
    const std::size_t places = max_work_group_size / __cliffless_sub_group_size();
    void* area = __cliffless_group_scratch(Words<T>::count * 2 * places * sizeof(std::uint32_t));
    return static_cast<std::uint32_t*>(area)[(part * 2 + array) * places + index];
  }
};

/// Takes each sub-group's `value` from its leader. Leaves in output `i` the fold of the values of
/// sub-groups 0 to `i`, for the first `count` sub-groups, and returns the last of these.
template <typename T, typename Operation>
T fold_sub_groups(const T& value, std::uint32_t count, const Operation& operation) {
  using Shared = Exchange<T>;
  const sub_group lanes = this_sub_group();
  if (lanes.leader()) Shared::write(Shared::inputs, lanes.get_group_linear_id(), value);
  __cliffless_group_barrier();
  if (local_linear_id() == 0) {
    T prefix = Shared::read(Shared::inputs, 0);
    Shared::write(Shared::outputs, 0, prefix);
    for (std::uint32_t i = 1; i < count; ++i) {
      prefix = static_cast<T>(operation(prefix, Shared::read(Shared::inputs, i)));
      Shared::write(Shared::outputs, i, prefix);
    }
  }
  __cliffless_group_barrier();
  return Shared::read(Shared::outputs, count - 1);
}

template <int Dimensions, typename T>
T broadcast(group<Dimensions>, const T& value, std::size_t source) noexcept {
  using Shared = Exchange<T>;
  if (local_linear_id() == source) Shared::write(Shared::inputs, 0, value);
  __cliffless_group_barrier();
  const T result = Shared::read(Shared::inputs, 0);
  __cliffless_group_barrier();
  return result;
}

template <int Dimensions> bool any(group<Dimensions>, bool vote) noexcept {
  const auto either = [](std::uint32_t x, std::uint32_t y) { return x | y; };
  return fold_sub_groups(std::uint32_t{any(this_sub_group(), vote)},
                         this_sub_group().get_group_linear_range(), either) != 0;
}

/// Reduces the values of the first `count` work-items, at least one.
template <int Dimensions, typename T, typename Operation>
T reduce(group<Dimensions>, const T& value, std::size_t count, const Operation& operation) {
  const sub_group lanes = this_sub_group();
  const std::uint32_t size = __cliffless_sub_group_size();
  const auto whole = static_cast<std::uint32_t>(count / size),
             rest = static_cast<std::uint32_t>(count % size);
  const std::uint32_t taking_part = rest != 0 && lanes.get_group_linear_id() == whole ? rest : size;
  return detail::fold_sub_groups(detail::reduce(lanes, value, taking_part, operation),
                                 whole + (rest != 0), operation);
}

template <typename T> struct WorkGroupScan {
  T inclusive;
  T carry; ///< The fold of the sub-groups before this one. Unspecified in the first.
  T whole;

  T previous() const {
    const T neighbour = SubGroupScan<T>{inclusive}.previous();
    return this_sub_group().leader() ? T(carry) : T(neighbour);
  }
  T total() const { return whole; }
};

template <int Dimensions, typename T, typename Operation>
WorkGroupScan<T> scan(group<Dimensions>, const T& value, const Operation& operation) {
  const sub_group lanes = this_sub_group();
  const SubGroupScan<T> own = detail::scan(lanes, value, operation);
  const T whole = detail::fold_sub_groups(own.total(), lanes.get_group_linear_range(), operation);
  const std::uint32_t index = lanes.get_group_linear_id();
  if (index == 0) return {own.inclusive, whole, whole};
  const T carry = Exchange<T>::read(Exchange<T>::outputs, index - 1);
  return {static_cast<T>(operation(carry, own.inclusive)), carry, whole};
}

} // namespace detail
CLIFFLESS_END_SYCL
