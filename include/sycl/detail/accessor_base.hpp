// What all accessors share: a view of a box of elements in an array.
//
// Kernels copy, index and destroy accessors, and must find nothing in that code but arithmetic on
// plain fields. Whatever else the host needs is behind `!__cliffless_on_device()`.
#pragma once

#include <cliffless/buffer.hpp>
#include <cliffless/intrinsics.hpp>
#include <sycl/access.hpp>
#include <sycl/detail/accessor_iterator.hpp>
#include <sycl/detail/handle.hpp>
#include <sycl/id.hpp>
#include <sycl/multi_ptr.hpp>
#include <sycl/properties.hpp>

CLIFFLESS_BEGIN_SYCL

template <typename T, access::address_space AddressSpace> class atomic;

namespace detail {

/// An accessor of no dimensions is one of one dimension, with one element.
constexpr int rank_of(int dimensions) { return dimensions == 0 ? 1 : dimensions; }

/// Takes no part in deduction, so that an integer or a braced list can stand for it.
template <int Dimensions> using GivenRange = std::enable_if_t<(Dimensions > 0), range<Dimensions>>;
template <int Dimensions> using GivenId = std::enable_if_t<(Dimensions > 0), id<Dimensions>>;

template <typename T>
inline constexpr access_mode default_mode =
    std::is_const_v<T> ? access_mode::read : access_mode::read_write;

template <int Rank>
std::size_t row_major_index(const id<Rank>& index, const range<Rank>& array) noexcept {
  if constexpr (Rank == 1)
    return index[0];
  else if constexpr (Rank == 2)
    return index[0] * array[1] + index[1];
  else
    return (index[0] * array[1] + index[1]) * array[2] + index[2];
}

template <int Rank> std::size_t checked_bytes(const range<Rank>& extent, std::size_t element_size) {
  std::ptrdiff_t bytes = 1;
  bool is_empty = false, overflow = false;
  for (int d = 0; d < Rank; ++d) {
    if (extent[d] > PTRDIFF_MAX)
      throw_error(errc::memory_allocation, "the range was made from a negative number");
    is_empty |= extent[d] == 0;
    overflow |= __builtin_mul_overflow(bytes, extent[d], &bytes);
  }
  if (is_empty) return 0;
  if (overflow || __builtin_mul_overflow(bytes, element_size, &bytes))
    throw_error(errc::memory_allocation, "the range's size in bytes overflows ptrdiff_t");
  return static_cast<std::size_t>(bytes);
}

template <int Rank>
bool box_fits(const range<Rank>& box, const id<Rank>& offset, const range<Rank>& array) noexcept {
  for (int d = 0; d < Rank; ++d)
    if (box[d] > array[d] || offset[d] > array[d] - box[d]) return false;
  return true;
}

// A place says where an accessor's first element is, and which accessor it belongs to.

/// In a buffer. Keeps the binding alive.
class BufferPlace {
public:
  static constexpr auto space = access::address_space::global_space;

  BufferPlace() = default;
  explicit BufferPlace(const cliffless::BoundAddress& bound) noexcept : bound_(bound) {}

  BufferPlace(const BufferPlace& other) noexcept
      : bound_{other.bound_.address, other.bound_.binding} {
    if (!__cliffless_on_device())
      if (bound_.binding != nullptr) cliffless::retain(*bound_.binding);
  }
  BufferPlace(BufferPlace&& other) noexcept { swap(other); }
  BufferPlace& operator=(BufferPlace other) noexcept {
    swap(other);
    return *this;
  }
  ~BufferPlace() {
    if (!__cliffless_on_device())
      if (bound_.binding != nullptr) cliffless::release(*bound_.binding);
  }

  void* address() const noexcept { return bound_.address; }
  cliffless::Binding* binding() const noexcept { return bound_.binding; }
  std::uint64_t identity() const noexcept { return reinterpret_cast<std::uintptr_t>(binding()); }

private:
  void swap(BufferPlace& other) noexcept {
    std::swap(bound_.address, other.bound_.address);
    std::swap(bound_.binding, other.bound_.binding);
  }

  cliffless::BoundAddress bound_;
};

/// In a buffer, for a command. A host task cannot have its closure corrected, so it asks.
class CommandPlace : public BufferPlace {
public:
  CommandPlace() = default;
  explicit CommandPlace(const cliffless::BoundAddress& bound) noexcept
      : BufferPlace(bound), is_placeholder_(cliffless::is_placeholder(bound.binding)) {}

  bool is_placeholder() const noexcept { return is_placeholder_; }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels have no virtual calls.
  void* address() const noexcept {
    if (!__cliffless_on_device())
      if (binding() != nullptr && binding()->host_address != nullptr)
        return binding()->host_address;
    return BufferPlace::address();
  }

private:
  bool is_placeholder_ = false; ///< A kernel cannot ask the binding.
};

/// In each work-group's local memory.
class LocalPlace {
public:
  static constexpr auto space = access::address_space::local_space;

  LocalPlace() = default;
  explicit LocalPlace(const cliffless::LocalAddress& local) noexcept : local_(local) {}

  void* address() const noexcept {
    if (__cliffless_on_device())
      return static_cast<char*>(__cliffless_local_memory()) + local_.offset;
    return nullptr;
  }
  cliffless::Binding* binding() const noexcept { return nullptr; }
  std::uint64_t identity() const noexcept { return local_.identity; }

private:
  cliffless::LocalAddress local_;
};

/// What subscripting gives: a reference, or the deprecated `atomic` for the mode of that name.
template <typename T, access_mode Mode, access::address_space Space> struct Element {
  using Type = T&;
  static Type at(T* address) noexcept { return *address; }
};

template <typename T, access::address_space Space> struct Element<T, access_mode::atomic, Space> {
  using Type = atomic<T, Space>;
  static Type at(T* address) noexcept {
    return Type(multi_ptr<T, Space, access::decorated::legacy>(address));
  }
};

/// The result of `accessor[i]` while `Left` more subscripts are to come.
template <typename T, typename ElementOfT, int Rank, int Left> struct Subscripted {
  T* first;
  std::size_t position; ///< Of the subscripts so far, row-major.
  id<Rank> index;
  range<Rank> array, box;

  decltype(auto) operator[](std::size_t next) const noexcept {
    Subscripted<T, ElementOfT, Rank, Left - 1> longer{first, position * array[Rank - Left] + next,
                                                      index, array, box};
    longer.index[Rank - Left] = next;
    if constexpr (Left == 1)
      return ElementOfT::at(
          static_cast<T*>(__cliffless_element(first + longer.position, &longer.index, &box, Rank)));
    else
      return longer;
  }
};

/// The target of the conversion that only an accessor of no dimensions really has.
class NoElement {
  NoElement() = default;
};

/// Everything of an accessor but its constructors and its pointers.
template <typename DataT, int Dimensions, access_mode Mode, typename Place> class AccessorBase {
  static_assert(Dimensions >= 0 && Dimensions <= 3, "an accessor has 0 to 3 dimensions");
  static_assert(!std::is_const_v<DataT> || Mode == access_mode::read,
                "an accessor of const elements can only read");

protected:
  static constexpr int rank = rank_of(Dimensions);

public:
  using value_type = std::conditional_t<Mode == access_mode::read, const DataT, DataT>;
  using reference = value_type&;
  using const_reference = const DataT&;
  using iterator = std::conditional_t<rank == 1, value_type*, BoxIterator<value_type, rank>>;
  using const_iterator =
      std::conditional_t<rank == 1, const DataT*, BoxIterator<const DataT, rank>>;
  using reverse_iterator = std::reverse_iterator<iterator>;
  using const_reverse_iterator = std::reverse_iterator<const_iterator>;
  using difference_type = std::ptrdiff_t;
  using size_type = std::size_t;

private:
  using Access = Element<value_type, Mode, Place::space>;

public:
  size_type size() const noexcept { return range_.size(); }
  size_type byte_size() const noexcept { return size() * sizeof(DataT); }
  size_type max_size() const noexcept { return PTRDIFF_MAX / sizeof(DataT); }
  bool empty() const noexcept { return size() == 0; }
  size_type get_count() const noexcept { return size(); }
  size_type get_size() const noexcept { return byte_size(); }
  range<rank> get_range() const noexcept { return range_; }
  id<rank> get_offset() const noexcept { return offset_; }

  operator std::conditional_t<Dimensions == 0, typename Access::Type, NoElement>() const {
    return Access::at(first());
  }

  typename Access::Type operator[](id<rank> index) const {
    value_type* element = first() + detail::row_major_index(index, array_);
    if constexpr (rank > 1)
      element = static_cast<value_type*>(__cliffless_element(element, &index, &range_, rank));
    return Access::at(element);
  }

  // A template, so that an item<1>, which converts to both, takes the overload above.
  template <int D = Dimensions, std::enable_if_t<(D > 0), int> = 0>
  decltype(auto) operator[](std::size_t index) const {
    if constexpr (D == 1)
      return Access::at(first() + index);
    else // Any id will do. Clearing one takes a loop, which hides where the pointer comes from.
      return Subscripted<value_type, Access, D, D>{first(), 0, offset_, array_, range_}[index];
  }

  iterator begin() const noexcept {
    if constexpr (rank == 1)
      return first();
    else
      return {first(), range_, array_, 0};
  }
  iterator end() const noexcept { return begin() + static_cast<difference_type>(size()); }
  const_iterator cbegin() const noexcept { return begin(); }
  const_iterator cend() const noexcept { return end(); }
  reverse_iterator rbegin() const noexcept { return reverse_iterator(end()); }
  reverse_iterator rend() const noexcept { return reverse_iterator(begin()); }
  const_reverse_iterator crbegin() const noexcept { return const_reverse_iterator(cend()); }
  const_reverse_iterator crend() const noexcept { return const_reverse_iterator(cbegin()); }

  template <typename Property> bool has_property() const noexcept {
    return cliffless::properties_of(state_.binding()).template has_property<Property>();
  }
  template <typename Property> Property get_property() const {
    return cliffless::properties_of(state_.binding()).template get_property<Property>();
  }

  void swap(AccessorBase& other) noexcept { std::swap(*this, other); }

  friend bool operator==(const AccessorBase& lhs, const AccessorBase& rhs) noexcept {
    return lhs.state_.identity() == rhs.state_.identity();
  }
  friend bool operator!=(const AccessorBase& lhs, const AccessorBase& rhs) noexcept {
    return !(lhs == rhs);
  }

protected:
  template <typename, int, access_mode, typename> friend class AccessorBase;
  friend struct Internals;
  friend struct Operands;

  AccessorBase() = default;
  AccessorBase(Place place, const range<rank>& array, const range<rank>& box,
               const id<rank>& offset)
      : state_(std::move(place)), array_(array), range_(box), offset_(offset) {}
  template <typename OtherT, access_mode OtherMode>
  explicit AccessorBase(const AccessorBase<OtherT, Dimensions, OtherMode, Place>& other)
      : state_(other.state_), array_(other.array_), range_(other.range_), offset_(other.offset_) {}

  value_type* first() const noexcept {
    return static_cast<value_type*>(__cliffless_view(state_.address(), &array_, &range_, rank,
                                                     sizeof(DataT),
                                                     std::is_same_v<Place, LocalPlace>));
  }
  /// The start of the buffer, even if the accessor has an offset.
  value_type* origin() const noexcept { return first() - detail::row_major_index(offset_, array_); }

  Place state_;
  range<rank> array_, range_;
  id<rank> offset_;
};

/// Whether an accessor converts to a different one, which then only reads.
template <typename From, access_mode FromMode, typename To, access_mode ToMode>
using IfReadOnlyView =
    std::enable_if_t<std::is_same_v<const From, const To> && ToMode == access_mode::read &&
                         (FromMode == access_mode::read_write ||
                          (FromMode == access_mode::read && !std::is_same_v<From, To>)),
                     int>;

template <int Dimensions, access_mode Mode>
using IfAssignable =
    std::enable_if_t<Dimensions == 0 && Mode != access_mode::read && Mode != access_mode::atomic,
                     int>;

struct AccessorHash {
  template <typename Accessor> std::size_t operator()(const Accessor& accessor) const noexcept {
    return Internals::state(accessor).identity();
  }
};

/// Describes the two sides of a copy to the runtime.
struct Operands {
  static cliffless::Operand of(const void* address, std::size_t bytes) {
    return {nullptr, address, {bytes}};
  }

  template <typename T, int Dimensions, access_mode Mode>
  static cliffless::Operand of(const AccessorBase<T, Dimensions, Mode, CommandPlace>& accessor) {
    constexpr int last = rank_of(Dimensions) - 1;
    cliffless::Box box{accessor.range_[last] * sizeof(T)};
    if constexpr (Dimensions >= 2) {
      box.rows = accessor.range_[last - 1];
      box.row_pitch = accessor.array_[last] * sizeof(T);
    }
    if constexpr (Dimensions == 3) {
      box.planes = accessor.range_[0];
      box.plane_pitch = accessor.array_[1] * box.row_pitch;
    }
    return {accessor.state_.binding(), nullptr, box};
  }
};

} // namespace detail
CLIFFLESS_END_SYCL

/// Assignment to the one element of an accessor of no dimensions.
#define CLIFFLESS_ELEMENT_ASSIGNMENT(Accessor, mode)                                               \
  template <int D = Dimensions, detail::IfAssignable<D, mode> = 0>                                 \
  const Accessor& operator=(const std::remove_const_t<DataT>& value) const {                       \
    *this->first() = value;                                                                        \
    return *this;                                                                                  \
  }                                                                                                \
  template <int D = Dimensions, detail::IfAssignable<D, mode> = 0>                                 \
  const Accessor& operator=(std::remove_const_t<DataT>&& value) const {                            \
    *this->first() = std::move(value);                                                             \
    return *this;                                                                                  \
  }
