# The installed tree and the packages. The tree has the layout of the build tree, and can be moved.

include(CMakePackageConfigHelpers)
set(package_folder lib/cmake/Cliffless)
write_basic_package_version_file(${package_folder}/ClifflessConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
# The build tree is a package too.
foreach(file ClifflessConfig.cmake SyclTarget.cmake launch MKL/MKLConfig.cmake
             MKL/include/oneapi/mkl.hpp MKL/include/oneapi/mkl/blas.hpp)
  configure_file(cmake/package/${file} ${package_folder}/${file} COPYONLY)
endforeach()

# The runtime looks for its own dependencies beside itself, and then where the build found them.
# So it does in the build tree. CMake would otherwise reserve room there for this path with empty
# entries, which mean the working directory.
set_target_properties(cliffless cliffless-driver cliffless-extract cliffless-tool PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../lib"
  INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS cliffless cliffless-tool
  LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT development
  RUNTIME DESTINATION bin COMPONENT runtime)
install(FILES LICENSE DESTINATION share/doc/cliffless COMPONENT runtime)

install(TARGETS cliffless-driver cliffless-extract
  LIBRARY DESTINATION lib COMPONENT development
  RUNTIME DESTINATION bin COMPONENT development)
install(DIRECTORY include/ DESTINATION include COMPONENT development)
# Builds that were written for DPC++ look for libsycl beside the compiler. A program that is linked
# with it still loads libcliffless. Another implementation's library of that name is left alone.
file(CREATE_LINK libcliffless.so ${PROJECT_BINARY_DIR}/lib/libsycl.so SYMBOLIC)
install(CODE [[
  set(alias "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/libsycl.so")
  if(NOT EXISTS "${alias}")
    file(CREATE_LINK libcliffless.so "${alias}" SYMBOLIC)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_PREFIX}/lib/libsycl.so")
  endif()]] COMPONENT development)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package_folder} DESTINATION lib/cmake
  COMPONENT development)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION share/doc/cliffless COMPONENT development)
install(DIRECTORY docs examples DESTINATION share/doc/cliffless COMPONENT development)

set(CPACK_GENERATOR TGZ)
# Only a build against the distribution's own libraries can name the packages that it needs.
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS AND LLVM_TOOLS_BINARY_DIR MATCHES "^/usr/")
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_NAME cliffless)
set(CPACK_PACKAGE_FILE_NAME cliffless-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_CONTACT "The Cliffless project")
set(CPACK_PACKAGE_DESCRIPTION
  "Kernels stay LLVM IR and are compiled at launch. Building programs needs\nclang-22, and running them does not.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The runtime opens SLEEF by name, where dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libsleef3)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS clang-22)
include(CPack)
