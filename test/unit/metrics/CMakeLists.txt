fairlead_test(metrics unit fairlead_test_service)
target_compile_definitions(metrics_test PRIVATE METRICS_MANUAL="${PROJECT_SOURCE_DIR}/docs/metrics.md")
