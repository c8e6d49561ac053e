# Clang loads this module, and supplies its own symbols and LLVM's. The files here register what it
# runs. Those in ast/ work on the syntax tree, those in ir/ clone and check kernels, and those in
# image/ embed them in the host's module.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(cliffless-extract MODULE ${sources})
target_link_libraries(cliffless-extract PRIVATE llvm_headers)
# The registries of plug-ins are templates, whose statics must be shared with Clang.
set_target_properties(cliffless-extract PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default)
# Nearly all of its time is spent inside LLVM, and it builds much faster like this.
target_compile_options(cliffless-extract PRIVATE -O0)
