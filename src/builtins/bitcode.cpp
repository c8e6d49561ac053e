#include "builtins/bitcode.hpp"

// Defines NAME_math_bitcode() from the file NAME.bc.
#define EMBED(name)                                                                                \
  asm(".pushsection .rodata\n"                                                                     \
      ".balign 16\n"                                                                               \
      "cliffless_" #name "_begin:\n"                                                               \
      ".incbin \"" CLIFFLESS_BITCODE_FOLDER "/" #name ".bc\"\n"                                    \
      "cliffless_" #name "_end:\n"                                                                 \
      ".popsection");                                                                              \
  extern "C" [[gnu::visibility("hidden")]] const char cliffless_##name##_begin[],                  \
      cliffless_##name##_end[];                                                                    \
  std::string_view cliffless::name##_math_bitcode() {                                              \
    return {cliffless_##name##_begin, cliffless_##name##_end};                                     \
  }

EMBED(derived)
EMBED(inline)
