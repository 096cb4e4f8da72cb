find_package(GTest REQUIRED)

# One test program, NAME_test, of all the sources below the calling folder. Test code is not
# optimized, which halves its build time; the code under test is.
function(fairlead_test name label)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gmock_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${label} TIMEOUT 300)
endfunction()

include(GoogleTest)
fairlead_add_folders(.)
fairlead_add_folders(unit)
