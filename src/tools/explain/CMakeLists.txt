set(limits ${CMAKE_CURRENT_BINARY_DIR}/limits.o)
add_custom_command(OUTPUT ${limits}
  COMMAND cliffless-driver ${sycl_program_options} -fPIC -MD -MF ${limits}.d
          -c ${CMAKE_CURRENT_SOURCE_DIR}/limits.cpp -o ${limits}
  DEPENDS limits.cpp cliffless-driver cliffless-extract
  DEPFILE ${limits}.d
  COMMENT "Building SYCL object limits.o"
  VERBATIM)

add_library(cliffless_explain STATIC
  charts.cpp
  command.cpp
  findings.cpp
  html.cpp
  json.cpp
  options.cpp
  records.cpp
  report.cpp
  sources.cpp
  text.cpp
  words.cpp
  ${limits})
target_link_libraries(cliffless_explain PUBLIC cliffless)
link_llvm(cliffless_explain Support)
# Nearly all of its time is spent in the runtime, and it builds much faster like this.
target_compile_options(cliffless_explain PRIVATE -O0)
