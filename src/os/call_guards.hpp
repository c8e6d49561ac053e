// Guards: code of ours around a call to a function whose type is unknown.
#pragma once

#include "support/address_range.hpp"

#include <array>
#include <string_view>

namespace cliffless::os {

/// One call of a guarded function.
struct GuardedCall {
  /// The registers for integers and pointers. Those that the function does not take hold anything.
  std::array<Address, 6> arguments;
  Address result;        ///< Valid after the call.
  const char* name;      ///< The function's.
  std::uint64_t context; ///< As given to guarded().
  int attempts, error;   ///< They start at zero, and are the guard's own.
};

struct CallGuard {
  enum class Then : bool { call, call_and_come_back };

  /// With Then::call the function finds the stack and the registers as its caller left them.
  Then (*before)(GuardedCall&) noexcept;
  /// Returns whether to make the call again. An exception or a longjmp passes it by.
  bool (*after)(GuardedCall&) noexcept = nullptr;
  /// How many words of arguments on the stack a call gets that is to come back. An even number.
  std::size_t stack_words = 0;
  /// A call is left alone, in a few instructions, if no argument is near a fault range.
  bool is_for_fault_ranges = false;
};

inline constexpr std::size_t most_guarded_functions = 16384;

/// What to call in the place of `function`. It lasts as long as the process, as `guard` must. Null
/// if there are too many. Thread-safe.
void* guarded(void* function, std::string_view name, const CallGuard& guard,
              std::uint64_t context = 0);
/// Whether guarded() has returned this.
bool is_guarded(const void* function);

} // namespace cliffless::os
