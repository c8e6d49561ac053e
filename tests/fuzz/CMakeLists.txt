# A seeded sample of the random kernels. `make fuzz` checks more.
include(${PROJECT_SOURCE_DIR}/cmake/Sycl.cmake)

set(fuzz ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py --build ${PROJECT_BINARY_DIR} --seed 0 --keep-going
  --require-transformations)

if(ocml)
  set(amd amd-mock --thin-amd 4)
endif()
add_test(NAME fuzz.cpu_and_gpu_compiler
  COMMAND ${fuzz} --count 600 --device cpu mock ${amd} --jobs 2)
set_tests_properties(fuzz.cpu_and_gpu_compiler PROPERTIES PROCESSORS 2)

add_test(NAME fuzz.gpu COMMAND sh -c [["$0" devices && exec "$@"]] $<TARGET_FILE:cliffless-tool>
  ${fuzz} --count 600 --device gpu --jobs 2)
set_tests_properties(fuzz.gpu PROPERTIES
  PROCESSORS 2
  ENVIRONMENT CLIFFLESS_DEVICE=gpu
  SKIP_REGULAR_EXPRESSION "no device can be used")

set(recursions ${CMAKE_CURRENT_BINARY_DIR}/recursions.cpp)
add_custom_command(OUTPUT ${recursions}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/recursions.py 0 12 ${recursions} DEPENDS recursions.py)
add_sycl_program(recursions SOURCES ${recursions} OPTIONS -O2)
foreach(device cpu gpu)
  add_test(NAME fuzz.recursions.${device} COMMAND sh -c [["$0" devices && exec "$1"]]
    $<TARGET_FILE:cliffless-tool> ${CMAKE_CURRENT_BINARY_DIR}/bin/recursions)
  set_tests_properties(fuzz.recursions.${device} PROPERTIES
    ENVIRONMENT "CLIFFLESS_CACHE=off;CLIFFLESS_DEVICE=${device}"
    SKIP_REGULAR_EXPRESSION "no device can be used")
endforeach()

# The driver takes ten times as long to compile a kernel with sub-groups.
add_opencl_test(fuzz ${fuzz} --count 200 --thin-cooperation 6 --device opencl --jobs 1)
