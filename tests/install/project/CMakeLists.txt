# A user's project, with each way in which a target can come to need SYCL.
cmake_minimum_required(VERSION 3.25)
project(User LANGUAGES CXX)

if(CLIFFLESS_URL)
  include(FetchContent)
  FetchContent_Declare(Cliffless GIT_REPOSITORY ${CLIFFLESS_URL} GIT_TAG main)
  FetchContent_MakeAvailable(Cliffless)
else()
  find_package(Cliffless 0.1 REQUIRED)
endif()

add_library(squares STATIC squares.cpp)
add_sycl_to_target(TARGET squares SOURCES squares.cpp)

add_library(uses_sycl INTERFACE)
target_link_libraries(uses_sycl INTERFACE SYCL::SYCL)
add_library(roots SHARED roots.cpp)
target_link_libraries(roots PRIVATE uses_sycl)

add_executable(program main.cpp)
target_link_libraries(program squares roots)
