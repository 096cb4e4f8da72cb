add_executable(core_bench core_bench.cc)
target_link_libraries(core_bench PRIVATE fairlead_core)
