#pragma once

#include <sycl/accessor.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail {

template <typename DataT, int Dimensions, access_mode Mode>
class LocalAccessor : public AccessorBase<DataT, Dimensions, Mode, LocalPlace> {
  using Base = AccessorBase<DataT, Dimensions, Mode, LocalPlace>;

public:
  using typename Base::value_type;
  template <access::decorated IsDecorated>
  using accessor_ptr = multi_ptr<value_type, access::address_space::local_space, IsDecorated>;

  LocalAccessor() = default;

  template <int D = Dimensions, std::enable_if_t<D == 0, int> = 0>
  LocalAccessor(handler& group, const property_list& = {}) : Base(reserve(1, group), 1, 1, {}) {}

  template <int D = Dimensions, std::enable_if_t<(D > 0), int> = 0>
  LocalAccessor(range<rank_of(Dimensions)> extent, handler& group, const property_list& = {})
      : Base(reserve(extent, group), extent, extent, {}) {}

  template <access::decorated IsDecorated>
  accessor_ptr<IsDecorated> get_multi_ptr() const noexcept {
    return accessor_ptr<IsDecorated>(this->first());
  }
  auto get_pointer() const noexcept { return get_multi_ptr<access::decorated::legacy>(); }

protected:
  template <typename OtherT, access_mode OtherMode>
  explicit LocalAccessor(const LocalAccessor<OtherT, Dimensions, OtherMode>& other) : Base(other) {}

private:
  static LocalPlace reserve(const range<rank_of(Dimensions)>& extent, handler& group) {
    return LocalPlace(cliffless::reserve_local_memory(
        *Internals::state(group), detail::checked_bytes(extent, sizeof(DataT)), alignof(DataT)));
  }
};

} // namespace detail

template <typename DataT, int Dimensions = 1>
class local_accessor
    : public detail::LocalAccessor<DataT, Dimensions, detail::default_mode<DataT>> {
  using Base = detail::LocalAccessor<DataT, Dimensions, detail::default_mode<DataT>>;

public:
  using Base::Base;

  local_accessor() = default;
  template <typename OtherT, detail::IfReadOnlyView<OtherT, detail::default_mode<OtherT>, DataT,
                                                    detail::default_mode<DataT>> = 0>
  local_accessor(const local_accessor<OtherT, Dimensions>& other) : Base(other) {}

  CLIFFLESS_ELEMENT_ASSIGNMENT(local_accessor, detail::default_mode<DataT>)
};

/// The deprecated spelling of a local accessor.
template <typename DataT, int Dimensions, access_mode AccessMode, access::placeholder IsPlaceholder>
class accessor<DataT, Dimensions, AccessMode, target::local, IsPlaceholder>
    : public detail::LocalAccessor<DataT, Dimensions, AccessMode> {
public:
  using detail::LocalAccessor<DataT, Dimensions, AccessMode>::LocalAccessor;

  CLIFFLESS_ELEMENT_ASSIGNMENT(accessor, AccessMode)
};

CLIFFLESS_END_SYCL

template <typename DataT, int Dimensions>
struct std::hash<sycl::local_accessor<DataT, Dimensions>> : sycl::detail::AccessorHash {};
