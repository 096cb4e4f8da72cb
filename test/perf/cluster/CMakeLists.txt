add_executable(cluster_bench at_scale.cc bursts.cc cluster_bench.cc placement.cc stand_in.cc turns.cc
  waiting.cc)
target_link_libraries(cluster_bench PRIVATE fairlead_rig)
target_precompile_headers(cluster_bench REUSE_FROM ${precompiled})
target_compile_definitions(cluster_bench PRIVATE FAIRLEAD_TEMPLATES="${CMAKE_CURRENT_SOURCE_DIR}")
