# One ctest entry for them all, since the tests share a control plane.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(e2e_test ${sources})
target_link_libraries(e2e_test PRIVATE fairlead_rig GTest::gmock GTest::gmock_main)
target_precompile_headers(e2e_test REUSE_FROM ${precompiled})
add_test(NAME e2e COMMAND e2e_test)
set_tests_properties(e2e PROPERTIES LABELS e2e TIMEOUT 1800)
