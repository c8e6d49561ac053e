// Images, which only the host and its tasks can use.
#include "host_errors.hpp"

#include <sycl/image_accessor.hpp>
#include <sycl/queue.hpp>

namespace {

using sycl::addressing_mode;
using sycl::errc;
using sycl::filtering_mode;
using sycl::image_format;

TEST(Images, AreWrittenBackInTheirFormatAndPitch) {
  std::vector<std::uint8_t> bytes(24, 9);
  {
    sycl::unsampled_image<2> image(bytes.data(), image_format::b8g8r8a8_unorm, {2, 2},
                                   sycl::range(12));
    EXPECT_EQ(image.byte_size(), 24U);
    sycl::queue().submit([&](sycl::handler& group) {
      const auto pixels =
          image.get_access<sycl::float4, sycl::access_mode::write, sycl::image_target::host_task>(
              group);
      group.host_task([=] {
        pixels.write(sycl::int2(1, 1), {2, 0.2F, -1, 0.5F});
        pixels.write(sycl::int2(2, 0), sycl::float4(1));
      });
    });
    EXPECT_EQ(image.get_host_access<const sycl::float4>().read(sycl::int2(1, 1)).x(), 1);
  }
  std::vector<std::uint8_t> expected(24, 9);
  std::copy_n(std::array{0, 51, 255, 128}.begin(), 4, &expected[16]);
  EXPECT_EQ(bytes, expected);
}

TEST(Images, AreSampledByTheirSampler) {
  const sycl::float4 row[] = {sycl::float4(1), sycl::float4(2), sycl::float4(4), sycl::float4(8)};
  const auto sample = [&](addressing_mode addressing, filtering_mode filtering, float point) {
    sycl::sampled_image<1> image(
        row, image_format::r32g32b32a32_sfloat,
        {addressing, sycl::coordinate_normalization_mode::normalized, filtering}, 4);
    return image.get_host_access<sycl::float4>().read(point)[3];
  };
  EXPECT_EQ(sample(addressing_mode::none, filtering_mode::linear, 0.5F), 3);
  EXPECT_EQ(sample(addressing_mode::repeat, filtering_mode::linear, 0), 4.5F);
  EXPECT_EQ(sample(addressing_mode::mirrored_repeat, filtering_mode::nearest, 1.3F), 4);
  EXPECT_EQ(sample(addressing_mode::clamp_to_edge, filtering_mode::nearest, 7), 8);
  EXPECT_EQ(sample(addressing_mode::clamp, filtering_mode::nearest, -0.1F), 0);
}

TEST(Images, AreRefusedToKernels) {
  sycl::queue queue;
  sycl::unsampled_image<1> image(image_format::r8g8b8a8_sint, 4);
  EXPECT_FALSE(queue.get_device().has(sycl::aspect::image));
  EXPECT_TRUE(fails_with(errc::feature_not_supported, "aspect::image", [&] {
    queue.submit([&](sycl::handler& group) {
      const auto pixels = image.get_access<sycl::int4, sycl::access_mode::write>(group);
      group.single_task([=] { pixels.write(0, sycl::int4(1)); });
    });
  }));
}

TEST(Images, RefuseAPitchThatIsShorterThanARow) {
  EXPECT_TRUE(fails_with(errc::invalid, "pitch", [] {
    const sycl::unsampled_image<2> image(image_format::r8g8b8a8_sint, {4, 4}, sycl::range(15));
  }));
}

} // namespace
