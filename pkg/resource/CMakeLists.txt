fairlead_library(resource PUBLIC fairlead_base)
