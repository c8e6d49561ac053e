add_sycl_program(explain_cases SOURCES cases.cpp)

# The cliff programs are those of the end-to-end tests.
set(environment
  TOOL=$<TARGET_FILE:cliffless-tool>
  CASES=${CMAKE_CURRENT_BINARY_DIR}/bin/explain_cases
  MOCK_CUDA=$<TARGET_FILE:mock_cuda>
  CLIFFS=${PROJECT_BINARY_DIR}/tests/programs/end_to_end/bin
  CLIFFLESS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache)
foreach(device cpu gpu)
  foreach(part command findings)
    add_test(NAME explain.${part}.${device}
      COMMAND sh -c [["$TOOL" devices && exec python3 -B "$0"]] ${CMAKE_CURRENT_SOURCE_DIR}/${part}.py)
    set_tests_properties(explain.${part}.${device} PROPERTIES
      ENVIRONMENT "${environment};CLIFFLESS_DEVICE=${device}"
      SKIP_REGULAR_EXPRESSION "no device can be used"
      TIMEOUT 600)
  endforeach()
endforeach()
