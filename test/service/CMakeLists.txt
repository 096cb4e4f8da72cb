add_library(fairlead_test_service STATIC service.cc)
target_compile_options(fairlead_test_service PRIVATE -O0)
target_link_libraries(fairlead_test_service PUBLIC fairlead_api fairlead_extender fairlead_json
                                                   fairlead_test_support fairlead_webhook)
