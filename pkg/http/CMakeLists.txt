find_package(OpenSSL REQUIRED)
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

fairlead_library(http PUBLIC fairlead_base PRIVATE OpenSSL::SSL Threads::Threads)

# The packaged httplib target turns on compression, through which a body can escape the size limit.
target_include_directories(fairlead_http SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
target_compile_definitions(fairlead_http PRIVATE
  # Go keeps two idle connections, so a burst of binds is a burst of connects.
  CPPHTTPLIB_LISTEN_BACKLOG=4096
  CPPHTTPLIB_EXPECT_100_THRESHOLD=0
  # `curl -d` calls any body a form. Only our own limit should apply to it.
  CPPHTTPLIB_FORM_URL_ENCODED_PAYLOAD_MAX_LENGTH=0x7fffffff)
