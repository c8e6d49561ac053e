#pragma once

namespace cliffless::os {

/// Keeps the program's signal handlers off this thread while it lives. One that touched memory that
/// faults might wait for a lock that the thread holds, ours or a driver's. It makes no system call
/// unless is_needed(), or within another.
class SignalDeferral {
public:
  explicit SignalDeferral(bool is_wanted = true) : is_wanted_(is_wanted) {
    if (is_wanted) begin();
  }
  SignalDeferral(const SignalDeferral&) = delete;
  ~SignalDeferral() {
    if (is_wanted_) end();
  }

  /// For a stretch that is no scope.
  static void begin();
  static void end();

  /// Whether faults are being served, and the program has handlers.
  static bool is_needed();

private:
  const bool is_wanted_;
};

} // namespace cliffless::os
