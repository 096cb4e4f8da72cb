find_package(OpenSSL REQUIRED)
fairlead_test(webhook unit fairlead_test_service OpenSSL::Crypto)
