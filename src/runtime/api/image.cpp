// The pixels of images. SYCL leaves conversion and filtering open, so they follow OpenCL.
#include <sycl/detail/pixels.hpp>
#include <sycl/half.hpp>
#include <sycl/handler.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

CLIFFLESS_BEGIN_SYCL
namespace detail {
namespace {

struct Format {
  std::size_t channel_bytes;
  double (*load)(const std::byte* channel);
  void (*store)(std::byte* channel, double value);
};

/// A normalized channel maps all values of an unsigned type to [0, 1].
template <typename T, bool Normalized = false> constexpr Format channels_of() {
  using Limits = std::numeric_limits<T>;
  constexpr double scale = Normalized ? static_cast<double>(Limits::max()) : 1;
  const auto load = [](const std::byte* channel) {
    T stored;
    std::memcpy(&stored, channel, sizeof stored);
    return static_cast<double>(stored) / scale;
  };
  const auto store = [](std::byte* channel, double value) {
    if constexpr (std::is_integral_v<T>)
      value = std::isnan(value)
                  ? 0
                  : std::clamp<double>(std::nearbyint(value * scale), Limits::min(), Limits::max());
    const auto stored = static_cast<T>(value);
    std::memcpy(channel, &stored, sizeof stored);
  };
  return {sizeof(T), load, store};
}

Format describe(image_format format) {
  using enum image_format;
  switch (format) {
  case r8g8b8a8_unorm:
  case b8g8r8a8_unorm: return channels_of<std::uint8_t, true>();
  case r16g16b16a16_unorm: return channels_of<std::uint16_t, true>();
  case r8g8b8a8_sint: return channels_of<std::int8_t>();
  case r16g16b16a16_sint: return channels_of<std::int16_t>();
  case r32b32g32a32_sint: return channels_of<std::int32_t>();
  case r8g8b8a8_uint: return channels_of<std::uint8_t>();
  case r16g16b16a16_uint: return channels_of<std::uint16_t>();
  case r32b32g32a32_uint: return channels_of<std::uint32_t>();
  case r16b16g16a16_sfloat: return channels_of<half>();
  case r32g32b32a32_sfloat: break;
  }
  return channels_of<float>();
}

/// Where a channel of a Color lies in a pixel. The other formats with `b` before `g` in their
/// names are in the usual order.
std::size_t channel_offset(image_format format, std::size_t channel) {
  const bool is_swapped = format == image_format::b8g8r8a8_unorm && channel < 3;
  return (is_swapped ? 2 - channel : channel) * describe(format).channel_bytes;
}

/// The two pixels along one axis that a sample lies between, and the weight of the second.
struct Neighbours {
  std::array<int, 2> pixels{};
  double weight = 0;
};

Neighbours neighbours_of(double point, double size, const image_sampler& sampler) {
  if (sampler.coordinate == coordinate_normalization_mode::normalized) point *= size;
  if (!std::isfinite(point)) point = -1;
  const bool is_linear = sampler.filtering == filtering_mode::linear;
  if (is_linear) point -= 0.5;

  const auto address = [&](double pixel) {
    const auto wrapped = [&](double period) { return pixel - period * std::floor(pixel / period); };
    switch (sampler.addressing) {
    case addressing_mode::repeat: return wrapped(size);
    case addressing_mode::mirrored_repeat:
      return std::min(wrapped(2 * size), 2 * size - 1 - wrapped(2 * size));
    case addressing_mode::clamp_to_edge: return std::clamp(pixel, 0.0, size - 1);
    default: return std::clamp(pixel, -1.0, size);
    }
  };
  const double first = std::floor(point);
  return {{static_cast<int>(address(first)), static_cast<int>(address(first + 1))},
          is_linear ? point - first : 0};
}

} // namespace

Pixels::Pixels(image_format format, int dimensions, const Sizes& extent, const Sizes& pitch)
    : format_(format), dimensions_(dimensions), extent_(extent), pitch_(pitch) {
  std::size_t step = 4 * describe(format).channel_bytes;
  for (int d = 0; d < 3; ++d) {
    const std::size_t packed = byte_count(extent_[d], step);
    if (pitch_[d] == 0) pitch_[d] = packed;
    if (pitch_[d] < packed)
      throw exception(errc::invalid, "the image's pitch of " + std::to_string(pitch_[d]) +
                                         " bytes is less than the " + std::to_string(packed) +
                                         " that its range needs");
    step = pitch_[d];
  }
}

bool Pixels::contains(const std::array<int, 3>& position) const noexcept {
  return std::ranges::equal(position, extent_, [](int index, std::size_t size) {
    return index >= 0 && std::cmp_less(index, size);
  });
}

std::size_t Pixels::offset_of(const std::array<int, 3>& position) const noexcept {
  const auto [x, y, z] = position;
  return 4 * describe(format_).channel_bytes * x + pitch_[0] * y + pitch_[1] * z;
}

Color Pixels::read(const std::byte* data, const std::array<int, 3>& position) const noexcept {
  Color color{};
  if (!contains(position)) return color;
  for (std::size_t i = 0; i < color.size(); ++i)
    color[i] = describe(format_).load(data + offset_of(position) + channel_offset(format_, i));
  return color;
}

void Pixels::write(std::byte* data, const std::array<int, 3>& position,
                   const Color& color) const noexcept {
  if (!contains(position)) return;
  for (std::size_t i = 0; i < color.size(); ++i)
    describe(format_).store(data + offset_of(position) + channel_offset(format_, i), color[i]);
}

Color Pixels::sample(const std::byte* data, const image_sampler& sampler,
                     const std::array<float, 3>& point) const noexcept {
  Color sum{};
  if (count() == 0) return sum;
  std::array<Neighbours, 3> axes;
  for (int d = 0; d < dimensions_; ++d)
    axes[d] = neighbours_of(point[d], static_cast<double>(extent_[d]), sampler);

  for (unsigned corner = 0; corner < 8; ++corner) {
    std::array<int, 3> position{};
    double weight = 1;
    for (int d = 0; d < 3; ++d) {
      const unsigned side = corner >> d & 1;
      position[d] = axes[d].pixels[side];
      weight *= side == 1 ? axes[d].weight : 1 - axes[d].weight;
    }
    if (weight == 0) continue;
    const Color color = read(data, position);
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += weight * color[i];
  }
  return sum;
}

} // namespace detail
CLIFFLESS_END_SYCL
