#pragma once

#include <sycl/detail/buffer_accessor.hpp>
#include <sycl/handler.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail {
template <typename DataT, int Dimensions, access_mode Mode, target Target>
using CommandAccessor =
    BufferAccessor<DataT, Dimensions, Mode,
                   Target == target::host_task ? cliffless::AccessRequest::UsedBy::host_task
                                               : cliffless::AccessRequest::UsedBy::device>;
} // namespace detail

template <typename DataT, int Dimensions = 1, access_mode AccessMode = detail::default_mode<DataT>,
          target AccessTarget = target::device,
          access::placeholder IsPlaceholder = access::placeholder::false_t>
class accessor : public detail::CommandAccessor<DataT, Dimensions, AccessMode, AccessTarget> {
  using Base = detail::CommandAccessor<DataT, Dimensions, AccessMode, AccessTarget>;
  static_assert(AccessTarget < target::image,
                "SYCL 2020 has classes of their own for image accessors");

public:
  using typename Base::value_type;
  template <access::decorated IsDecorated>
  using accessor_ptr = multi_ptr<value_type, access::address_space::global_space, IsDecorated>;

  CLIFFLESS_ACCESSOR_CONSTRUCTORS_WITHOUT_HANDLER(accessor, ())
  CLIFFLESS_ACCESSOR_CONSTRUCTORS(accessor, detail::Internals::state(group), (, handler& group), (),
                                  ())
  CLIFFLESS_ACCESSOR_CONSTRUCTORS(accessor, detail::Internals::state(group),
                                  (, handler& group, typename Base::Range box), (, box), ())
  CLIFFLESS_ACCESSOR_CONSTRUCTORS(accessor, detail::Internals::state(group),
                                  (, handler& group, typename Base::Range box,
                                   typename Base::Id offset),
                                  (, box, offset), ())

  template <typename OtherT, access_mode OtherMode, access::placeholder OtherPlaceholder,
            detail::IfReadOnlyView<OtherT, OtherMode, DataT, AccessMode> = 0>
  accessor(const accessor<OtherT, Dimensions, OtherMode, AccessTarget, OtherPlaceholder>& other)
      : Base(other) {}

  /// The placeholder argument means nothing in SYCL 2020.
  template <access::placeholder OtherPlaceholder>
  accessor(const accessor<DataT, Dimensions, AccessMode, AccessTarget, OtherPlaceholder>& other)
      : Base(other) {}

  CLIFFLESS_ELEMENT_ASSIGNMENT(accessor, AccessMode)

  bool is_placeholder() const noexcept { return this->state_.is_placeholder(); }

  auto get_pointer() const noexcept {
    if constexpr (AccessTarget == target::host_task)
      return this->origin();
    else if constexpr (AccessTarget == target::constant_buffer)
      return constant_ptr<DataT>(const_cast<DataT*>(this->origin()));
    else
      return global_ptr<value_type>(this->origin());
  }

  template <access::decorated IsDecorated>
  accessor_ptr<IsDecorated> get_multi_ptr() const noexcept {
    return accessor_ptr<IsDecorated>(this->origin());
  }
};

#define CLIFFLESS_ACCESSOR_GUIDES(...)                                                             \
  template <typename T, int D, typename Allocator>                                                 \
  accessor(__VA_ARGS__, const property_list& = {}) -> accessor<T, D>;                              \
  template <typename T, int D, typename Allocator, typename Tag>                                   \
  accessor(__VA_ARGS__, Tag, const property_list& = {})                                            \
      -> accessor<T, D, detail::TagTraits<Tag>::mode, detail::TagTraits<Tag>::site>;

CLIFFLESS_ACCESSOR_GUIDES(buffer<T, D, Allocator>&)
CLIFFLESS_ACCESSOR_GUIDES(buffer<T, D, Allocator>&, detail::GivenRange<D>)
CLIFFLESS_ACCESSOR_GUIDES(buffer<T, D, Allocator>&, detail::GivenRange<D>, detail::GivenId<D>)
CLIFFLESS_ACCESSOR_GUIDES(buffer<T, D, Allocator>&, handler&)
CLIFFLESS_ACCESSOR_GUIDES(buffer<T, D, Allocator>&, handler&, detail::GivenRange<D>)
CLIFFLESS_ACCESSOR_GUIDES(buffer<T, D, Allocator>&, handler&, detail::GivenRange<D>,
                          detail::GivenId<D>)

#undef CLIFFLESS_ACCESSOR_GUIDES

template <typename DataT, int Dimensions, access_mode Mode, target Target,
          access::placeholder IsPlaceholder>
struct is_property_of<property::no_init, accessor<DataT, Dimensions, Mode, Target, IsPlaceholder>>
    : std::true_type {};

CLIFFLESS_END_SYCL

template <typename DataT, int Dimensions, sycl::access_mode Mode, sycl::target Target,
          sycl::access::placeholder IsPlaceholder>
struct std::hash<sycl::accessor<DataT, Dimensions, Mode, Target, IsPlaceholder>>
    : sycl::detail::AccessorHash {};
