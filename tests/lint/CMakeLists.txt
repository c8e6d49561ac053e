add_test(NAME lint.layers COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/layers.py)

# For scripts/lint, which builds it.
add_library(own-code-only MODULE EXCLUDE_FROM_ALL own_code_only.cpp)
target_link_libraries(own-code-only PRIVATE llvm_headers)
# The registry of plug-ins is a template, whose statics must be shared with Clang. Parsing only the
# templates that are used halves the time to build, and is deprecated from C++20.
set_target_properties(own-code-only PROPERTIES
  PREFIX "" CXX_VISIBILITY_PRESET default CXX_STANDARD 17)
target_compile_options(own-code-only PRIVATE -O0 -fdelayed-template-parsing)
