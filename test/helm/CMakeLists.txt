# One ctest entry for them all, since the tests share a control plane.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(helm_test ${sources})
target_link_libraries(helm_test PRIVATE fairlead_rig fairlead_config GTest::gmock GTest::gmock_main)
target_compile_definitions(helm_test PRIVATE
  FAIRLEAD_PROGRAM="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fairlead" FAIRLEAD_SOURCE="${PROJECT_SOURCE_DIR}")
target_precompile_headers(helm_test REUSE_FROM ${precompiled})
add_test(NAME helm COMMAND helm_test)
set_tests_properties(helm PROPERTIES LABELS e2e TIMEOUT 900)
