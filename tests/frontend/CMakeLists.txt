add_test(NAME frontend
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit --succinct --verbose
          -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${LLVM_TOOLS_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
