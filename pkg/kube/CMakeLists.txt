find_package(yaml-cpp REQUIRED)

fairlead_library(kube
  PUBLIC fairlead_core fairlead_http fairlead_json
  PRIVATE yaml-cpp::yaml-cpp Threads::Threads)
