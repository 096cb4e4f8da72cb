fairlead_library(api PUBLIC fairlead_controller fairlead_http fairlead_json)

# The web page and the API's description are compiled in.
file(GLOB_RECURSE assets CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/*.svg)
list(APPEND assets ${CMAKE_CURRENT_SOURCE_DIR}/openapi.json)
add_custom_command(
  OUTPUT assets.cc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${assets}" -DOUTPUT=assets.cc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${assets} embed.cmake
  VERBATIM)
target_sources(fairlead_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
