// What a program that was compiled with earlier headers calls first. Its kernels and accessors have
// other layouts, so it is stopped before the runtime can misread them.
#include <cliffless/export.hpp>

#include <cstdio>
#include <cstdlib>

namespace cliffless {

/// KernelRegistration's constructor in the first binary interface.
[[noreturn]] CLIFFLESS_API void
refuse_outdated_program() asm("_ZN9cliffless18KernelRegistrationC1ERKNS_11KernelImageEPKv");

void refuse_outdated_program() {
  std::fputs("cliffless: this program, or a library that it loads, was built with an earlier "
             "release of Cliffless. Build it again.\n",
             stderr);
  std::_Exit(EXIT_FAILURE);
}

} // namespace cliffless
