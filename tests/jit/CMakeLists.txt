add_executable(jit_tests cache_test.cpp column_kernels_test.cpp dependence_test.cpp
  formulas_test.cpp tuner_test.cpp variants_test.cpp)
set_target_properties(jit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(jit_tests PRIVATE -O0)
target_link_libraries(jit_tests PRIVATE cliffless_jit GTest::gtest_main)

include(GoogleTest)
gtest_discover_tests(jit_tests TEST_PREFIX jit. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
