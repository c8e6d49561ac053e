# The compiler, LLVM, and the settings that all of our own code shares.

if(NOT CMAKE_CXX_COMPILER AND "$ENV{CXX}" STREQUAL "")
  if(NOT CLIFFLESS_CLANG)
    cliffless_needs_clang("there is no clang++ of that version on PATH")
  endif()
  set(CMAKE_CXX_COMPILER ${CLIFFLESS_CLANG})
endif()
enable_language(CXX)
if(NOT "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}" MATCHES "^Clang 22\\.")
  cliffless_needs_clang(
    "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
endif()

# What is installed with that Clang comes first, such as the libraries of a conda environment.
file(REAL_PATH ${CMAKE_CXX_COMPILER} clang)
cmake_path(GET clang PARENT_PATH clang_folder)
cmake_path(GET clang_folder PARENT_PATH clang_prefix)
list(APPEND CMAKE_PREFIX_PATH ${clang_prefix})

# LLVM's package tests its dependencies in C.
if(NOT CMAKE_C_COMPILER AND EXISTS ${clang_folder}/clang)
  set(CMAKE_C_COMPILER ${clang_folder}/clang)
endif()
enable_language(C)
find_package(LLVM 22.1 QUIET CONFIG HINTS /usr/lib/llvm-22/lib/cmake/llvm)
if(NOT LLVM_FOUND)
  cliffless_needs_clang("LLVM's libraries of that version are missing")
endif()
find_package(Threads REQUIRED)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Assertions stay on: they cost little beside LLVM's own work.
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# As an expression, a folder is the same for all configurations.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)

add_compile_options(-Wall -Wextra -Werror -ffunction-sections -fdata-sections)
add_link_options(--ld-path=${LLVM_TOOLS_BINARY_DIR}/ld.lld LINKER:--gc-sections
  LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

add_library(llvm_headers INTERFACE)
target_include_directories(llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})

# Links LLVM's components statically, so that another LLVM in a user's process does no harm.
function(link_llvm target)
  llvm_map_components_to_libnames(libraries ${ARGN})
  target_link_libraries(${target} PUBLIC llvm_headers ${libraries})
endfunction()
