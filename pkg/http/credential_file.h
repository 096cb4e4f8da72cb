#pragma once

#include <filesystem>
#include <string>

#include "pkg/base/result.h"

namespace fairlead::http {

// The whole of a small file, such as a certificate, a key or a token. The error names the file.
[[nodiscard]] Result<std::string> ReadCredentialFile(const std::filesystem::path& file);

}  // namespace fairlead::http
