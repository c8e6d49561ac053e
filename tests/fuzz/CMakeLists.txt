# A seeded sample of the random kernels. `make fuzz` checks more.

set(fuzz ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py --build ${PROJECT_BINARY_DIR} --seed 0 --count 600
  --keep-going --require-transformations)

add_test(NAME fuzz.cpu_and_gpu_compiler COMMAND ${fuzz} --device cpu mock --jobs 2)
set_tests_properties(fuzz.cpu_and_gpu_compiler PROPERTIES PROCESSORS 2)

add_test(NAME fuzz.gpu COMMAND sh -c [["$0" devices && exec "$@"]] $<TARGET_FILE:cliffless-tool>
  ${fuzz} --device gpu --jobs 2)
set_tests_properties(fuzz.gpu PROPERTIES
  PROCESSORS 2
  ENVIRONMENT CLIFFLESS_DEVICE=gpu
  SKIP_REGULAR_EXPRESSION "no device can be used")
