#pragma once

#include "support/address_range.hpp"

#include <ucontext.h>

namespace cliffless::os {

/// A place to suspend execution. One that was never started stands for the thread's own stack. It
/// must not move once it has been used.
class Fiber {
public:
  /// The next switch to this fiber runs `body`. When that returns, `next` resumes.
  void start(AddressRange stack, void (*body)(), Fiber& next) {
    getcontext(&context_);
    context_.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
    context_.uc_link = &next.context_;
    makecontext(&context_, body, 0);
  }

  /// Suspends the running code in this fiber.
  void switch_to(Fiber& other) { swapcontext(&context_, &other.context_); }

private:
  ucontext_t context_{};
};

} // namespace cliffless::os
