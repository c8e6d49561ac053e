# Whole programs, built by cliffless++ and run on each device. Each checks its own results.

set(programs ${CMAKE_CURRENT_BINARY_DIR}/bin)

# Runs a command. The test is skipped if the device that the environment names is not there.
function(add_run test environment)
  add_test(NAME end_to_end.${test}
    COMMAND sh -c [["$0" devices && exec "$@"]] $<TARGET_FILE:cliffless-tool> ${ARGN})
  set_tests_properties(end_to_end.${test} PROPERTIES
    ENVIRONMENT "CLIFFLESS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache;${environment}"
    SKIP_REGULAR_EXPRESSION "no device can be used")
endfunction()

# add_program_test(<name> <source> [ALSO_PLAIN] [OPTIONS <flag>...] [ARGUMENTS <word>...])
function(add_program_test name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg ALSO_PLAIN "" "OPTIONS;ARGUMENTS")
  add_sycl_program(${name} SOURCES ${source} OPTIONS ${arg_OPTIONS})
  foreach(device cpu gpu)
    add_run(${name}.${device} CLIFFLESS_DEVICE=${device} ${programs}/${name} ${arg_ARGUMENTS})
    if(arg_ALSO_PLAIN)
      add_run(${name}.${device}.plain "CLIFFLESS_DEVICE=${device};CLIFFLESS_DISABLE=all" ${programs}/${name}
              ${arg_ARGUMENTS})
    endif()
  endforeach()
  if(arg_ALSO_PLAIN)
    add_opencl_test(end_to_end.${name} ${programs}/${name} ${arg_ARGUMENTS})
  endif()
endfunction()

# Sizes that no vector width divides, where the program takes any.
set(benchmarks ${PROJECT_SOURCE_DIR}/benchmarks)
add_program_test(copy ${benchmarks}/cliffs/copy.cpp ALSO_PLAIN ARGUMENTS 257 268)
add_program_test(slope ${benchmarks}/cliffs/slope.cpp ALSO_PLAIN ARGUMENTS 131)
add_program_test(fdtd ${benchmarks}/cliffs/fdtd.cpp ALSO_PLAIN ARGUMENTS 38)
add_program_test(vectors ${benchmarks}/cliffs/vectors.cpp ALSO_PLAIN ARGUMENTS 10007)
add_program_test(cells ${benchmarks}/cliffs/cells.cpp ALSO_PLAIN ARGUMENTS 100003)
add_program_test(everyday ${benchmarks}/cliffs/everyday.cpp ALSO_PLAIN OPTIONS -O2)
add_program_test(spellings ${benchmarks}/cliffs/spellings.cpp ARGUMENTS 523)
add_program_test(chains ${benchmarks}/runtime/chains.cpp ARGUMENTS 1000003)
add_program_test(kernels ${benchmarks}/kernels/with_sycl.cpp ALSO_PLAIN ARGUMENTS 131)

add_program_test(attributes_reach_the_runtime attributes.cpp)
add_program_test(pragmas_forbid_contraction contraction.cpp)
add_program_test(kernels_take_the_device_branch device_branch.cpp)
add_program_test(old_spellings_work old_spellings.cpp
  OPTIONS -std=c++14 -fsycl -O3 -Wno-deprecated-declarations -DReal=float)
find_program(GXX g++ REQUIRED)
file(REAL_PATH ${GXX} gcc)
cmake_path(SET gcc_prefix NORMALIZE ${gcc}/../..)
add_program_test(dpcpp_flags_work instrumented.cpp
  OPTIONS -fclang-abi-compat=7 -fsycl --gcc-toolchain=${gcc_prefix} -sycl-std=2020 -no-fma
          -fp-model=precise -O2 -g -DNDEBUG)
add_program_test(debug_build_runs instrumented.cpp OPTIONS -O0 -g)
add_program_test(sanitized_build_runs instrumented.cpp
  OPTIONS -fsanitize=address,undefined -fno-sanitize-recover=all)
# NVIDIA's driver needs the addresses that AddressSanitizer would otherwise reserve.
set_tests_properties(end_to_end.sanitized_build_runs.gpu PROPERTIES
  ENVIRONMENT_MODIFICATION ASAN_OPTIONS=set:protect_shadow_gap=0)
add_program_test(coverage_build_runs instrumented.cpp OPTIONS --coverage)

# Through a shell of its own, as CTest fails any test that a signal ends.
add_sycl_program(failed_assertion SOURCES failed_assertion.cpp)
function(add_failure_test name way message)
  foreach(device cpu gpu)
    add_test(NAME end_to_end.${name}.${device}
      COMMAND sh -c [["$0" devices && "$@" || true]] $<TARGET_FILE:cliffless-tool>
              ${programs}/failed_assertion ${way})
    set_tests_properties(end_to_end.${name}.${device} PROPERTIES
      ENVIRONMENT "CLIFFLESS_CACHE=off;CLIFFLESS_DEVICE=${device}"
      PASS_REGULAR_EXPRESSION "failed_assertion.cpp:${message}"
      SKIP_REGULAR_EXPRESSION "no device can be used")
  endforeach()
endfunction()
add_failure_test(a_failed_assertion_says_where assertion "16: .*Assertion `i != 41. failed")
add_failure_test(a_throw_says_where throw "17: .*std::out_of_range is not thrown")
add_failure_test(too_deep_a_recursion_says_where overflow "9: .*at most 256 calls deep")

add_sycl_program(same_bits SOURCES same_bits.cpp)
foreach(device cpu gpu)
  add_run(same_bits.${device} CLIFFLESS_DEVICE=${device}
          ${CMAKE_CURRENT_SOURCE_DIR}/with_each_pass_off ${programs}/same_bits)
endforeach()
