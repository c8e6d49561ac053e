add_executable(protocol_tests fake_device.cpp libraries_test.cpp process_test.cpp protocol_test.cpp)
target_link_libraries(protocol_tests PRIVATE cliffless_memory GTest::gtest_main)
target_compile_options(protocol_tests PRIVATE -O0)
target_compile_definitions(protocol_tests PRIVATE PLUGINS="${CMAKE_CURRENT_BINARY_DIR}")
add_test(NAME shared_memory.protocol COMMAND protocol_tests --gtest_brief=1)
set_tests_properties(shared_memory.protocol PROPERTIES
  TIMEOUT 300 ENVIRONMENT_MODIFICATION CLIFFLESS_SHARED=unset:)

foreach(plugin writes uses_mpi ends_requests uses_cuda uses_aio handles_faults blas calls_blas
               calls_blas_without_plt keeps_blas_address looks_up_blas looks_up odd_blas
               calls_uses_cuda verbs lends_memory links_odd_blas)
  add_library(${plugin} SHARED plugin.cpp)
  string(TOUPPER ${plugin} macro)
  target_compile_definitions(${plugin} PRIVATE ${macro})
  set_target_properties(${plugin} PROPERTIES
    CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(protocol_tests ${plugin})
endforeach()
foreach(plugin calls_blas calls_blas_without_plt keeps_blas_address looks_up_blas)
  target_link_libraries(${plugin} PRIVATE blas)
  target_link_options(${plugin} PRIVATE LINKER:--no-as-needed)
endforeach()
target_link_libraries(calls_uses_cuda PRIVATE uses_cuda)
target_link_libraries(lends_memory PRIVATE blas verbs)
target_link_options(lends_memory PRIVATE LINKER:-z,lazy)
target_link_libraries(links_odd_blas PRIVATE odd_blas)
target_link_options(links_odd_blas PRIVATE LINKER:--no-as-needed,-z,lazy)
target_compile_options(calls_blas_without_plt PRIVATE -fno-plt)
# As conda-forge's libraries have.
target_link_options(writes PRIVATE LINKER:--disable-new-dtags,-rpath,/nowhere)

add_sycl_program(shared_memory_tests SOURCES on_device.cpp LIBRARIES GTest::gtest -pthread)
add_dependencies(shared_memory_tests uses_mpi)
foreach(device cpu gpu)
  add_test(NAME shared_memory.${device}
    COMMAND ${CMAKE_CURRENT_BINARY_DIR}/bin/shared_memory_tests --gtest_brief=1)
  set_tests_properties(shared_memory.${device} PROPERTIES
    ENVIRONMENT "CLIFFLESS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache;CLIFFLESS_DEVICE=${device}"
    TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
# The test of eviction fills the card.
set_tests_properties(shared_memory.gpu PROPERTIES RUN_SERIAL ON)

find_library(CUBLAS_LIBRARY cublas PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES lib64)
find_library(CUDART_LIBRARY cudart PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES lib64)
find_path(CUBLAS_HEADERS cublas_v2.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUBLAS_LIBRARY AND CUDART_LIBRARY AND CUBLAS_HEADERS)
  cmake_path(GET CUBLAS_LIBRARY PARENT_PATH folder)
  add_sycl_program(cublas_tests SOURCES with_cublas.cpp OPTIONS -isystem ${CUBLAS_HEADERS}
    LIBRARIES GTest::gtest -pthread ${CUBLAS_LIBRARY} ${CUDART_LIBRARY} -Wl,-rpath,${folder})
  add_test(NAME shared_memory.cublas
    COMMAND ${CMAKE_CURRENT_BINARY_DIR}/bin/cublas_tests --gtest_brief=1)
  set_tests_properties(shared_memory.cublas PROPERTIES
    ENVIRONMENT "CLIFFLESS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache;CLIFFLESS_DEVICE=gpu;CLIFFLESS_LAYOUT=eager"
    TIMEOUT 300 SKIP_RETURN_CODE 77)
endif()

if(MPI_FOUND)
  add_sycl_program(halo_exchange SOURCES halo_exchange.cpp
    OPTIONS ${mpi_options} LIBRARIES ${MPI_C_LIBRARIES})
  add_test(NAME shared_memory.mpi
    COMMAND ${MPIEXEC_EXECUTABLE} -n 2 ${CMAKE_CURRENT_BINARY_DIR}/bin/halo_exchange)
  set(environment CLIFFLESS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache ${mpi_settings})
  set_tests_properties(shared_memory.mpi PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)

  add_executable(mpi_tests fake_device.cpp mpi_test.cpp)
  target_link_libraries(mpi_tests PRIVATE cliffless_memory GTest::gtest MPI::MPI_C)
  target_compile_options(mpi_tests PRIVATE -O0 ${mpi_options})
  target_compile_definitions(mpi_tests PRIVATE PLUGINS="${CMAKE_CURRENT_BINARY_DIR}")
  add_dependencies(mpi_tests ends_requests)
  # A fallback lasts, so each test of one has processes of its own.
  foreach(tests Staged.* Fallback.ACallThatIsNotStagedCausesIt Fallback.AThinTypeCausesIt
                Fallback.ALibraryThatIsLoadedAfterItCanEndAnEarlierRequest)
    string(REPLACE ".*" "" name ${tests})
    add_test(NAME shared_memory.mpi.${name}
      COMMAND ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:mpi_tests> --gtest_filter=${tests})
    set_tests_properties(shared_memory.mpi.${name} PROPERTIES
      ENVIRONMENT "${mpi_settings};CLIFFLESS_SHARED=auto" TIMEOUT 300)
  endforeach()
endif()
