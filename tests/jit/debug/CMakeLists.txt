add_test(NAME debug
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit --succinct --verbose
          -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${LLVM_TOOLS_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})

# The API's own tests are also those of the unoptimised kernels. The longest are left out, and one
# that counts code: an unoptimised kernel is compiled for each value of a constant.
set(sycl_tests ${PROJECT_BINARY_DIR}/tests/sycl/bin/sycl_tests --gtest_brief=1
  --gtest_filter=-Variants.*:MathAccuracy.*:MathExact.*:Constants.ThatChangeWithoutEnd*)
add_test(NAME debug.kernels_give_the_same_results COMMAND ${sycl_tests})
set_tests_properties(debug.kernels_give_the_same_results PROPERTIES ENVIRONMENT CLIFFLESS_DEBUG=1)
