# Clang loads this module, and supplies its own symbols and LLVM's.
add_library(cliffless-extract MODULE
  annotations.cpp aspects.cpp attribute_syntax.cpp check.cpp closure.cpp constants.cpp
  contraction_pragmas.cpp copy.cpp debug_unit.cpp device_compiler.cpp device_copyable.cpp
  device_module.cpp device_pass.cpp externals.cpp front_end.cpp image.cpp kernel_attributes.cpp
  kernel_matching.cpp origin.cpp plugin.cpp preprocess.cpp request.cpp simplify.cpp strip.cpp
  title.cpp)
target_link_libraries(cliffless-extract PRIVATE llvm_headers)
# The registries of plug-ins are templates, whose statics must be shared with Clang.
set_target_properties(cliffless-extract PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default)
# Nearly all of its time is spent inside LLVM, and it builds much faster like this.
target_compile_options(cliffless-extract PRIVATE -O0)
