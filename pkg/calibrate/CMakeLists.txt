fairlead_library(calibrate PUBLIC fairlead_resource PRIVATE fairlead_json Threads::Threads)

# Scores of different builds are compared, so the kernels become the same scalar code in all of them.
set(flags -O2 -fno-tree-vectorize -fno-fast-math -ffp-contract=off -fno-sanitize=all)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  list(APPEND flags -march=x86-64 -mtune=generic)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  list(APPEND flags -march=armv8-a -mtune=generic)
endif()
set_source_files_properties(kernels.cc PROPERTIES COMPILE_OPTIONS "${flags}")
set_source_files_properties(kernels.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
