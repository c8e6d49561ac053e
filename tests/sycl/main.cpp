#include <cliffless/devices.hpp>
#include <sycl/device.hpp>

#include <gtest/gtest.h>

#include <iostream>

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  testing::InitGoogleTest(&argc, argv);
  if (sycl::device::get_devices().empty()) {
    for (const std::string& problem : cliffless::device_problems())
      std::cout << "skipped: " << problem << '\n';
    return skipped;
  }
  return RUN_ALL_TESTS();
}
