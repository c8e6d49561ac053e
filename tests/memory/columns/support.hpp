// These tests run with CLIFFLESS_LAYOUT=eager, and learn from the dump what was converted.
#pragma once

#include <gtest/gtest.h>
#include <sycl/sycl.hpp>

#include <string>

/// The lines of the dump's layout.txt since the test began.
std::string remarks();

inline bool has_remark(const std::string& part) {
  return remarks().find(part) != std::string::npos;
}

/// Of the random test, from the command line.
inline std::size_t operation_count = 600, first_seed = 1;

void play_random_operations(std::size_t count);

inline sycl::queue in_order_queue() { return sycl::queue(sycl::property::queue::in_order()); }
