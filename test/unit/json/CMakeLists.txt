fairlead_test(json unit fairlead_json)
