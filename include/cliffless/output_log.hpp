// How a sycl::stream gets its output from the device. Work-items append what they are given to one
// log, unformatted, and the host turns that into text once the kernel is done.
#pragma once

#include <cstdint>

namespace cliffless {

struct OutputRecord {
  enum class Kind : std::uint8_t {
    text, ///< Up to eight characters, the first in the lowest byte.
    signed_integer,
    unsigned_integer,
    single_precision, ///< The bits of a float, as a device may have no doubles.
    double_precision,
    address,
    manipulator,
    precision,
    width,
  };

  std::uint64_t value;
  std::uint64_t work_item : 48;
  std::uint64_t size : 8; ///< Of a text or of an integer's type, in bytes.
  Kind kind : 8;
};

struct OutputLog {
  std::uint64_t* count; ///< Of the records that were offered. Those beyond the capacity are lost.
  OutputRecord* records;
  std::uint64_t capacity;
};

} // namespace cliffless
