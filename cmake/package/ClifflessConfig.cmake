# find_package(Cliffless) offers the target SYCL::SYCL and the function add_sycl_to_target.

if(CMAKE_VERSION VERSION_LESS 3.25)
  set(Cliffless_FOUND FALSE)
  set(Cliffless_NOT_FOUND_MESSAGE
    "It needs CMake 3.25. With an older one, set CXX=cliffless++ and leave find_package out.")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/SyclTarget.cmake")
block()
  # Through any links, as /lib may be one to /usr/lib.
  file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" folder)
  cmake_path(SET root NORMALIZE "${folder}/../../..")
  string(REGEX REPLACE "/$" "" root "${root}")
  _cliffless_import("${root}" "${root}/include")
endblock()
