// An accessor for the device throws when it is constructed. Kernels that use one still compile, so
// that a program can choose them by aspect::image.
#pragma once

#include <sycl/image.hpp>
#include <sycl/vec.hpp>

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// `Bytes` is the accessor of the image's buffer.
template <typename DataT, int Dimensions, typename Bytes>
class ImageAccessor : public Handle<ImageAccessor<DataT, Dimensions, Bytes>, Bytes> {
  using Pixel = std::remove_const_t<DataT>;
  static_assert(std::is_same_v<Pixel, int4> || std::is_same_v<Pixel, uint4> ||
                    std::is_same_v<Pixel, float4> || std::is_same_v<Pixel, half4>,
                "an image's pixels are int4, uint4, float4 or half4");

public:
  using value_type =
      std::conditional_t<std::is_const_v<typename Bytes::value_type>, const DataT, DataT>;
  using reference = value_type&;
  using const_reference = const DataT&;

  std::size_t size() const noexcept { return pixels_.count(); }

  template <typename Property> bool has_property() const noexcept {
    return this->state_.template has_property<Property>();
  }
  template <typename Property> Property get_property() const {
    return this->state_.template get_property<Property>();
  }

protected:
  template <typename, int, typename> friend class ImageAccessor;

  template <typename Allocator>
  ImageAccessor(Image<Dimensions, Allocator>& image, const property_list& properties)
      : ImageAccessor(Bytes(image.state_, properties), image) {}
  template <typename Allocator>
  ImageAccessor(Image<Dimensions, Allocator>& image, handler& group, image_target target,
                const property_list& properties)
      : ImageAccessor(Bytes(image.state_, if_supported(group, target), properties), image) {}
  template <typename OtherT>
  explicit ImageAccessor(const ImageAccessor<OtherT, Dimensions, Bytes>& other)
      : ImageAccessor(other.state_, other) {}

  template <typename CoordT> Pixel read_pixel(const CoordT& position) const noexcept {
    if (__cliffless_on_device()) return {};
    return to_pixel(pixels_.read(this->state_.begin(), to_axes<int>(position)));
  }
  template <typename CoordT> Pixel sample_pixel(const CoordT& point) const noexcept {
    if (__cliffless_on_device()) return {};
    return to_pixel(pixels_.sample(this->state_.begin(), sampler_, to_axes<float>(point)));
  }
  template <typename CoordT> void write_pixel(const CoordT& position, const Pixel& pixel) const {
    if (__cliffless_on_device()) return;
    Color color;
    pixel.template convert<double>().store(0, color.data());
    pixels_.write(this->state_.begin(), to_axes<int>(position), color);
  }

private:
  template <typename Source>
  ImageAccessor(Bytes bytes, const Source& source)
      : ImageAccessor::Handle(std::move(bytes)), pixels_(source.pixels_),
        sampler_(source.sampler_) {}

  static handler& if_supported(handler& group, image_target target) {
    if (target == image_target::device)
      throw_error(errc::feature_not_supported, "the device lacks aspect::image");
    return group;
  }

  template <typename T, typename CoordT> static std::array<T, 3> to_axes(const CoordT& given) {
    static_assert(Elements<CoordT>::count == padded_length(Dimensions),
                  "an image of 1, 2 or 3 dimensions takes 1, 2 or 4 coordinates");
    std::array<T, 3> axes{};
    for (int d = 0; d < Dimensions; ++d) axes[d] = detail::element(given, d);
    return axes;
  }

  static Pixel to_pixel(const Color& color) { return {color[0], color[1], color[2], color[3]}; }

  Pixels pixels_;
  image_sampler sampler_;
};

template <typename DataT, int Dimensions, access_mode Mode, typename Bytes>
class UnsampledAccessor : public ImageAccessor<DataT, Dimensions, Bytes> {
  static_assert(!std::is_const_v<DataT> || Mode == access_mode::read,
                "an accessor of const pixels can only read");

public:
  template <typename CoordT, access_mode M = Mode>
  std::enable_if_t<M != access_mode::write, DataT> read(const CoordT& position) const noexcept {
    return this->read_pixel(position);
  }
  template <typename CoordT, access_mode M = Mode>
  std::enable_if_t<M != access_mode::read> write(const CoordT& position, const DataT& color) const {
    this->write_pixel(position, color);
  }

protected:
  using UnsampledAccessor::ImageAccessor::ImageAccessor;
};

template <access_mode Mode> using TaskBytes = accessor<std::byte, 1, Mode, target::host_task>;
template <access_mode Mode> using HostBytes = host_accessor<std::byte, 1, Mode>;

/// Whether two types differ in `const` alone.
template <typename From, typename To, access_mode Mode = access_mode::read>
using IfOtherConst = IfReadOnlyView<From, Mode, To, Mode>;

} // namespace detail

template <typename DataT, int Dimensions, access_mode AccessMode, image_target AccessTarget>
class unsampled_image_accessor : public detail::UnsampledAccessor<DataT, Dimensions, AccessMode,
                                                                  detail::TaskBytes<AccessMode>> {
public:
  template <typename AllocatorT>
  unsampled_image_accessor(unsampled_image<Dimensions, AllocatorT>& image, handler& group,
                           const property_list& properties = {})
      : unsampled_image_accessor::UnsampledAccessor(image, group, AccessTarget, properties) {}
  template <typename OtherT, detail::IfOtherConst<OtherT, DataT, AccessMode> = 0>
  unsampled_image_accessor(
      const unsampled_image_accessor<OtherT, Dimensions, AccessMode, AccessTarget>& other)
      : unsampled_image_accessor::UnsampledAccessor(other) {}
};

template <typename DataT, int Dimensions, access_mode AccessMode>
class host_unsampled_image_accessor
    : public detail::UnsampledAccessor<DataT, Dimensions, AccessMode,
                                       detail::HostBytes<AccessMode>> {
public:
  template <typename AllocatorT>
  host_unsampled_image_accessor(unsampled_image<Dimensions, AllocatorT>& image,
                                const property_list& properties = {})
      : host_unsampled_image_accessor::UnsampledAccessor(image, properties) {}
  template <typename OtherT, detail::IfOtherConst<OtherT, DataT, AccessMode> = 0>
  host_unsampled_image_accessor(
      const host_unsampled_image_accessor<OtherT, Dimensions, AccessMode>& other)
      : host_unsampled_image_accessor::UnsampledAccessor(other) {}
};

template <typename DataT, int Dimensions, image_target AccessTarget>
class sampled_image_accessor
    : public detail::ImageAccessor<DataT, Dimensions, detail::TaskBytes<access_mode::read>> {
public:
  template <typename AllocatorT>
  sampled_image_accessor(sampled_image<Dimensions, AllocatorT>& image, handler& group,
                         const property_list& properties = {})
      : sampled_image_accessor::ImageAccessor(image, group, AccessTarget, properties) {}
  template <typename OtherT, detail::IfOtherConst<OtherT, DataT> = 0>
  sampled_image_accessor(const sampled_image_accessor<OtherT, Dimensions, AccessTarget>& other)
      : sampled_image_accessor::ImageAccessor(other) {}

  template <typename CoordT> DataT read(const CoordT& point) const noexcept {
    return this->sample_pixel(point);
  }
};

template <typename DataT, int Dimensions>
class host_sampled_image_accessor
    : public detail::ImageAccessor<DataT, Dimensions, detail::HostBytes<access_mode::read>> {
public:
  template <typename AllocatorT>
  host_sampled_image_accessor(sampled_image<Dimensions, AllocatorT>& image,
                              const property_list& properties = {})
      : host_sampled_image_accessor::ImageAccessor(image, properties) {}
  template <typename OtherT, detail::IfOtherConst<OtherT, DataT> = 0>
  host_sampled_image_accessor(const host_sampled_image_accessor<OtherT, Dimensions>& other)
      : host_sampled_image_accessor::ImageAccessor(other) {}

  template <typename CoordT> DataT read(const CoordT& point) const noexcept {
    return this->sample_pixel(point);
  }
};

template <typename DataT, int Dimensions, access_mode Mode, image_target Target>
struct is_property_of<property::no_init, unsampled_image_accessor<DataT, Dimensions, Mode, Target>>
    : std::true_type {};
template <typename DataT, int Dimensions, access_mode Mode>
struct is_property_of<property::no_init, host_unsampled_image_accessor<DataT, Dimensions, Mode>>
    : std::true_type {};

CLIFFLESS_END_SYCL

template <typename DataT, int Dimensions, sycl::access_mode Mode, sycl::image_target Target>
struct std::hash<sycl::unsampled_image_accessor<DataT, Dimensions, Mode, Target>>
    : sycl::detail::HandleHash<sycl::unsampled_image_accessor<DataT, Dimensions, Mode, Target>> {};
template <typename DataT, int Dimensions, sycl::access_mode Mode>
struct std::hash<sycl::host_unsampled_image_accessor<DataT, Dimensions, Mode>>
    : sycl::detail::HandleHash<sycl::host_unsampled_image_accessor<DataT, Dimensions, Mode>> {};
template <typename DataT, int Dimensions, sycl::image_target Target>
struct std::hash<sycl::sampled_image_accessor<DataT, Dimensions, Target>>
    : sycl::detail::HandleHash<sycl::sampled_image_accessor<DataT, Dimensions, Target>> {};
template <typename DataT, int Dimensions>
struct std::hash<sycl::host_sampled_image_accessor<DataT, Dimensions>>
    : sycl::detail::HandleHash<sycl::host_sampled_image_accessor<DataT, Dimensions>> {};
