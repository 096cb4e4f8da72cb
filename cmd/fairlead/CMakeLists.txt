find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(fairlead ${sources})
target_precompile_headers(fairlead REUSE_FROM ${precompiled})
target_link_libraries(fairlead PRIVATE fairlead_api fairlead_calibrate fairlead_config
                                       fairlead_controller fairlead_extender fairlead_log
                                       fairlead_nodecheck fairlead_sim fairlead_webhook
                                       fairlead_aggregated CLI11::CLI11)
target_compile_definitions(fairlead PRIVATE FAIRLEAD_VERSION="${PROJECT_VERSION}")

# The built program finds its libraries in the environment. The installed one takes them along, all
# but glibc's, so it runs after the environment is gone. They get a folder of their own, where they
# cannot shadow the system's.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib OUTPUT_VARIABLE environment_libraries)
set_target_properties(fairlead PROPERTIES BUILD_RPATH "${environment_libraries}"
                                          INSTALL_RPATH "$ORIGIN/../lib/fairlead")
install(TARGETS fairlead RUNTIME_DEPENDENCY_SET libraries RUNTIME DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET libraries
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so"
        DIRECTORIES ${environment_libraries}
        LIBRARY DESTINATION lib/fairlead)
