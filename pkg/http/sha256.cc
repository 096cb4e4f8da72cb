#include "pkg/http/sha256.h"

#include <array>
#include <format>

#include <openssl/evp.h>
#include <openssl/sha.h>

namespace fairlead::http {

std::string Sha256(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  std::string hex;
  for (const unsigned char byte : digest) hex += std::format("{:02x}", byte);
  return hex;
}

}  // namespace fairlead::http
