// Kernels that check themselves, for `cliffless check`. Nothing here needs LLVM's headers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cliffless::check {

/// One check in a kernel's code.
struct Site {
  enum class Action : std::uint8_t { read, write, update, barrier, sub_group_function };

  Action action = Action::read;
  /// It checks an accessor's subscripts, and not the address that they give.
  bool is_of_subscript = false;
  /// "file:line" in the user's code, and then the calls that lead there. It may be empty.
  std::vector<std::string> places;
};

struct CheckedCode {
  std::string bitcode; ///< As that of a KernelImage, with the closure of check_faults.hpp.
  std::vector<Site> sites;
  bool may_wait_for_host = false;
};

/// Whether to check that all work-items reach each barrier. That takes some local memory, and
/// relies on a barrier that is missed being no hang.
enum class Barriers : bool { trusted, checked };

/// Takes the bitcode of a KernelImage that imports nothing. Thread-safe.
CheckedCode add_checks(std::string_view bitcode, Barriers barriers);

} // namespace cliffless::check
