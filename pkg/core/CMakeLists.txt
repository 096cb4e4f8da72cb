fairlead_library(core PUBLIC fairlead_resource)

# As one translation unit the core builds in a third of the time, and a grant is inlined across files.
set_target_properties(fairlead_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                                               DISABLE_PRECOMPILE_HEADERS ON)
# The sanitizer builds optimize nothing else, but would take half an hour over the random histories.
target_compile_options(fairlead_core PRIVATE $<$<CONFIG:None>:-O1>)

# Never built. It gives each file a compile command of its own, for clang-tidy and editors.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(core_files OBJECT EXCLUDE_FROM_ALL ${sources})
target_precompile_headers(core_files REUSE_FROM ${precompiled})
