// The constructors of the accessors that view a buffer.
#pragma once

#include <sycl/detail/accessor_base.hpp>

CLIFFLESS_BEGIN_SYCL

template <typename T, int Dimensions, typename AllocatorT> class buffer;
class handler;

namespace detail {

template <typename Tag> struct TagTraits {};
template <access_mode Mode, target Target> struct TagTraits<mode_target_tag_t<Mode, Target>> {
  static constexpr access_mode mode = Mode;
  static constexpr target site = Target;
};
template <access_mode Mode>
struct TagTraits<mode_tag_t<Mode>> : TagTraits<mode_target_tag_t<Mode, target::device>> {};

constexpr access_mode without_discard(access_mode mode) {
  if (mode == access_mode::discard_write) return access_mode::write;
  return mode == access_mode::discard_read_write ? access_mode::read_write : mode;
}

template <typename Tag, access_mode Mode>
using IfTagFor = std::enable_if_t<TagTraits<Tag>::mode == without_discard(Mode), int>;

/// A buffer with any allocator that an accessor of this type and mode can view.
template <typename DataT, int Rank, access_mode Mode> struct Viewed {
  template <typename T, typename Allocator,
            std::enable_if_t<std::is_same_v<const T, const DataT> &&
                                 (!std::is_const_v<T> || Mode == access_mode::read),
                             int> = 0>
  Viewed(buffer<T, Rank, Allocator>& source)
      : state(Internals::state(source)), extent(source.get_range()) {}

  const std::shared_ptr<cliffless::Buffer>& state;
  range<Rank> extent;
};

template <typename DataT, int Dimensions, access_mode Mode, cliffless::AccessRequest::UsedBy User,
          typename Place = std::conditional_t<User == cliffless::AccessRequest::UsedBy::host,
                                              BufferPlace, CommandPlace>>
class BufferAccessor : public AccessorBase<DataT, Dimensions, Mode, Place> {
  using Base = AccessorBase<DataT, Dimensions, Mode, Place>;

protected:
  using Range = range<rank_of(Dimensions)>;
  using Id = id<rank_of(Dimensions)>;
  using Source = Viewed<DataT, rank_of(Dimensions), Mode>;

  BufferAccessor() = default;
  template <typename OtherT, access_mode OtherMode>
  explicit BufferAccessor(const BufferAccessor<OtherT, Dimensions, OtherMode, User>& other)
      : Base(other) {}

  BufferAccessor(cliffless::CommandGroup* group, const property_list& properties,
                 const Source& source)
      : BufferAccessor(group, properties, source, whole(source)) {}
  BufferAccessor(cliffless::CommandGroup* group, const property_list& properties,
                 const Source& source, const Range& box, const Id& offset = {})
      : Base(bind(group, properties, source, box, offset), source.extent, box, offset) {}

private:
  static Range whole(const Source& source) {
    if constexpr (Dimensions == 0)
      return Range(source.extent[0] == 0 ? 0 : 1);
    else
      return source.extent;
  }

  static Place bind(cliffless::CommandGroup* group, const property_list& properties,
                    const Source& source, const Range& box, const Id& offset) {
    if (!detail::box_fits(box, offset, source.extent))
      throw_error(errc::invalid, "the accessor's range and offset exceed the buffer's range");
    const cliffless::AccessRequest request{
        User, Mode != access_mode::read, Mode != without_discard(Mode), box == source.extent,
        detail::row_major_index(offset, source.extent) * sizeof(DataT)};
    return Place(cliffless::bind(source.state, request, properties, group));
  }
};

} // namespace detail
CLIFFLESS_END_SYCL

#define CLIFFLESS_UNPACK(...) __VA_ARGS__

/// Two constructors, with and without a tag. `parameters` and `arguments` are in parentheses, and
/// are what follows the buffer. So is `last`, which follows the properties.
#define CLIFFLESS_ACCESSOR_CONSTRUCTORS(Accessor, group, parameters, arguments, last)              \
  Accessor(                                                                                        \
      const typename Base::Source& source CLIFFLESS_UNPACK parameters,                             \
      const property_list& properties = {} CLIFFLESS_UNPACK last)                                  \
      : Base(group, properties, source CLIFFLESS_UNPACK arguments) {}                              \
  template <typename Tag, detail::IfTagFor<Tag, AccessMode> = 0>                                   \
  Accessor(                                                                                        \
      const typename Base::Source& source CLIFFLESS_UNPACK parameters, Tag,                        \
      const property_list& properties = {} CLIFFLESS_UNPACK last)                                  \
      : Base(group, properties, source CLIFFLESS_UNPACK arguments) {}

/// All the constructors that take no handler. The first lets a buffer convert implicitly.
#define CLIFFLESS_ACCESSOR_CONSTRUCTORS_WITHOUT_HANDLER(Accessor, last)                            \
  Accessor() = default;                                                                            \
  template <typename T, typename Allocator>                                                        \
  Accessor(buffer<T, detail::rank_of(Dimensions), Allocator>& source CLIFFLESS_UNPACK last)        \
      : Base(nullptr, {}, source) {}                                                               \
  CLIFFLESS_ACCESSOR_CONSTRUCTORS(Accessor, nullptr, (), (), last)                                 \
  CLIFFLESS_ACCESSOR_CONSTRUCTORS(Accessor, nullptr, (, typename Base::Range box), (, box), last)  \
  CLIFFLESS_ACCESSOR_CONSTRUCTORS(Accessor, nullptr,                                               \
                                  (, typename Base::Range box, typename Base::Id offset),          \
                                  (, box, offset), last)
