set(fdtd ${PROJECT_SOURCE_DIR}/examples/fdtd)
set(programs ${CMAKE_CURRENT_BINARY_DIR}/bin)

# Runs a command. The test is skipped if its device is not there.
function(add_example_test name device)
  add_test(NAME examples.${name}.${device}
    COMMAND sh -c [["$0" devices && exec "$@"]] $<TARGET_FILE:cliffless-tool> ${ARGN})
  set_tests_properties(examples.${name}.${device} PROPERTIES
    ENVIRONMENT
      "CLIFFLESS_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache;CLIFFLESS_DEVICE=${device};${mpi_settings}"
    SKIP_REGULAR_EXPRESSION "no device can be used"
    TIMEOUT 300)
endfunction()

add_sycl_program(fdtd_alone SOURCES ${fdtd}/main.cpp ${fdtd}/alone.cpp)
if(MPI_FOUND)
  add_sycl_program(fdtd_with_mpi SOURCES ${fdtd}/main.cpp ${fdtd}/with_mpi.cpp
    OPTIONS ${mpi_options} LIBRARIES ${MPI_C_LIBRARIES})
endif()

foreach(device cpu gpu)
  add_example_test(fdtd_finds_the_resonance ${device} ${programs}/fdtd_alone 20 ${device}.ppm)
  if(MPI_FOUND)
    add_example_test(fdtd_gives_the_same_field_on_any_number_of_ranks ${device}
      ${CMAKE_CURRENT_SOURCE_DIR}/on_each_number_of_ranks ${MPIEXEC_EXECUTABLE} ${programs})
    # Ranks that wait for each other at every step crawl beside any other work.
    set_tests_properties(examples.fdtd_gives_the_same_field_on_any_number_of_ranks.${device}
      PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()
