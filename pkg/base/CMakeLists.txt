fairlead_library(base)
