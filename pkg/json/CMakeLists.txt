find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

fairlead_library(json PUBLIC fairlead_base)
target_include_directories(fairlead_json SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
# Lets the compiler vectorize the scans of the text, and inline the parser.
target_compile_options(fairlead_json PRIVATE $<$<CONFIG:Release>:-O3>)
