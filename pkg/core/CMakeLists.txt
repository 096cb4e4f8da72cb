fairlead_library(core PUBLIC fairlead_resource)
