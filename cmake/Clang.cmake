# Sets CLIFFLESS_CLANG to Clang 22, the only compiler that can build Cliffless and load its plug-in.

# Stops with `problem`, and says what to do about it.
function(cliffless_needs_clang problem)
  message(FATAL_ERROR "Cliffless needs Clang 22 and LLVM 22, but ${problem}.\n"
    "On Debian, scripts/setup installs them. Elsewhere, or without root, create and activate the "
    "conda-forge environment in environment.yml. Then configure in an empty build folder.")
endfunction()

function(cliffless_check_clang result program)
  execute_process(COMMAND ${program} --version OUTPUT_VARIABLE text ERROR_QUIET)
  if(NOT text MATCHES "clang version 22\\.")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(CLIFFLESS_CLANG NAMES clang++-22 clang++ NAMES_PER_DIR
  PATHS /usr/lib/llvm-22/bin /usr/lib64/llvm22/bin
  VALIDATOR cliffless_check_clang DOC "Clang 22's C++ compiler")
