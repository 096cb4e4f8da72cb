# One ctest entry for them all, since the tests share a browser and a control plane.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(ui_test ${sources})
target_link_libraries(ui_test PRIVATE fairlead_rig GTest::gmock GTest::gmock_main)
target_precompile_headers(ui_test REUSE_FROM ${precompiled})
target_compile_definitions(ui_test PRIVATE FAIRLEAD_PROGRAM="$<TARGET_FILE:fairlead>"
                                           FAIRLEAD_SCREENSHOTS="${PROJECT_BINARY_DIR}/screenshots")
add_test(NAME ui COMMAND ui_test)
set_tests_properties(ui PROPERTIES LABELS e2e TIMEOUT 900)
