add_test(NAME frontend
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit --succinct --verbose
          -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${LLVM_TOOLS_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})

add_executable(find_clang_tests
  driver/find_clang_test.cpp ${PROJECT_SOURCE_DIR}/src/frontend/driver/find_clang.cpp)
target_link_libraries(find_clang_tests PRIVATE GTest::gtest_main)
target_compile_options(find_clang_tests PRIVATE -O0)
add_test(NAME frontend.find_clang COMMAND find_clang_tests --gtest_brief=1)
