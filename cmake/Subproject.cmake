# Cliffless inside another project, by FetchContent or add_subdirectory. It gets a build of its own,
# so that the project's compiler, flags and target names are of no concern to it.

if(NOT CLIFFLESS_CLANG)
  cliffless_needs_clang("there is no clang++ of that version on PATH")
endif()

include(ExternalProject)
set(tree ${PROJECT_BINARY_DIR}/tree)
ExternalProject_Add(cliffless_build
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${tree}
  CMAKE_CACHE_ARGS
    -DBUILD_TESTING:BOOL=OFF
    -DCMAKE_BUILD_TYPE:STRING=Release
    -DCMAKE_CONFIGURATION_TYPES:STRING=Release
    -DCMAKE_CXX_COMPILER:FILEPATH=${CLIFFLESS_CLANG}
    -DCMAKE_CXX_COMPILER_LAUNCHER:STRING=${CMAKE_CXX_COMPILER_LAUNCHER}
    -DCMAKE_CXX_FLAGS:STRING=
    -DCMAKE_PREFIX_PATH:STRING=${CMAKE_PREFIX_PATH}
  BUILD_COMMAND ${CMAKE_COMMAND} --build <BINARY_DIR> --config Release
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${tree}/lib/libcliffless.so.1
  USES_TERMINAL_BUILD ON
  INSTALL_COMMAND "")

include(${CMAKE_CURRENT_LIST_DIR}/package/SyclTarget.cmake)
_cliffless_import(${tree} ${PROJECT_SOURCE_DIR}/include)
add_dependencies(SYCL::SYCL cliffless_build)
