# Each test is a function of the script `run`.
function(add_install_test name)
  add_test(NAME install.${name}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${name} ${PROJECT_BINARY_DIR})
  set_tests_properties(install.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ${ARGN})
endfunction()

add_install_test(the_tree_can_be_installed_and_moved FIXTURES_SETUP tree)
add_install_test(find_package_works_with_another_compiler FIXTURES_REQUIRED tree)
add_install_test(the_driver_is_a_compiler_for_cmake FIXTURES_REQUIRED tree)
add_install_test(a_request_for_onemkl_is_answered_with_onemath FIXTURES_REQUIRED tree)
add_install_test(the_driver_is_a_compiler_for_make_and_ccache FIXTURES_REQUIRED tree)
add_install_test(ccache_notices_a_change_to_the_device_branch FIXTURES_REQUIRED tree)
add_install_test(the_packages_hold_the_tree FIXTURES_REQUIRED tree)
add_install_test(no_binary_searches_the_working_directory FIXTURES_REQUIRED tree)
add_install_test(a_subproject_is_built_with_its_own_compiler)
add_install_test(another_compiler_is_refused)
