find_library(SLEEF_LIBRARY sleef REQUIRED)

add_layer(USES cliffless_os ${SLEEF_LIBRARY})
link_llvm(cliffless_devices BinaryFormat JITLink Object TargetParser)
set_source_files_properties(cpu/host.cpp
  PROPERTIES COMPILE_DEFINITIONS CLIFFLESS_VERSION="${PROJECT_VERSION}")
# The workers never end, so their code must not be unloaded.
target_link_options(cliffless_devices INTERFACE LINKER:-z,nodelete)
