add_sycl_program(fusion_tests SOURCES chains_test.cpp ../../sycl/main.cpp
  LIBRARIES GTest::gtest -pthread)
add_sycl_program(random_chains SOURCES random_chains/main.cpp LIBRARIES -pthread)
add_sycl_program(fusion_on_mock_tests SOURCES mock_gpu_test.cpp
  OPTIONS -std=c++20 -I${PROJECT_SOURCE_DIR}/src
  LIBRARIES GTest::gtest_main GTest::gtest mock_cuda -pthread)
set(programs ${CMAKE_CURRENT_BINARY_DIR}/bin)

foreach(device cpu gpu)
  add_test(NAME fusion.${device} COMMAND ${programs}/fusion_tests --gtest_brief=1)
  add_test(NAME fusion.random.${device} COMMAND ${programs}/random_chains 120 0 3)
  set_tests_properties(fusion.${device} fusion.random.${device} PROPERTIES
    ENVIRONMENT "CLIFFLESS_CACHE=off;CLIFFLESS_DEVICE=${device}" TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
add_opencl_test(fusion ${programs}/fusion_tests --gtest_brief=1)
add_opencl_test(fusion.random ${programs}/random_chains 10 0 1)

set(mock_folder ${PROJECT_BINARY_DIR}/tests/devices)
file(CREATE_LINK ${mock_folder}/libmock_cuda.so ${CMAKE_CURRENT_BINARY_DIR}/libcuda.so.1 SYMBOLIC)
add_test(NAME fusion.mock COMMAND ${programs}/fusion_on_mock_tests --gtest_brief=1)
set(environment CLIFFLESS_CACHE=off CLIFFLESS_DEVICE=cuda CLIFFLESS_PASSES=eager
  LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}:${mock_folder})
set_tests_properties(fusion.mock PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
