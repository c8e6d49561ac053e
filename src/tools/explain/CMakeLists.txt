set(sycl_object ${CMAKE_CURRENT_BINARY_DIR}/peak_rates.o)
add_custom_command(OUTPUT ${sycl_object}
  COMMAND cliffless-driver ${sycl_program_options} -I${PROJECT_SOURCE_DIR}/src -fPIC
          -MD -MF ${sycl_object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/peak_rates.cpp -o ${sycl_object}
  DEPENDS peak_rates.cpp cliffless-driver cliffless-extract
  DEPFILE ${sycl_object}.d
  COMMENT "Building SYCL object peak_rates.o"
  VERBATIM)

add_layer(EXCEPT peak_rates USES cliffless)
target_sources(cliffless_explain PRIVATE ${sycl_object})
link_llvm(cliffless_explain Support)
# Nearly all of its time is spent in the runtime, and it builds much faster like this.
target_compile_options(cliffless_explain PRIVATE -O0)
