fairlead_test(calibrate unit fairlead_calibrate fairlead_config fairlead_test_support)
target_compile_definitions(calibrate_test PRIVATE FAIRLEAD_DEPLOY="${PROJECT_SOURCE_DIR}/deploy")
