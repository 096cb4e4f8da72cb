cmake_minimum_required(VERSION 3.28)
project(fairlead VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Designated initializers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow=local -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -Werror)
get_directory_property(product_options COMPILE_OPTIONS)
include_directories(${PROJECT_SOURCE_DIR})

find_package(Threads REQUIRED)

# Parsing the standard headers is half the time of compiling or linting a file, so it is done once.
set(standard_headers
    <algorithm> <array> <chrono> <condition_variable> <expected> <filesystem> <format> <functional>
    <map> <memory> <mutex> <optional> <ranges> <set> <span> <string> <thread> <unordered_map>
    <variant> <vector>)
file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(product_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
target_precompile_headers(product_headers PRIVATE ${standard_headers})
set(precompiled product_headers)

# Each folder of pkg/ is one library, fairlead_NAME, of all the sources below it.
function(fairlead_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(fairlead_${name} STATIC ${sources})
  target_precompile_headers(fairlead_${name} REUSE_FROM ${precompiled})
  target_link_libraries(fairlead_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# Adds every folder directly below `parent` that has a CMakeLists.txt.
function(fairlead_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

fairlead_add_folders(pkg)
fairlead_add_folders(cmd)

option(FAIRLEAD_TESTS "Build the tests and benchmarks" ON)
if(FAIRLEAD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
