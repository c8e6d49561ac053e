find_path(opencl_headers CL/cl_ext.h)
if(NOT opencl_headers)
  if(opencl_settings)
    message(FATAL_ERROR "The tests on OpenCL need its headers (Debian: opencl-c-headers)")
  endif()
  return()
endif()

add_library(opencl_declarations OBJECT declarations_test.cpp)
add_library(strict_loader SHARED strict_loader.cpp)
set_target_properties(strict_loader PROPERTIES
  OUTPUT_NAME OpenCL
  SOVERSION 1
  CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(strict_loader PRIVATE ${CMAKE_DL_LIBS})
foreach(target opencl_declarations strict_loader)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
    ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE ${opencl_headers})
  target_compile_definitions(${target} PRIVATE CL_TARGET_OPENCL_VERSION=300)
endforeach()

add_sycl_program(opencl_scenarios SOURCES scenarios.cpp)
set(scenario ${CMAKE_CURRENT_BINARY_DIR}/bin/opencl_scenarios)
set(devices $<TARGET_FILE:cliffless-tool> devices)

if(opencl_settings)
  set(settings ${opencl_settings}
    LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}:${opencl_library_folder}
    STRICT_REAL_LOADER=${opencl_library_folder}/../lib/libOpenCL.so.1)
else()
  # Naming a folder of drivers is enough for Cliffless to try OpenCL.
  set(settings OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}
    LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})
endif()
list(APPEND settings CLIFFLESS_CACHE=off)

# add_loader_test(<name> <pattern of the output> [NAME=value...] <command>...)
function(add_loader_test name pattern)
  add_test(NAME opencl.${name}
    COMMAND sh -c [[env -u CLIFFLESS_DEVICE "$@" || echo FAILED]] sh ${ARGN})
  set_tests_properties(opencl.${name} PROPERTIES
    ENVIRONMENT "${settings}"
    PASS_REGULAR_EXPRESSION "${pattern}"
    FAIL_REGULAR_EXPRESSION "FAILED|the strict loader refuses"
    TIMEOUT 120)
endfunction()

add_loader_test(discovery.a_default_queue_does_not_load_opencl passed ${scenario} lazy_loading)
foreach(fault crash exit)
  add_loader_test(discovery.a_program_survives_a_drivers_${fault} passed
    STRICT_ON_LOAD=${fault} ${scenario} list_devices)
  add_loader_test(discovery.the_tool_reports_a_drivers_${fault} "OpenCL is left out: one of its"
    STRICT_ON_LOAD=${fault} ${devices})
endforeach()

if(NOT opencl_settings)
  return()
endif()

add_sycl_program(opencl_interop_tests SOURCES interop_test.cpp
  LIBRARIES GTest::gtest -pthread ${opencl_library_folder}/../lib/libOpenCL.so.1)
add_opencl_test(interop ${CMAKE_CURRENT_BINARY_DIR}/bin/opencl_interop_tests --gtest_brief=1)

add_loader_test(exit.globals_from_before_the_first_queue_can_use_the_card "passed\n42 43"
  ${scenario} early_globals)
add_loader_test(discovery.only_the_gpu_selector_chooses_the_card passed ${scenario} gpu_selector)
add_loader_test(discovery.the_gpu_setting_chooses_the_card passed
  CLIFFLESS_DEVICE=gpu ${scenario} gpu_setting)
add_loader_test(discovery.the_tool_says_opencl "gpu +Strict card, through OpenCL" ${devices})
add_loader_test(discovery.the_tool_says_why_a_device_is_left_out
  "Strict card is left out: it lacks cl_intel_unified_shared_memory"
  STRICT_HIDDEN_EXTENSION=cl_intel_unified_shared_memory ${devices})

add_loader_test(strict.double_is_refused_with_its_line passed ${scenario} double_arithmetic)
add_loader_test(strict.half_is_refused_at_submission passed
  STRICT_HIDDEN_EXTENSION=cl_khr_fp16 ${scenario} half_arithmetic)
add_loader_test(strict.a_variable_format_is_refused_at_submission passed
  ${scenario} variable_format)
add_loader_test(strict.doubles_are_copied_without_fp64 passed ${scenario} double_moves)
add_loader_test(strict.floats_are_printed_without_fp64 "printf 1.50\nstream 1.5\npassed"
  ${scenario} float_output)
add_loader_test(strict.a_true_double_is_not_printed_as_a_float passed ${scenario} inexact_output)
add_loader_test(strict.floats_and_wide_integers_convert_without_fp64 passed
  ${scenario} wide_conversions)
add_loader_test(strict.float_math_needs_no_fp64 passed ${scenario} float_math)
add_loader_test(strict.groups_have_the_sizes_of_the_card passed ${scenario} groups)
add_loader_test(strict.reductions_are_right_with_small_groups passed ${scenario} reductions)
add_loader_test(strict.a_repeated_work_item_makes_all_its_stores_or_none passed
  CLIFFLESS_PASSES=eager ${scenario} rewritten_rows)
add_loader_test(strict.a_closure_may_pass_the_parameter_limit passed ${scenario} large_closures)
add_loader_test(strict.an_allocation_past_the_limit_is_null passed ${scenario} large_allocations)
add_loader_test(strict.a_failed_assertion_is_reported "i != 5.*passed" ${scenario} assertion)
