# Writes OUTPUT, which defines Assets() of assets.h as the text files in the list FILES.
set(entries "")
foreach(file IN LISTS FILES)
  file(READ ${file} content)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${CMAKE_CURRENT_LIST_DIR} OUTPUT_VARIABLE name)
  string(APPEND entries "    {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"pkg/api/assets.h\"

namespace fairlead::api {
constexpr Asset kAssets[] = {
${entries}};
std::span<const Asset> Assets() { return kAssets; }
}
")
