# A project of its own, to copy and to build against an installed Cliffless.
cmake_minimum_required(VERSION 3.25)
project(Fdtd LANGUAGES CXX)

find_package(Cliffless REQUIRED)
find_package(MPI)

add_executable(fdtd main.cpp)
add_sycl_to_target(TARGET fdtd)
if(MPI_FOUND)
  target_sources(fdtd PRIVATE with_mpi.cpp)
  target_link_libraries(fdtd PRIVATE MPI::MPI_CXX)
else()
  target_sources(fdtd PRIVATE alone.cpp)
endif()
