fairlead_test(core unit fairlead_core)
