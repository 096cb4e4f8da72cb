find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

fairlead_library(json PUBLIC fairlead_base)
target_include_directories(fairlead_json SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
# RapidJSON checks and calls for each character unless NDEBUG is set, which doubles its time. -O3
# vectorizes our own scans of the text.
target_compile_options(fairlead_json PRIVATE "$<$<CONFIG:Release>:-O3;-DNDEBUG>")
