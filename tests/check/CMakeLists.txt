add_sycl_program(faults SOURCES faults.cpp)

set(tool $<TARGET_FILE:cliffless-tool>)

# Runs a command on each device that is there.
function(add_check_test name)
  foreach(device cpu gpu)
    add_test(NAME check.${name}.${device} COMMAND sh -c [["$0" devices && exec "$@"]] ${tool} ${ARGN})
    set_tests_properties(check.${name}.${device} PROPERTIES
      ENVIRONMENT "CLIFFLESS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache;CLIFFLESS_DEVICE=${device}"
      SKIP_REGULAR_EXPRESSION "no device can be used")
  endforeach()
endfunction()

add_check_test(finds_each_planted_fault
  python3 ${CMAKE_CURRENT_SOURCE_DIR}/faults.py ${tool} ${CMAKE_CURRENT_BINARY_DIR}/bin/faults)
# All but the longest, and those that shift a pointer to the very start of another allocation.
# A checked kernel is compiled for each value of a constant, and its hierarchical groups stay on one thread.
set(only_unchecked Constants.ThatChangeWithoutEnd*:SpreadGroups.KeepLargePrivateMemory*)
add_check_test(finds_nothing_in_the_tests_of_the_api
  ${tool} check ${PROJECT_BINARY_DIR}/tests/sycl/bin/sycl_tests --gtest_brief=1
  --gtest_filter=-Variants.*:MathAccuracy.*:MathExact.*:ShiftedPointers.*:${only_unchecked})
