// How a program tells `cliffless check` what has happened: by a byte for each event, which it
// appends to a file. Any number of processes may share the file.
#pragma once

#include <string>

namespace cliffless::check {

enum class Event : char {
  started = 's', ///< A process has loaded the runtime.
  kernel = 'k',  ///< It has launched another kernel.
  fault = 'f',
};

bool is_on();

/// Prints and logs a fault, unless there has been one with the same `identity`. Thread-safe.
void report_fault(const std::string& identity, const std::string& text);
/// Logs a kernel if it is new. Thread-safe.
void report_kernel(const void* kernel);

} // namespace cliffless::check
