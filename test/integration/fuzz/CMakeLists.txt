add_library(fuzz_targets OBJECT targets.cc)
target_precompile_headers(fuzz_targets REUSE_FROM ${precompiled})
target_link_libraries(fuzz_targets PUBLIC fairlead_aggregated fairlead_controller fairlead_extender
                                          fairlead_sim fairlead_webhook)

# Runs each target on its corpus, in every build.
add_executable(corpus_test corpus_test.cc)
target_precompile_headers(corpus_test REUSE_FROM ${precompiled})
target_link_libraries(corpus_test PRIVATE fuzz_targets GTest::gmock_main)
set_source_files_properties(corpus_test.cc PROPERTIES COMPILE_DEFINITIONS
                            FAIRLEAD_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
gtest_discover_tests(corpus_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)

# libFuzzer comes with clang, so only `make fuzz` builds this.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cc)
target_precompile_headers(fuzzer REUSE_FROM ${precompiled})
target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
