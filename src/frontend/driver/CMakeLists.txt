add_executable(cliffless-driver command_line.cpp find_clang.cpp main.cpp response_file.cpp)
link_llvm(cliffless-driver Support)
set_target_properties(cliffless-driver PROPERTIES OUTPUT_NAME cliffless++)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS
  "CLIFFLESS_VERSION=\"${PROJECT_VERSION}\";CLIFFLESS_CLANG=\"${LLVM_TOOLS_BINARY_DIR}/clang++\"")
add_dependencies(cliffless-driver cliffless-extract)
# A compiler cache watches the driver alone, which must therefore change with the plug-in.
set_target_properties(cliffless-driver PROPERTIES LINK_DEPENDS $<TARGET_FILE:cliffless-extract>)

# The driver looks for include/ beside bin/. The link is relative, so that the tree can move.
file(RELATIVE_PATH headers ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/include)
file(CREATE_LINK ${headers} ${PROJECT_BINARY_DIR}/include SYMBOLIC)
