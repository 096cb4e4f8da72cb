find_package(OpenSSL REQUIRED)
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)

# The packaged httplib target turns on compression, through which a body can escape the size limit.
add_library(plain_httplib INTERFACE)
target_link_libraries(plain_httplib INTERFACE OpenSSL::SSL Threads::Threads)
target_include_directories(plain_httplib SYSTEM INTERFACE ${HTTPLIB_INCLUDE_DIR})
target_compile_definitions(plain_httplib INTERFACE
  # Go keeps two idle connections, so a burst of binds is a burst of connects.
  CPPHTTPLIB_LISTEN_BACKLOG=4096
  # The API server sends a header for each of a user's groups.
  CPPHTTPLIB_HEADER_MAX_COUNT=500
  CPPHTTPLIB_EXPECT_100_THRESHOLD=0
  # `curl -d` calls any body a form. Only our own limit should apply to it.
  CPPHTTPLIB_FORM_URL_ENCODED_PAYLOAD_MAX_LENGTH=0x7fffffff)

fairlead_library(http PUBLIC fairlead_base PRIVATE plain_httplib)
