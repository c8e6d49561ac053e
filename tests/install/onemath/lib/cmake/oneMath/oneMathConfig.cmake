# Stands in for a oneMath that was built for BLAS alone, with the targets that it exports.
add_library(ONEMATH::onemath_blas INTERFACE IMPORTED)
target_link_libraries(ONEMATH::onemath_blas INTERFACE ONEMATH::SYCL::SYCL)
add_library(ONEMATH::onemath INTERFACE IMPORTED)
set_target_properties(ONEMATH::onemath PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}/../../../include"
  INTERFACE_LINK_LIBRARIES ONEMATH::onemath_blas
  SYSTEM OFF)
