fairlead_test(base unit fairlead_base)
