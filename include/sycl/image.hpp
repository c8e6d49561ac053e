// Images are buffers of bytes. No device has aspect::image, so only the host and its tasks can use
// them.
#pragma once

#include <sycl/buffer.hpp>
#include <sycl/detail/pixels.hpp>

CLIFFLESS_BEGIN_SYCL

namespace property::image {
using buffer::context_bound;
using buffer::use_host_ptr;
using buffer::use_mutex;
} // namespace property::image

using image_allocator = buffer_allocator<std::byte>;

enum class image_target { device, host_task };

template <typename DataT, int Dimensions, access_mode AccessMode,
          image_target AccessTarget = image_target::device>
class unsampled_image_accessor;
template <typename DataT, int Dimensions = 1, access_mode AccessMode = detail::default_mode<DataT>>
class host_unsampled_image_accessor;
template <typename DataT, int Dimensions, image_target AccessTarget = image_target::device>
class sampled_image_accessor;
template <typename DataT, int Dimensions> class host_sampled_image_accessor;

namespace detail {

/// The program's memory behind an image, as a pointer or a shared_ptr. `Void` may be const.
template <typename Void> struct HostPixels {
  HostPixels(std::nullptr_t) {}
  HostPixels(Void* address)
      : address(const_cast<std::byte*>(static_cast<const std::byte*>(address))) {}
  HostPixels(const std::shared_ptr<Void>& shared) : HostPixels(shared.get()) {
    if (shared) owner = {shared, address};
  }

  std::byte* address = nullptr;
  std::shared_ptr<std::byte> owner;
};

/// Stands for the pitch that an image of one dimension cannot have.
class NoPitch {
  template <int, typename> friend class Image;
  explicit NoPitch() = default;
};

template <int Dimensions, typename AllocatorT>
class Image : public Handle<Image<Dimensions, AllocatorT>, buffer<std::byte, 1, AllocatorT>> {
  using Bytes = buffer<std::byte, 1, AllocatorT>;

protected:
  using Pitch = std::conditional_t<Dimensions == 1, NoPitch, range<rank_of(Dimensions - 1)>>;

public:
  range<Dimensions> get_range() const { return to_range<Dimensions>(pixels_.extent()); }
  template <int D = Dimensions, std::enable_if_t<(D > 1), int> = 0> range<D - 1> get_pitch() const {
    return to_range<D - 1>(pixels_.pitch());
  }
  std::size_t size() const noexcept { return pixels_.count(); }
  std::size_t byte_size() const noexcept { return this->state_.byte_size(); }
  AllocatorT get_allocator() const { return this->state_.get_allocator(); }

  template <typename Property> bool has_property() const noexcept {
    return this->state_.template has_property<Property>();
  }
  template <typename Property> Property get_property() const {
    return this->state_.template get_property<Property>();
  }

protected:
  template <typename, int, typename> friend class ImageAccessor;

  static Pitch packed() { return Pitch(); }

  template <typename Void>
  Image(const HostPixels<Void>& host, image_format format, const image_sampler& sampler,
        const range<Dimensions>& extent, const Pitch& pitch, const AllocatorT& allocator,
        const property_list& properties)
      : Image(host, Pixels(format, Dimensions, to_sizes(extent, 1), to_sizes(pitch, 0)), sampler,
              allocator, properties) {}

private:
  template <typename Void>
  Image(const HostPixels<Void>& host, const Pixels& pixels, const image_sampler& sampler,
        const AllocatorT& allocator, const property_list& properties)
      : Image::Handle(host.owner ? Bytes(host.owner, pixels.pitch()[2], allocator, properties)
                                 : Bytes(host.address, pixels.pitch()[2], allocator, properties)),
        pixels_(pixels), sampler_(sampler) {}

  template <typename Range> static Pixels::Sizes to_sizes(const Range& given, std::size_t unused) {
    Pixels::Sizes sizes{unused, unused, unused};
    if constexpr (!std::is_same_v<Range, NoPitch>)
      for (int d = 0; d < Range::dimensions; ++d) sizes[d] = given[d];
    return sizes;
  }

  template <int Count> static range<Count> to_range(const Pixels::Sizes& sizes) {
    range<Count> result;
    for (int d = 0; d < Count; ++d) result[d] = sizes[d];
    return result;
  }

  Pixels pixels_;
  image_sampler sampler_;
};

} // namespace detail

/// Four constructors, with and without a pitch and an allocator. `parameters` and `arguments` are
/// in parentheses, and are what precedes the range.
#define CLIFFLESS_IMAGE_CONSTRUCTORS(Image, parameters, arguments)                                 \
  Image(CLIFFLESS_UNPACK parameters, const range<Dimensions>& extent,                              \
        const typename Base::Pitch& pitch, AllocatorT allocator,                                   \
        const property_list& properties = {})                                                      \
      : Base(CLIFFLESS_UNPACK arguments, extent, pitch, allocator, properties) {}                  \
  Image(CLIFFLESS_UNPACK parameters, const range<Dimensions>& extent,                              \
        const typename Base::Pitch& pitch, const property_list& properties = {})                   \
      : Base(CLIFFLESS_UNPACK arguments, extent, pitch, AllocatorT(), properties) {}               \
  Image(CLIFFLESS_UNPACK parameters, const range<Dimensions>& extent, AllocatorT allocator,        \
        const property_list& properties = {})                                                      \
      : Base(CLIFFLESS_UNPACK arguments, extent, Base::packed(), allocator, properties) {}         \
  Image(CLIFFLESS_UNPACK parameters, const range<Dimensions>& extent,                              \
        const property_list& properties = {})                                                      \
      : Base(CLIFFLESS_UNPACK arguments, extent, Base::packed(), AllocatorT(), properties) {}

template <int Dimensions = 1, typename AllocatorT = image_allocator>
class unsampled_image : public detail::Image<Dimensions, AllocatorT> {
  using Base = detail::Image<Dimensions, AllocatorT>;
  using Host = detail::HostPixels<void>;

public:
  CLIFFLESS_IMAGE_CONSTRUCTORS(unsampled_image, (image_format format), (Host(nullptr), format, {}))
  CLIFFLESS_IMAGE_CONSTRUCTORS(unsampled_image, (const Host& host, image_format format),
                               (host, format, {}))

  template <typename DataT, access_mode Mode = detail::default_mode<DataT>,
            image_target Target = image_target::device>
  unsampled_image_accessor<DataT, Dimensions, Mode, Target>
  get_access(handler& group, const property_list& properties = {}) {
    return {*this, group, properties};
  }
  template <typename DataT, access_mode Mode = detail::default_mode<DataT>>
  host_unsampled_image_accessor<DataT, Dimensions, Mode>
  get_host_access(const property_list& properties = {}) {
    return {*this, properties};
  }

  /// Memory of any type receives the image's bytes.
  template <typename Destination = std::nullptr_t>
  void set_final_data(Destination destination = nullptr) {
    if constexpr (detail::is_smart_pointer<Destination>)
      this->state_.set_final_data(
          std::reinterpret_pointer_cast<std::byte>(std::weak_ptr(destination).lock()));
    else if constexpr (std::is_pointer_v<Destination>)
      this->state_.set_final_data(static_cast<void*>(destination));
    else
      this->state_.set_final_data(destination);
  }
  void set_write_back(bool enabled = true) { this->state_.set_write_back(enabled); }
};

template <int Dimensions = 1, typename AllocatorT = image_allocator>
class sampled_image : public detail::Image<Dimensions, AllocatorT> {
  using Base = detail::Image<Dimensions, AllocatorT>;
  using Host = detail::HostPixels<const void>;

public:
  CLIFFLESS_IMAGE_CONSTRUCTORS(sampled_image,
                               (const Host& host, image_format format, image_sampler sampler),
                               (host, format, sampler))

  template <typename DataT, image_target Target = image_target::device>
  sampled_image_accessor<DataT, Dimensions, Target>
  get_access(handler& group, const property_list& properties = {}) {
    return {*this, group, properties};
  }
  template <typename DataT>
  host_sampled_image_accessor<DataT, Dimensions>
  get_host_access(const property_list& properties = {}) {
    return {*this, properties};
  }
};

#undef CLIFFLESS_IMAGE_CONSTRUCTORS

template <typename Property, int Dimensions, typename AllocatorT>
struct is_property_of<Property, unsampled_image<Dimensions, AllocatorT>>
    : is_property_of<Property, buffer<std::byte, 1, AllocatorT>> {};
template <typename Property, int Dimensions, typename AllocatorT>
struct is_property_of<Property, sampled_image<Dimensions, AllocatorT>>
    : is_property_of<Property, buffer<std::byte, 1, AllocatorT>> {};

CLIFFLESS_END_SYCL

template <int Dimensions, typename AllocatorT>
struct std::hash<sycl::unsampled_image<Dimensions, AllocatorT>>
    : sycl::detail::HandleHash<sycl::unsampled_image<Dimensions, AllocatorT>> {};
template <int Dimensions, typename AllocatorT>
struct std::hash<sycl::sampled_image<Dimensions, AllocatorT>>
    : sycl::detail::HandleHash<sycl::sampled_image<Dimensions, AllocatorT>> {};
