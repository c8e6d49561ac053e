add_subdirectory(explain)

add_executable(cliffless-tool main.cpp check.cpp child_process.cpp)
set_target_properties(cliffless-tool PROPERTIES OUTPUT_NAME cliffless)
target_compile_definitions(cliffless-tool PRIVATE CLIFFLESS_VERSION="${PROJECT_VERSION}")
target_link_libraries(cliffless-tool PRIVATE cliffless cliffless_explain)
