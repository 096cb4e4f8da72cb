fairlead_test(resource unit fairlead_resource)
