find_package(spdlog REQUIRED)
fairlead_library(log PUBLIC fairlead_json PRIVATE spdlog::spdlog)
