# Programs that are built by the cliffless++ of this build tree.

# Our own programs also see the warnings in our headers.
set(sycl_program_options -std=c++17 -Wall -Wextra -Werror --no-system-header-prefix=sycl/
    --no-system-header-prefix=cliffless/)

# Precompiles the headers that follow `name`, for programs with the default options, the first time
# that it is called with that name. The target <name> builds ${PROJECT_BINARY_DIR}/<name>.pch.
function(precompile_for_sycl_programs name)
  if(TARGET ${name})
    return()
  endif()
  set(stem ${PROJECT_BINARY_DIR}/${name})
  list(TRANSFORM ARGN REPLACE ".+" "#include <\\0>\n" OUTPUT_VARIABLE lines)
  string(CONCAT text ${lines})
  file(CONFIGURE OUTPUT ${stem}.hpp CONTENT "${text}")
  add_custom_command(OUTPUT ${stem}.pch
    COMMAND cliffless-driver ${sycl_program_options} -fpch-instantiate-templates
            -MD -MF ${stem}.d ${stem}.hpp -o ${stem}.pch
    DEPENDS ${stem}.hpp cliffless-driver cliffless-extract
    DEPFILE ${stem}.d
    VERBATIM)
  add_custom_target(${name} DEPENDS ${stem}.pch)
endfunction()

# add_sycl_program(<name> SOURCES <file>... [OPTIONS <flag>...] [LIBRARIES <target or flag>...])
#
# Builds ${CMAKE_CURRENT_BINARY_DIR}/bin/<name>, as the target <name>. OPTIONS follow the defaults
# (-std=c++17 -Wall -Wextra -Werror, no optimisation of host code), and are used for linking too.
# Without OPTIONS, a source gets sycl.hpp precompiled, unless its first directive is a #define.
function(add_sycl_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS;LIBRARIES")
  set(program ${CMAKE_CURRENT_BINARY_DIR}/bin/${name})
  set(options ${sycl_program_options} ${arg_OPTIONS})
  file(MAKE_DIRECTORY ${program}.dir)

  if(GTest::gtest IN_LIST arg_LIBRARIES)
    set(headers sycl_test_headers)
    precompile_for_sycl_programs(${headers} sycl/sycl.hpp gtest/gtest.h)
  else()
    set(headers sycl_headers)
    precompile_for_sycl_programs(${headers} sycl/sycl.hpp)
  endif()

  set(objects "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source FILENAME file)
    set(object ${program}.dir/${file}.o)
    set(precompiled "")
    if(NOT arg_OPTIONS AND EXISTS ${source})
      file(STRINGS ${source} first_directive REGEX "^#" LIMIT_COUNT 1)
      if(first_directive MATCHES "^#include")
        set(precompiled ${PROJECT_BINARY_DIR}/${headers}.pch)
      endif()
    endif()
    list(TRANSFORM precompiled PREPEND "-include-pch;" OUTPUT_VARIABLE use_precompiled)
    add_custom_command(OUTPUT ${object}
      COMMAND cliffless-driver ${options} ${use_precompiled} -MD -MF ${object}.d
              -c ${source} -o ${object}
      DEPENDS ${source} ${precompiled} cliffless-driver cliffless-extract
      DEPFILE ${object}.d
      COMMENT "Building SYCL object ${name}.dir/${file}.o"
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()

  set(libraries "")
  set(library_files "")
  foreach(library IN LISTS arg_LIBRARIES)
    if(TARGET ${library})
      set(library $<TARGET_FILE:${library}>)
      list(APPEND library_files ${library})
    endif()
    list(APPEND libraries ${library})
  endforeach()

  # Naming the runtime in the command alone orders the link after it, without linking again
  # whenever it changes.
  add_custom_command(OUTPUT ${program}
    COMMAND cliffless-driver ${options} --ld-path=${LLVM_TOOLS_BINARY_DIR}/ld.lld ${objects}
            ${libraries} $<TARGET_FILE:cliffless> -o ${program}
    DEPENDS ${objects} ${library_files}
    COMMENT "Linking SYCL program ${name}"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${program})
  add_dependencies(${name} ${headers})
endfunction()
