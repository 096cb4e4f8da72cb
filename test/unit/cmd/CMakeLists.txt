fairlead_test(cmd unit fairlead_test_service)
target_compile_definitions(cmd_test PRIVATE FAIRLEAD_PROGRAM="$<TARGET_FILE:fairlead>")
add_dependencies(cmd_test fairlead)
