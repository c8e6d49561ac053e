include(${PROJECT_SOURCE_DIR}/cmake/Sycl.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_sycl_program(sycl_tests SOURCES ${sources} LIBRARIES GTest::gtest -pthread)

function(add_sycl_tests name)
  add_test(NAME sycl.${name} COMMAND ${CMAKE_CURRENT_BINARY_DIR}/bin/sycl_tests --gtest_brief=1)
  set_tests_properties(sycl.${name} PROPERTIES
    ENVIRONMENT "CLIFFLESS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache;${ARGN}"
    SKIP_RETURN_CODE 77)
endfunction()

add_sycl_tests(cpu CLIFFLESS_DEVICE=cpu CLIFFLESS_EXPLAIN_FOLDER=${api_records})
add_test(NAME sycl.clear_records COMMAND sh -c [[rm -rf "$0" && mkdir "$0"]] ${api_records})
set_tests_properties(sycl.clear_records PROPERTIES FIXTURES_SETUP no_api_records)
set_tests_properties(sycl.cpu PROPERTIES
  FIXTURES_REQUIRED no_api_records FIXTURES_SETUP api_records)
add_sycl_tests(gpu CLIFFLESS_DEVICE=gpu)
add_sycl_tests(plain CLIFFLESS_DISABLE=all)
add_opencl_test(sycl ${CMAKE_CURRENT_BINARY_DIR}/bin/sycl_tests --gtest_brief=1)
