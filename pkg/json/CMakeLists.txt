find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

fairlead_library(json PUBLIC fairlead_base)
target_include_directories(fairlead_json SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
