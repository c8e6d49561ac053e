add_sycl_program(scenarios SOURCES scenarios.cpp)
add_sycl_program(scenarios_with_tsan SOURCES scenarios.cpp OPTIONS -fsanitize=thread)
add_sycl_program(random_commands SOURCES random_commands.cpp)
add_sycl_program(surroundings SOURCES surroundings.cpp)

foreach(device cpu gpu)
  add_test(NAME trust.${device}
    COMMAND sh -c [["$0" devices && exec "$@"]] $<TARGET_FILE:cliffless-tool>
            ${LLVM_TOOLS_BINARY_DIR}/lit --succinct --verbose -Dbuild=${PROJECT_BINARY_DIR}
            -Dllvm=${LLVM_TOOLS_BINARY_DIR} -Ddevice=${device} ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(trust.${device} PROPERTIES
    ENVIRONMENT CLIFFLESS_DEVICE=${device}
    SKIP_REGULAR_EXPRESSION "no device can be used")
endforeach()
