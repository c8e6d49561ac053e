add_executable(amdgpu-recompile recompile.cpp ${PROJECT_SOURCE_DIR}/src/tools/explain/records.cpp)
target_link_libraries(amdgpu-recompile PRIVATE cliffless_compiler cliffless_jit)
target_compile_options(amdgpu-recompile PRIVATE -O0)

add_executable(amdgpu_output_tests output_test.cpp
  ${PROJECT_SOURCE_DIR}/src/compiler/builtins/library/output.cpp)
target_link_libraries(amdgpu_output_tests PRIVATE cliffless_devices GTest::gtest_main)
target_compile_options(amdgpu_output_tests PRIVATE -O0)
add_test(NAME compiler.amdgpu.output COMMAND amdgpu_output_tests --gtest_brief=1)

if(NOT ocml)
  return()
endif()

add_test(NAME compiler.amdgpu.api COMMAND amdgpu-recompile ${api_records} --ocml=${ocml} --all-chips)
set_tests_properties(compiler.amdgpu.api PROPERTIES FIXTURES_REQUIRED api_records)

# add_kernels_of(<name> <folder in tests> [OPTION <flag>] AFTER <test>... COMMANDS <command>...)
#
# The commands run in that folder, with the cache that the named tests have filled.
function(add_kernels_of name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" OPTION "AFTER;COMMANDS")
  add_test(NAME compiler.amdgpu.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile_kernels_of $<TARGET_FILE:amdgpu-recompile>
            "--ocml=${ocml} ${arg_OPTION}" ${arg_COMMANDS}
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${folder})
  set_tests_properties(compiler.amdgpu.${name} PROPERTIES
    DEPENDS "${arg_AFTER}" ENVIRONMENT CLIFFLESS_CACHE=${PROJECT_BINARY_DIR}/tests/${folder}/cache)
endfunction()

add_kernels_of(layout memory/columns AFTER layout.cpu
  COMMANDS "bin/layout_tests --gtest_filter=-*RandomOperations*")
add_kernels_of(fusion runtime/fusion COMMANDS bin/fusion_tests)
add_kernels_of(benchmarks programs/end_to_end OPTION --no-scratch AFTER end_to_end.kernels.cpu
  COMMANDS "bin/copy 256 256" "bin/slope 131" "bin/fdtd 38" "bin/vectors 10007" "bin/cells 100003"
           "bin/spellings 523" "bin/kernels 131")
