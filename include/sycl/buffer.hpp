#pragma once

#include <sycl/context.hpp>
#include <sycl/host_accessor.hpp>

#include <algorithm>
#include <mutex>

CLIFFLESS_BEGIN_SYCL

namespace property::buffer {

class use_mutex : public detail::Property<detail::PropertyKey::use_mutex> {
public:
  use_mutex(std::mutex& mutex) : mutex_(&mutex) {}

  std::mutex* get_mutex_ptr() const { return mutex_; }

private:
  std::mutex* mutex_;
};

class context_bound : public detail::Property<detail::PropertyKey::context_bound> {
public:
  context_bound(context bound) : context_(std::move(bound)) {}

  context get_context() const { return context_; }

private:
  context context_;
};

} // namespace property::buffer

/// With this allocator the runtime chooses the memory.
template <typename T> struct buffer_allocator {
  using value_type = T;

  buffer_allocator() = default;
  template <typename U> buffer_allocator(const buffer_allocator<U>&) noexcept {}

  T* allocate(std::size_t count) { return std::allocator<T>().allocate(count); }
  void deallocate(T* address, std::size_t count) { std::allocator<T>().deallocate(address, count); }

  template <typename U> bool operator==(const buffer_allocator<U>&) const noexcept { return true; }
  template <typename U> bool operator!=(const buffer_allocator<U>&) const noexcept { return false; }
};

namespace detail {

template <typename Container, typename T, int Dimensions>
using IfContainerOf = std::enable_if_t<
    Dimensions == 1 &&
        std::is_convertible_v<decltype(std::data(std::declval<Container&>())), const T*>,
    decltype(void(std::size(std::declval<Container&>())), 0)>;

template <typename Iterator, int Dimensions>
using IfInputIterator = std::enable_if_t<
    Dimensions == 1 &&
        std::is_base_of_v<std::input_iterator_tag,
                          typename std::iterator_traits<Iterator>::iterator_category>,
    int>;

template <typename Allocator>
using IfAllocator = decltype(void(std::declval<Allocator&>().allocate(0)), 0);

template <typename T> inline constexpr bool is_smart_pointer = false;
template <typename T> inline constexpr bool is_smart_pointer<std::weak_ptr<T>> = true;
template <typename T> inline constexpr bool is_smart_pointer<std::shared_ptr<T>> = true;

} // namespace detail

template <typename T, int Dimensions = 1,
          typename AllocatorT = buffer_allocator<std::remove_const_t<T>>>
class buffer {
  using Mutable = std::remove_const_t<T>;
  // Only the guides below deduce from a range.
  using Range = detail::GivenRange<Dimensions>;
  template <typename U>
  using Rebound =
      typename std::allocator_traits<AllocatorT>::template rebind_alloc<std::remove_const_t<U>>;

public:
  using value_type = T;
  using reference = value_type&;
  using const_reference = const value_type&;
  using allocator_type = AllocatorT;

  buffer(const Range& extent, AllocatorT allocator, const property_list& properties = {})
      : buffer(cliffless::HostData{}, extent, std::move(allocator), properties) {}
  buffer(const Range& extent, const property_list& properties = {})
      : buffer(extent, AllocatorT(), properties) {}

  buffer(Mutable* data, const Range& extent, AllocatorT allocator,
         const property_list& properties = {})
      : buffer(cliffless::HostData{data, !std::is_const_v<T>, true, {}}, extent,
               std::move(allocator), properties) {}
  buffer(Mutable* data, const Range& extent, const property_list& properties = {})
      : buffer(data, extent, AllocatorT(), properties) {}

  // Templates, so that a null pointer takes the two above.
  template <typename = void>
  buffer(const Mutable* data, const Range& extent, AllocatorT allocator,
         const property_list& properties = {})
      : buffer(cliffless::HostData{const_cast<Mutable*>(data), false, true, {}}, extent,
               std::move(allocator), properties) {}
  template <typename = void>
  buffer(const Mutable* data, const Range& extent, const property_list& properties = {})
      : buffer(data, extent, AllocatorT(), properties) {}

  template <typename Container, detail::IfContainerOf<Container, T, Dimensions> = 0>
  buffer(Container& container, AllocatorT allocator, const property_list& properties = {})
      : buffer(std::data(container), Range(std::size(container)), std::move(allocator),
               properties) {}
  template <typename Container, detail::IfContainerOf<Container, T, Dimensions> = 0>
  buffer(Container& container, const property_list& properties = {})
      : buffer(container, AllocatorT(), properties) {}

  buffer(const std::shared_ptr<T>& data, const Range& extent, AllocatorT allocator,
         const property_list& properties = {})
      : buffer(shared_data(data), extent, std::move(allocator), properties) {}
  buffer(const std::shared_ptr<T>& data, const Range& extent, const property_list& properties = {})
      : buffer(data, extent, AllocatorT(), properties) {}
  template <typename = void>
  buffer(const std::shared_ptr<T[]>& data, const Range& extent, AllocatorT allocator,
         const property_list& properties = {})
      : buffer(shared_data(data), extent, std::move(allocator), properties) {}
  template <typename = void>
  buffer(const std::shared_ptr<T[]>& data, const Range& extent,
         const property_list& properties = {})
      : buffer(data, extent, AllocatorT(), properties) {}

  template <typename Iterator, detail::IfInputIterator<Iterator, Dimensions> = 0>
  buffer(Iterator first, Iterator last, AllocatorT allocator, const property_list& properties = {})
      : allocator_(std::move(allocator)) {
    using Category = typename std::iterator_traits<Iterator>::iterator_category;
    if constexpr (std::is_base_of_v<std::forward_iterator_tag, Category>) {
      create_from(first, last, properties);
    } else {
      const std::vector<Mutable> elements(first, last);
      create_from(elements.begin(), elements.end(), properties);
    }
  }
  template <typename Iterator, detail::IfInputIterator<Iterator, Dimensions> = 0>
  buffer(Iterator first, Iterator last, const property_list& properties = {})
      : buffer(first, last, AllocatorT(), properties) {}

  buffer(buffer& parent, const id<Dimensions>& base, const range<Dimensions>& extent)
      : range_(extent), allocator_(parent.allocator_) {
    if (!detail::box_fits(extent, base, parent.range_))
      detail::throw_error(errc::invalid, "the sub-buffer exceeds its parent's range");
    std::size_t rows = 1;
    for (int d = 1; d < Dimensions; ++d) {
      rows *= extent[d - 1];
      if (rows > 1 && extent[d] != parent.range_[d])
        detail::throw_error(errc::invalid, "the sub-buffer is not contiguous in its parent");
    }
    state_ = cliffless::create_sub_buffer(
        parent.state_, detail::row_major_index(base, parent.range_) * sizeof(T), byte_size());
  }

  buffer(const buffer& other)
      : state_(cliffless::reference_for_copy(other.state_)), range_(other.range_),
        allocator_(other.allocator_) {}
  buffer(buffer&& other) noexcept
      : state_(cliffless::reference_for_copy(std::move(other.state_))), range_(other.range_),
        allocator_(std::move(other.allocator_)) {}
  buffer& operator=(const buffer&) = default;
  buffer& operator=(buffer&&) noexcept = default;
  ~buffer() = default;

  range<Dimensions> get_range() const { return range_; }
  std::size_t size() const noexcept { return range_.size(); }
  std::size_t byte_size() const noexcept { return size() * sizeof(T); }
  std::size_t get_count() const { return size(); }
  std::size_t get_size() const { return byte_size(); }
  AllocatorT get_allocator() const { return allocator_; }
  bool is_sub_buffer() const { return cliffless::is_sub_buffer(*state_); }

  template <access_mode Mode = detail::default_mode<T>, target Target = target::device>
  accessor<T, Dimensions, Mode, Target> get_access(handler& group) {
    return {*this, group};
  }
  template <access_mode Mode = detail::default_mode<T>, target Target = target::device>
  accessor<T, Dimensions, Mode, Target> get_access(handler& group, range<Dimensions> box,
                                                   id<Dimensions> offset = {}) {
    return {*this, group, box, offset};
  }
  template <access_mode Mode>
  accessor<T, Dimensions, Mode, target::host_buffer> get_access(detail::CallSite = {}) {
    return {*this};
  }
  template <access_mode Mode>
  accessor<T, Dimensions, Mode, target::host_buffer>
  get_access(range<Dimensions> box, id<Dimensions> offset = {}, detail::CallSite = {}) {
    return {*this, box, offset};
  }
  template <typename... Arguments> auto get_access(Arguments&&... arguments) {
    return accessor(*this, std::forward<Arguments>(arguments)...);
  }
  // No default argument can follow a pack.
  template <typename = void> auto get_host_access(detail::CallSite = {}) {
    return host_accessor(*this);
  }
  template <typename A> auto get_host_access(const A& a, detail::CallSite = {}) {
    return host_accessor(*this, a);
  }
  template <typename A, typename B>
  auto get_host_access(const A& a, const B& b, detail::CallSite = {}) {
    return host_accessor(*this, a, b);
  }
  template <typename A, typename B, typename C>
  auto get_host_access(const A& a, const B& b, const C& c, detail::CallSite = {}) {
    return host_accessor(*this, a, b, c);
  }
  template <typename A, typename B, typename C, typename D>
  auto get_host_access(const A& a, const B& b, const C& c, const D& d, detail::CallSite = {}) {
    return host_accessor(*this, a, b, c, d);
  }

  template <typename Destination = std::nullptr_t>
  void set_final_data(Destination destination = nullptr) {
    const auto copy_to = [count = size()](const void* data, auto output) {
      std::copy_n(static_cast<const T*>(data), count, output);
    };
    std::function<void(const void*)> deliver;
    if constexpr (detail::is_smart_pointer<Destination>) {
      deliver = [copy_to, weak = std::weak_ptr(destination)](const void* data) {
        if (const auto alive = weak.lock()) copy_to(data, alive.get());
      };
    } else if constexpr (std::is_pointer_v<Destination>) {
      if (destination != nullptr)
        deliver = [copy_to, destination](const void* data) {
          if (data != destination)
            copy_to(data, static_cast<std::conditional_t<std::is_same_v<Destination, void*>,
                                                         Mutable*, Destination>>(destination));
        };
    } else if constexpr (!std::is_null_pointer_v<Destination>) {
      deliver = [copy_to, destination](const void* data) { copy_to(data, destination); };
    }
    cliffless::set_final_data(*state_, std::move(deliver));
  }

  void set_write_back(bool enabled = true) { cliffless::set_write_back(*state_, enabled); }

  template <typename U, int NewDimensions>
  buffer<U, NewDimensions, Rebound<U>> reinterpret(range<NewDimensions> extent) const {
    if (detail::checked_bytes(extent, sizeof(U)) != byte_size())
      detail::throw_error(errc::invalid, "a reinterpreted buffer must keep its size in bytes");
    return {detail::Internals{}, state_, extent, Rebound<U>(allocator_)};
  }

  template <
      typename U, int NewDimensions = Dimensions,
      std::enable_if_t<
          NewDimensions == 1 || (NewDimensions == Dimensions && sizeof(U) == sizeof(T)), int> = 0>
  buffer<U, NewDimensions, Rebound<U>> reinterpret() const {
    if constexpr (NewDimensions == 1)
      return reinterpret<U, 1>(range<1>(byte_size() / sizeof(U)));
    else
      return reinterpret<U, Dimensions>(range_);
  }

  template <typename Property> bool has_property() const noexcept {
    return cliffless::properties_of(*state_).template has_property<Property>();
  }
  template <typename Property> Property get_property() const {
    return cliffless::properties_of(*state_).template get_property<Property>();
  }

  friend bool operator==(const buffer& lhs, const buffer& rhs) noexcept {
    return lhs.state_ == rhs.state_ && lhs.range_ == rhs.range_;
  }
  friend bool operator!=(const buffer& lhs, const buffer& rhs) noexcept { return !(lhs == rhs); }

private:
  template <typename, int, typename> friend class buffer;
  friend struct detail::Internals;

  buffer(detail::Internals, std::shared_ptr<cliffless::Buffer> state, const Range& extent,
         AllocatorT allocator)
      : state_(std::move(state)), range_(extent), allocator_(std::move(allocator)) {}

  buffer(cliffless::HostData host, const Range& extent, AllocatorT allocator,
         const property_list& properties)
      : range_(extent), allocator_(std::move(allocator)) {
    create(std::move(host), properties);
  }

  template <typename Pointer> static cliffless::HostData shared_data(const Pointer& data) {
    return {const_cast<Mutable*>(data.get()), !std::is_const_v<T>, true, data};
  }

  void create(cliffless::HostData host, const property_list& properties) {
    const std::size_t bytes = detail::checked_bytes(range_, sizeof(T));
    if constexpr (!std::is_same_v<AllocatorT, buffer_allocator<Mutable>>) {
      if (host.address == nullptr && bytes != 0) {
        auto* address = allocator_.allocate(size());
        const auto release = [allocator = allocator_, count = size()](auto* memory) mutable {
          allocator.deallocate(memory, count);
        };
        host = {address, true, false, std::shared_ptr<const void>(address, release)};
      }
    }
    state_ = cliffless::create_buffer(bytes, alignof(T), std::move(host), properties);
  }

  template <typename Iterator>
  void create_from(Iterator first, Iterator last, const property_list& properties) {
    range_ = static_cast<std::size_t>(std::distance(first, last));
    create({}, properties);
    std::uninitialized_copy(first, last,
                            static_cast<Mutable*>(cliffless::initial_contents(*state_)));
  }

  std::shared_ptr<cliffless::Buffer> state_;
  range<Dimensions> range_;
  AllocatorT allocator_;
};

template <typename Iterator, typename AllocatorT, detail::IfAllocator<AllocatorT> = 0>
buffer(Iterator, Iterator, AllocatorT, const property_list& = {})
    -> buffer<typename std::iterator_traits<Iterator>::value_type, 1, AllocatorT>;
template <typename Iterator>
buffer(Iterator, Iterator, const property_list& = {})
    -> buffer<typename std::iterator_traits<Iterator>::value_type, 1>;
template <typename T, int Dimensions, typename AllocatorT, detail::IfAllocator<AllocatorT> = 0>
buffer(const T*, const range<Dimensions>&, AllocatorT, const property_list& = {})
    -> buffer<T, Dimensions, AllocatorT>;
template <typename T, int Dimensions>
buffer(const T*, const range<Dimensions>&, const property_list& = {}) -> buffer<T, Dimensions>;
template <typename T> buffer(const T*, std::size_t, const property_list& = {}) -> buffer<T, 1>;
template <typename T, int Dimensions>
buffer(const std::shared_ptr<T>&, const range<Dimensions>&, const property_list& = {})
    -> buffer<std::remove_extent_t<T>, Dimensions>;
template <typename Container, typename AllocatorT, detail::IfAllocator<AllocatorT> = 0,
          detail::IfContainerOf<Container, typename Container::value_type, 1> = 0>
buffer(Container&, AllocatorT, const property_list& = {})
    -> buffer<typename Container::value_type, 1, AllocatorT>;
template <typename Container,
          detail::IfContainerOf<Container, typename Container::value_type, 1> = 0>
buffer(Container&, const property_list& = {}) -> buffer<typename Container::value_type, 1>;

#define CLIFFLESS_BUFFER_PROPERTY(name)                                                            \
  template <typename T, int Dimensions, typename AllocatorT>                                       \
  struct is_property_of<property::buffer::name, buffer<T, Dimensions, AllocatorT>>                 \
      : std::true_type {};

CLIFFLESS_BUFFER_PROPERTY(use_host_ptr)
CLIFFLESS_BUFFER_PROPERTY(use_mutex)
CLIFFLESS_BUFFER_PROPERTY(context_bound)

#undef CLIFFLESS_BUFFER_PROPERTY

CLIFFLESS_END_SYCL

template <typename T, int Dimensions, typename AllocatorT>
struct std::hash<sycl::buffer<T, Dimensions, AllocatorT>>
    : sycl::detail::HandleHash<sycl::buffer<T, Dimensions, AllocatorT>> {};
