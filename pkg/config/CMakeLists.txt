find_package(pugixml REQUIRED)
find_package(yaml-cpp REQUIRED)
fairlead_library(config PUBLIC fairlead_core PRIVATE fairlead_json pugixml::pugixml
                 yaml-cpp::yaml-cpp)
