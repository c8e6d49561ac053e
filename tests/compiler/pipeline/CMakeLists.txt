add_executable(cliffless-opt opt.cpp)
target_link_libraries(cliffless-opt PRIVATE cliffless_compiler cliffless_jit)
link_llvm(cliffless-opt irreader)

add_test(NAME compiler.pipeline
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit --succinct --verbose
          -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${LLVM_TOOLS_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
