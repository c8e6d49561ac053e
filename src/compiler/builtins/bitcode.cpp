#include "compiler/builtins/bitcode.hpp"

// Defines FUNCTION() from the file NAME.bc.
#define EMBED(function, name)                                                                      \
  asm(".pushsection .rodata\n"                                                                     \
      ".balign 16\n"                                                                               \
      "cliffless_" #name "_begin:\n"                                                               \
      ".incbin \"" CLIFFLESS_BITCODE_FOLDER "/" #name ".bc\"\n"                                    \
      "cliffless_" #name "_end:\n"                                                                 \
      ".popsection");                                                                              \
  extern "C" [[gnu::visibility("hidden")]] const char cliffless_##name##_begin[],                  \
      cliffless_##name##_end[];                                                                    \
  std::string_view cliffless::function() {                                                         \
    return {cliffless_##name##_begin, cliffless_##name##_end};                                     \
  }

EMBED(checks_bitcode, checks)
EMBED(complex_math_bitcode, complex)
EMBED(derived_math_bitcode, derived)
EMBED(inline_math_bitcode, inline)
EMBED(output_bitcode, output)
EMBED(reduction_bitcode, reduction)
