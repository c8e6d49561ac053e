# Objects for the CPU device to load, which must not call a sanitizer's runtime.
foreach(object forwarding_kernel unresolved_kernel)
  add_library(${object} OBJECT ${object}.cpp)
  target_compile_options(${object} PRIVATE -fno-sanitize=all -fno-exceptions)
endforeach()

add_library(mock_driver OBJECT mock_driver.cpp)
add_library(mock_cuda SHARED mock_cuda.cpp $<TARGET_OBJECTS:mock_driver>)
set_target_properties(mock_driver mock_cuda PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(device_tests cpu_test.cpp cuda_test.cpp environment_test.cpp gpu_test.cpp)
set_target_properties(device_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(device_tests forwarding_kernel unresolved_kernel)
target_compile_options(device_tests PRIVATE -O0)
target_compile_definitions(device_tests PRIVATE
  FORWARDING_KERNEL="$<TARGET_OBJECTS:forwarding_kernel>"
  UNRESOLVED_KERNEL="$<TARGET_OBJECTS:unresolved_kernel>"
  MOCK_CUDA="$<TARGET_FILE:mock_cuda>")
target_link_libraries(device_tests PRIVATE cliffless_devices mock_cuda GTest::gtest_main)

include(GoogleTest)
gtest_discover_tests(device_tests TEST_PREFIX devices. DISCOVERY_MODE PRE_TEST
  PROPERTIES TIMEOUT 120)
