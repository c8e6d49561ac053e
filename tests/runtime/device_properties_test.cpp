#include "fake_device.hpp"

#include <sycl/queue.hpp>

#include <gtest/gtest.h>

namespace {

TEST(DeviceProperties, KernelsAreDerivedOnlyForAnUnusualSubGroupSize) {
  fake::reset_counters();
  sycl::queue(fake::far_device(0)).single_task([] {}).wait();
  EXPECT_EQ(fake::counters().derived_sub_group_size, 0U);
  sycl::queue(fake::far_device(1)).single_task([] {}).wait();
  EXPECT_EQ(fake::counters().derived_sub_group_size, 16U);
}

TEST(DeviceProperties, AMissingTypeShowsInAspectsAndQueries) {
  EXPECT_TRUE(fake::far_device(0).has(sycl::aspect::fp64));
  const sycl::device modest = fake::far_device(1);
  EXPECT_FALSE(modest.has(sycl::aspect::fp64));
  EXPECT_TRUE(modest.has(sycl::aspect::fp16));
  EXPECT_TRUE(modest.get_info<sycl::info::device::double_fp_config>().empty());
  EXPECT_EQ(modest.get_info<sycl::info::device::native_vector_width_double>(), 0U);
}

TEST(DeviceProperties, QueriesThatOnlyTheOlderSpecificationHasAreAnswered) {
  EXPECT_EQ(fake::far_device(0).get_info<sycl::info::device::reference_count>(), 1U);
  EXPECT_EQ(fake::far_device(0).get_info<sycl::info::device::image_max_array_size>(), 0U);
}

} // namespace
