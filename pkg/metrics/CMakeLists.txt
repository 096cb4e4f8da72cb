find_package(prometheus-cpp REQUIRED)
fairlead_library(metrics PUBLIC fairlead_core fairlead_http PRIVATE prometheus-cpp::core)
