fairlead_test(log unit fairlead_log)
