fairlead_test(config unit fairlead_config fairlead_json fairlead_test_support)
target_compile_definitions(config_test PRIVATE FAIRLEAD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
