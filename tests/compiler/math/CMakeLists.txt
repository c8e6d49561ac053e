add_executable(math-opt math_opt.cpp)
target_link_libraries(math-opt PRIVATE cliffless_compiler)
link_llvm(math-opt irreader)

add_executable(math-sweep probe.cpp sweep.cpp)
target_link_libraries(math-sweep PRIVATE cliffless_compiler GTest::gtest ${CMAKE_DL_LIBS})
link_llvm(math-sweep orcjit x86codegen)
add_test(NAME compiler.math.sweep COMMAND math-sweep)

add_test(NAME compiler.math.ir
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit --succinct --verbose
          -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${LLVM_TOOLS_BINARY_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/ir)
