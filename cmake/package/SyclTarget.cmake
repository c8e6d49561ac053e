# SYCL::SYCL and add_sycl_to_target, for an installed Cliffless and for one that is a subproject.
#
# CMake has one C++ compiler for a whole project. So whichever target uses SYCL::SYCL gets a
# launcher that runs cliffless++ in that compiler's place, and the other targets are left alone.

cmake_policy(VERSION 3.25)

# add_sycl_to_target(TARGET <target> [SOURCES <file>...])
#
# All C++ sources of the target may hold kernels, so SOURCES has no effect.
function(add_sycl_to_target)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" TARGET SOURCES)
  if(arg_UNPARSED_ARGUMENTS OR NOT TARGET "${arg_TARGET}")
    message(FATAL_ERROR "Usage: add_sycl_to_target(TARGET <existing target> [SOURCES <file>...])")
  endif()
  # As target_link_libraries(PRIVATE), which could not be mixed with its form without keywords.
  set_property(TARGET ${arg_TARGET} APPEND PROPERTY LINK_LIBRARIES SYCL::SYCL)
  get_target_property(type ${arg_TARGET} TYPE)
  if(type STREQUAL INTERFACE_LIBRARY)
    set_property(TARGET ${arg_TARGET} APPEND PROPERTY INTERFACE_LINK_LIBRARIES SYCL::SYCL)
  elseif(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${arg_TARGET} APPEND PROPERTY
      INTERFACE_LINK_LIBRARIES $<LINK_ONLY:SYCL::SYCL>)
  endif()
endfunction()

# Visits the targets of a folder and of those below it.
function(_cliffless_add_launchers folder)
  get_target_property(driver SYCL::SYCL CLIFFLESS_DRIVER)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(theirs TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
    set(ours /bin/sh "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/launch" ${theirs} "${driver}" --instead-of)
    # This follows the use of SYCL::SYCL through other libraries, as CMake does.
    set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER
      "$<IF:$<IN_LIST:__SYCL_SINGLE_SOURCE__=1,${definitions}>,${ours},${theirs}>")
  endforeach()

  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _cliffless_add_launchers("${child}")
  endforeach()
endfunction()

# Defines SYCL::SYCL for the bin/ and lib/ in `root`.
function(_cliffless_import root headers)
  if(TARGET SYCL::SYCL)
    get_target_property(is_ours SYCL::SYCL CLIFFLESS_DRIVER)
    if(NOT is_ours)
      message(FATAL_ERROR "Cliffless cannot define SYCL::SYCL: another package has done so")
    endif()
    return()
  endif()

  add_library(SYCL::SYCL SHARED IMPORTED GLOBAL)
  set_target_properties(SYCL::SYCL PROPERTIES
    CLIFFLESS_DRIVER "${root}/bin/cliffless++"
    IMPORTED_LOCATION "${root}/lib/libcliffless.so.1"
    IMPORTED_SONAME libcliffless.so.1
    INTERFACE_COMPILE_DEFINITIONS "SYCL_LANGUAGE_VERSION=202012L;__SYCL_SINGLE_SOURCE__=1"
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_INCLUDE_DIRECTORIES "${headers}")

  if(NOT "${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_ARG1}" MATCHES "cliffless\\+\\+ *$")
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}"
      CALL _cliffless_add_launchers "${CMAKE_SOURCE_DIR}")
  elseif(NOT headers STREQUAL /usr/include)
    # CMake leaves out a folder that the compiler searches anyway, but clangd needs to be told.
    set_property(TARGET SYCL::SYCL PROPERTY
      INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-isystem${headers}>")
  endif()
endfunction()
