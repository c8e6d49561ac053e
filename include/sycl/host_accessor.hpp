#pragma once

#include <sycl/accessor.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail {

/// As a default argument, it tells the runtime which line makes a host accessor.
struct CallSite {
  enum class Line : unsigned {};

  CallSite(Line line = Line(__builtin_LINE()), const char* file = __builtin_FILE()) noexcept {
    cliffless::announce_host_accessor(file, unsigned(line));
  }
};

} // namespace detail

template <typename DataT, int Dimensions = 1, access_mode AccessMode = detail::default_mode<DataT>>
class host_accessor : public detail::BufferAccessor<DataT, Dimensions, AccessMode,
                                                    cliffless::AccessRequest::UsedBy::host> {
  using Base =
      detail::BufferAccessor<DataT, Dimensions, AccessMode, cliffless::AccessRequest::UsedBy::host>;

public:
  CLIFFLESS_ACCESSOR_CONSTRUCTORS_WITHOUT_HANDLER(host_accessor, (, detail::CallSite = {}))

  template <typename OtherT, access_mode OtherMode,
            detail::IfReadOnlyView<OtherT, OtherMode, DataT, AccessMode> = 0>
  host_accessor(const host_accessor<OtherT, Dimensions, OtherMode>& other) : Base(other) {}

  CLIFFLESS_ELEMENT_ASSIGNMENT(host_accessor, AccessMode)

  typename Base::value_type* get_pointer() const noexcept { return this->origin(); }
};

#define CLIFFLESS_HOST_ACCESSOR_GUIDES(...)                                                        \
  template <typename T, int D, typename Allocator>                                                 \
  host_accessor(__VA_ARGS__, const property_list& = {}) -> host_accessor<T, D>;                    \
  template <typename T, int D, typename Allocator, access_mode Mode>                               \
  host_accessor(__VA_ARGS__, mode_tag_t<Mode>, const property_list& = {})                          \
      -> host_accessor<T, D, Mode>;

CLIFFLESS_HOST_ACCESSOR_GUIDES(buffer<T, D, Allocator>&)
CLIFFLESS_HOST_ACCESSOR_GUIDES(buffer<T, D, Allocator>&, detail::GivenRange<D>)
CLIFFLESS_HOST_ACCESSOR_GUIDES(buffer<T, D, Allocator>&, detail::GivenRange<D>, detail::GivenId<D>)

#undef CLIFFLESS_HOST_ACCESSOR_GUIDES

template <typename DataT, int Dimensions, access_mode Mode>
struct is_property_of<property::no_init, host_accessor<DataT, Dimensions, Mode>> : std::true_type {
};

/// The deprecated spelling of a host accessor.
template <typename DataT, int Dimensions, access_mode AccessMode, access::placeholder IsPlaceholder>
class accessor<DataT, Dimensions, AccessMode, target::host_buffer, IsPlaceholder>
    : public host_accessor<DataT, Dimensions, AccessMode> {
public:
  using host_accessor<DataT, Dimensions, AccessMode>::host_accessor;

  CLIFFLESS_ELEMENT_ASSIGNMENT(accessor, AccessMode)

  bool is_placeholder() const noexcept { return false; }
};

CLIFFLESS_END_SYCL

template <typename DataT, int Dimensions, sycl::access_mode Mode>
struct std::hash<sycl::host_accessor<DataT, Dimensions, Mode>> : sycl::detail::AccessorHash {};
