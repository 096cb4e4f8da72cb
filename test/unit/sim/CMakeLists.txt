fairlead_test(sim unit fairlead_sim fairlead_test_support)
target_compile_definitions(sim_test PRIVATE
                           FAIRLEAD_EXAMPLES="${PROJECT_SOURCE_DIR}/deploy/examples/simulator")
