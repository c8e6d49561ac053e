# Answers find_package(MKL) with oneMath, for a project that uses oneMKL's SYCL interface.
#
# It lies where CMake does not search, so that it never hides oneMKL itself. Set MKL_DIR to this folder.

if(TARGET MKL::MKL_SYCL)
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Cliffless CONFIG PATHS "${CMAKE_CURRENT_LIST_DIR}/.." NO_DEFAULT_PATH)

find_package(oneMath CONFIG QUIET)
if(NOT TARGET ONEMATH::onemath)
  set(MKL_FOUND FALSE)
  string(CONCAT MKL_NOT_FOUND_MESSAGE "Cliffless answers for oneMKL with oneMath. Build that with "
    "cliffless++ as shared libraries, install it, and add its prefix to CMAKE_PREFIX_PATH.")
  return()
endif()

# oneMath's targets need this one, which its package defines only for a compiler that takes -fsycl.
if(NOT TARGET ONEMATH::SYCL::SYCL)
  add_library(ONEMATH::SYCL::SYCL INTERFACE IMPORTED)
endif()

# oneMath's headers do not count as the system's, so ours come first only if they do not either.
add_library(MKL::MKL_SYCL INTERFACE IMPORTED)
set_target_properties(MKL::MKL_SYCL PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}/include"
  INTERFACE_LINK_LIBRARIES "ONEMATH::onemath;SYCL::SYCL"
  SYSTEM OFF)

function(_cliffless_add_mkl_target name)
  add_library(${name} INTERFACE IMPORTED)
  target_link_libraries(${name} INTERFACE MKL::MKL_SYCL)
endfunction()

function(_cliffless_add_mkl_domain name onemath_name)
  if(TARGET ONEMATH::onemath_${onemath_name})
    _cliffless_add_mkl_target(MKL::MKL_SYCL::${name})
  endif()
endfunction()

_cliffless_add_mkl_target(MKL::MKL_DPCPP)
_cliffless_add_mkl_domain(BLAS blas)
_cliffless_add_mkl_domain(DFT dft)
_cliffless_add_mkl_domain(LAPACK lapack)
_cliffless_add_mkl_domain(SPARSE sparse_blas)
# Its device API is all in headers, and needs no back end.
_cliffless_add_mkl_target(MKL::MKL_SYCL::RNG)
