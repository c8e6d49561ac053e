# add_layer([EXCEPT <regex>] [USES <library>...])
#
# Makes the library cliffless_<folder> of the sources in and below the current folder.
function(add_layer)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" EXCEPT USES)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  add_library(cliffless_${folder} STATIC ${sources})
  target_link_libraries(cliffless_${folder} PUBLIC ${arg_USES})
endfunction()

foreach(layer support os compiler frontend devices record streams jit memory check runtime tools)
  add_subdirectory(${layer})
endforeach()
