fairlead_test(api unit fairlead_test_service)
