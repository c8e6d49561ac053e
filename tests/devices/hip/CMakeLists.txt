# The mock reads code objects with the device's own reader, which it keeps to itself.
add_library(mock_hip SHARED mock_hip.cpp $<TARGET_OBJECTS:mock_driver>)
target_link_libraries(mock_hip PRIVATE cliffless_devices)
target_link_options(mock_hip PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(mock_hip PROPERTIES
  OUTPUT_NAME amdhip64
  SOVERSION 6
  CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(hip_tests device_test.cpp)
set_target_properties(hip_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(hip_tests PRIVATE -O0)
target_link_libraries(hip_tests PRIVATE cliffless_devices mock_hip GTest::gmock GTest::gtest_main)
add_test(NAME devices.hip COMMAND hip_tests --gtest_brief=1)
set_tests_properties(devices.hip PROPERTIES TIMEOUT 120)

add_sycl_program(hip_api_tests SOURCES api_test.cpp
  OPTIONS -std=c++20 -I${PROJECT_SOURCE_DIR}/src
  LIBRARIES GTest::gtest_main GTest::gtest mock_hip -pthread)

# add_hip_test(<name> <pattern of the output> [NAME=value...] <command>...)
function(add_hip_test name pattern)
  add_test(NAME hip.${name}
    COMMAND sh -c [[env -u CLIFFLESS_DEVICE -u ROCM_PATH CLIFFLESS_CACHE=off "$@" 2>&1 || echo FAILED]] sh ${ARGN})
  set_tests_properties(hip.${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${pattern}" FAIL_REGULAR_EXPRESSION FAILED TIMEOUT 120)
endfunction()

# Naming a folder is enough for Cliffless to try HIP.
set(mock ROCM_PATH=${CMAKE_CURRENT_BINARY_DIR} LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})
set(tool $<TARGET_FILE:cliffless-tool>)
add_hip_test(api PASSED ${mock} CUDA_VISIBLE_DEVICES= ${CMAKE_CURRENT_BINARY_DIR}/bin/hip_api_tests --gtest_brief=1)
add_hip_test(the_tool_says_hip "gpu +Mock Radeon, through HIP \\(default\\)"
  ${mock} CLIFFLESS_DEVICE=hip ${tool} devices)

file(CONFIGURE OUTPUT nothing.cpp CONTENT "")
add_library(old_hip SHARED ${CMAKE_CURRENT_BINARY_DIR}/nothing.cpp)
set_target_properties(old_hip PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 5
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/old/lib)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/broken/lib/libamdhip64.so.6 "")
# An installed ROCm would be found instead.
find_file(installed_hip NAMES libamdhip64.so.6 libamdhip64.so.7
  PATHS /opt/rocm/lib /usr/lib64 /usr/lib/x86_64-linux-gnu)
if(NOT installed_hip)
  add_hip_test(rocm_5_is_refused "it has libamdhip64.so.5, and ROCm 6 or 7 is needed"
    ROCM_PATH=${CMAKE_CURRENT_BINARY_DIR}/old ${tool} devices)
  add_hip_test(a_library_that_does_not_load_is_named "ROCm is incomplete: .*broken/lib/libamdhip64"
    ROCM_PATH=${CMAKE_CURRENT_BINARY_DIR}/broken ${tool} devices)
  add_hip_test(a_missing_rocm_is_named "no ROCm: .* set ROCM_PATH" ROCM_PATH=/nowhere ${tool} devices)
endif()

# scripts/setup-rocm installs these two.
file(GLOB hip_headers CONFIGURE_DEPENDS ${PROJECT_BINARY_DIR}/rocm/headers/usr/include)
if(hip_headers)
  add_library(hip_declarations OBJECT declarations_test.cpp)
  target_include_directories(hip_declarations SYSTEM PRIVATE ${hip_headers})
  target_compile_definitions(hip_declarations PRIVATE __HIP_PLATFORM_AMD__
    __HIP_DISABLE_CPP_FUNCTIONS__)
  target_compile_options(hip_declarations PRIVATE -Wno-deprecated-declarations)
endif()
file(GLOB real_cxx CONFIGURE_DEPENDS ${PROJECT_BINARY_DIR}/rocm/runtime/cxx)
if(real_cxx)
  add_sycl_program(on_the_cpu SOURCES on_the_cpu.cpp)
  # That message comes only after every function has been found.
  add_hip_test(the_real_runtime_without_a_gpu_leaves_the_cpu_working "ROCm sees no GPU.*is 42"
    ROCM_PATH=${PROJECT_BINARY_DIR}/rocm/runtime LD_LIBRARY_PATH=${real_cxx}
    HIP_VISIBLE_DEVICES=-1 ${CMAKE_CURRENT_BINARY_DIR}/bin/on_the_cpu)
endif()
