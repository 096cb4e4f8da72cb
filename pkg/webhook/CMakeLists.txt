find_package(OpenSSL REQUIRED)
fairlead_library(webhook
                 PUBLIC fairlead_controller fairlead_http
                 PRIVATE fairlead_json fairlead_log OpenSSL::Crypto)
