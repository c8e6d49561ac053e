// The formats of images, and the host's access to their pixels.
#pragma once

#include <cliffless/export.hpp>
#include <sycl/detail/config.hpp>

#include <array>

CLIFFLESS_BEGIN_SYCL

enum class image_format {
  r8g8b8a8_unorm,
  r16g16b16a16_unorm,
  r8g8b8a8_sint,
  r16g16b16a16_sint,
  r32b32g32a32_sint,
  r8g8b8a8_uint,
  r16g16b16a16_uint,
  r32b32g32a32_uint,
  r16b16g16a16_sfloat,
  r32g32b32a32_sfloat,
  b8g8r8a8_unorm,
};

enum class addressing_mode { mirrored_repeat, repeat, clamp_to_edge, clamp, none };
enum class filtering_mode { nearest, linear };
enum class coordinate_normalization_mode { normalized, unnormalized };

struct image_sampler {
  addressing_mode addressing;
  coordinate_normalization_mode coordinate;
  filtering_mode filtering;
};

namespace detail {

/// Red, green, blue and alpha. A double holds any channel's value exactly.
using Color = std::array<double, 4>;

/// Where an image's pixels lie. The first dimension is the fastest, and unused ones have size 1.
class CLIFFLESS_API Pixels {
public:
  using Sizes = std::array<std::size_t, 3>;

  /// `pitch` is in bytes, of a row and of a slice. Zero packs them.
  Pixels(image_format format, int dimensions, const Sizes& extent, const Sizes& pitch);

  const Sizes& extent() const noexcept { return extent_; }
  /// In bytes: of a row, of a slice, and of the whole image.
  const Sizes& pitch() const noexcept { return pitch_; }
  std::size_t count() const noexcept { return extent_[0] * extent_[1] * extent_[2]; }

  /// Outside the image, reading gives zeros and writing does nothing.
  Color read(const std::byte* data, const std::array<int, 3>& position) const noexcept;
  void write(std::byte* data, const std::array<int, 3>& position,
             const Color& color) const noexcept;
  Color sample(const std::byte* data, const image_sampler& sampler,
               const std::array<float, 3>& point) const noexcept;

private:
  bool contains(const std::array<int, 3>& position) const noexcept;
  std::size_t offset_of(const std::array<int, 3>& position) const noexcept;

  image_format format_;
  int dimensions_;
  Sizes extent_, pitch_;
};

} // namespace detail
CLIFFLESS_END_SYCL
