add_sycl_program(fusion_tests SOURCES chains_test.cpp ../../sycl/main.cpp
  LIBRARIES GTest::gtest -pthread)

foreach(device cpu gpu)
  add_test(NAME fusion.${device} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/bin/fusion_tests --gtest_brief=1)
  set_tests_properties(fusion.${device} PROPERTIES
    ENVIRONMENT "CLIFFLESS_CACHE=off;CLIFFLESS_DEVICE=${device}" TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
add_opencl_test(fusion ${CMAKE_CURRENT_BINARY_DIR}/bin/fusion_tests --gtest_brief=1)
