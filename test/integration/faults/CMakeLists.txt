# system.cc replaces the C library's threads, which ThreadSanitizer must own.
if(CMAKE_CXX_FLAGS MATCHES sanitize=thread)
  return()
endif()

# Optimized like the product, and without GoogleTest.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${product_options}" LINK_LIBRARIES "")

# network.cc defines http::Client and http::Server, and log.cc the log, so the linker leaves the real ones out.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fault_model OBJECT ${sources})
target_precompile_headers(fault_model REUSE_FROM product_headers)
target_link_libraries(fault_model PUBLIC fairlead_extender fairlead_log fairlead_webhook)

add_executable(fault_simulation)
target_link_libraries(fault_simulation PRIVATE fault_model)
add_test(NAME FaultSimulation COMMAND fault_simulation 1 800)
set_tests_properties(FaultSimulation PROPERTIES LABELS unit TIMEOUT 600)

# The same with a bug in it: a patched copy of one source file takes the place of the library's.
file(GLOB patches CONFIGURE_DEPENDS planted/*.patch)
foreach(patch IN LISTS patches)
  cmake_path(GET patch STEM name)
  file(STRINGS ${patch} source REGEX "^--- a/")
  string(REPLACE "--- a" ${PROJECT_SOURCE_DIR} source "${source}")
  add_custom_command(OUTPUT ${name}.cc DEPENDS ${source} ${patch}
                     COMMAND patch --quiet --output=${name}.cc ${source} ${patch})
  add_executable(planted_${name} EXCLUDE_FROM_ALL ${name}.cc)
  target_link_libraries(planted_${name} PRIVATE fault_model)
endforeach()
