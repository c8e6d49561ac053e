# Programs that are built by the cliffless++ of this build tree.

# add_sycl_program(<name> SOURCES <file>... [OPTIONS <flag>...] [LIBRARIES <target or flag>...])
#
# Builds ${CMAKE_CURRENT_BINARY_DIR}/bin/<name>, as the target <name>. OPTIONS follow the defaults
# (-std=c++17 -Wall -Wextra -Werror, no optimisation of host code), and are used for linking too.
function(add_sycl_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS;LIBRARIES")
  set(program ${CMAKE_CURRENT_BINARY_DIR}/bin/${name})
  # Our own programs also see the warnings in our headers.
  set(options -std=c++17 -Wall -Wextra -Werror --no-system-header-prefix=sycl/
              --no-system-header-prefix=cliffless/ ${arg_OPTIONS})
  file(MAKE_DIRECTORY ${program}.dir)

  set(objects "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source FILENAME file)
    set(object ${program}.dir/${file}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND cliffless-driver ${options} -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source} cliffless-driver cliffless-extract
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
endfunction()
