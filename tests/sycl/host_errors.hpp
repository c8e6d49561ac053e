#pragma once

#include <sycl/exception.hpp>

#include <gtest/gtest.h>

/// Whether `work` throws a sycl::exception with this code, and with `words` in its message.
inline testing::AssertionResult fails_with(sycl::errc code, const std::string& words,
                                           const std::function<void()>& work) {
  try {
    work();
  } catch (const sycl::exception& error) {
    if (error.code() == code && std::string(error.what()).find(words) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "it threw [" << error.code().message() << "] " << error.what();
  }
  return testing::AssertionFailure() << "it threw nothing";
}
