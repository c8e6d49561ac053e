# A user's project that was written for oneMKL.
cmake_minimum_required(VERSION 3.25)
project(MklUser LANGUAGES CXX)

find_package(MKL REQUIRED)
find_package(MKL CONFIG REQUIRED)
if(TARGET MKL::MKL_SYCL::DFT)
  message(FATAL_ERROR "There is a target for a domain that oneMath was built without")
endif()

add_executable(program main.cpp)
target_link_libraries(program PRIVATE MKL::MKL_SYCL::BLAS)
