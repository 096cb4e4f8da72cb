#include "pkg/http/credential_file.h"

#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

namespace fairlead::http {

Result<std::string> ReadCredentialFile(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) return Fail("{}: {}", file.string(), std::generic_category().message(errno));
  try {
    return std::string(std::istreambuf_iterator<char>(stream), {});
  } catch (const std::ios::failure& failure) {
    return Fail("{}: {}", file.string(), failure.code().message());
  }
}

}  // namespace fairlead::http
