# add_sycl_object(<target> <name> <source> [<option>...])
#
# Compiles a source that has kernels with cliffless++, and adds <name>.o to the target.
function(add_sycl_object target name source)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND cliffless-driver ${sycl_program_options} ${ARGN} -I${PROJECT_SOURCE_DIR}/src -fPIC
            -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source} cliffless-driver cliffless-extract
    DEPFILE ${object}.d
    COMMENT "Building SYCL object ${name}.o"
    VERBATIM)
  target_sources(${target} PRIVATE ${object})
endfunction()

add_subdirectory(explain)
add_subdirectory(selftest)

add_executable(cliffless-tool main.cpp check.cpp child_process.cpp)
set_target_properties(cliffless-tool PROPERTIES OUTPUT_NAME cliffless)
target_compile_definitions(cliffless-tool PRIVATE CLIFFLESS_VERSION="${PROJECT_VERSION}")
target_link_libraries(cliffless-tool PRIVATE cliffless cliffless_explain cliffless_selftest)
