# The libraries that are linked into kernels. Each rounding is spelled out in their source.
# Their code may run on the poison of a masked-off lane, so nothing in it is marked noundef.
set(reduction_options -Xclang -disable-llvm-passes -fconvergent-functions)
set(output_options -Os)
file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM library)
  set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/${library}.bc)
  add_custom_command(
    OUTPUT ${bitcode}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang++ -std=c++20 -O2 -Wall -Wextra -Werror -emit-llvm
            -fno-builtin -fno-exceptions -fno-math-errno -ffp-contract=off -fno-slp-vectorize
            -fno-strict-aliasing -mllvm -inline-threshold=10000
            -Xclang -no-enable-noundef-analysis -I${PROJECT_SOURCE_DIR}/src
            -I${PROJECT_SOURCE_DIR}/include ${${library}_options}
            -MD -MF ${bitcode}.d -c ${source} -o ${bitcode}
    DEPENDS ${source}
    DEPFILE ${bitcode}.d
    VERBATIM)
  list(APPEND bitcode_files ${bitcode})
endforeach()
# Never built: it puts those sources in compile_commands.json, for clang-tidy and editors.
add_library(cliffless_builtin_sources OBJECT EXCLUDE_FROM_ALL ${sources})

set_source_files_properties(builtins/bitcode.cpp PROPERTIES
  OBJECT_DEPENDS "${bitcode_files}"
  COMPILE_DEFINITIONS CLIFFLESS_BITCODE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
