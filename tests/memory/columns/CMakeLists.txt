add_sycl_program(layout_tests SOURCES cases.cpp objects.cpp random_operations.cpp
  LIBRARIES GTest::gtest -pthread)
add_dependencies(layout_tests uses_mpi)

foreach(device cpu gpu)
  add_test(NAME layout.${device} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/bin/layout_tests --gtest_brief=1)
  set_tests_properties(layout.${device} PROPERTIES
    ENVIRONMENT "CLIFFLESS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache;CLIFFLESS_DEVICE=${device}"
    TIMEOUT 600 SKIP_RETURN_CODE 77)
endforeach()
add_opencl_test(layout ${CMAKE_CURRENT_BINARY_DIR}/bin/layout_tests --gtest_brief=1)
