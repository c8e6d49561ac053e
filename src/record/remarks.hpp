#pragma once

#include "os/lock_order.hpp"

#include <string>
#include <vector>

namespace cliffless {

/// What a part of the runtime has decided, and why. Each text goes once to a file of the dump and
/// to `cliffless explain`. Thread-safe.
class Remarks {
public:
  explicit Remarks(const char* file) : file_(file) {}

  /// Whether there is a dump, or a report to come.
  static bool have_readers();

  void add(const std::string& remark);
  std::vector<std::string> all();

private:
  const char* file_;
  os::Mutex<os::Rank::remarks> mutex_;
  std::vector<std::string> all_;
};

} // namespace cliffless
