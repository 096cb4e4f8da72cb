#pragma once

#include <string>
#include <string_view>

#include "pkg/base/result.h"

struct ssl_st;

namespace fairlead::http {

// What a client showed in the handshake, if anything. It has proved that it holds the key, and
// nothing else has been checked. It lasts as long as its Request.
class ClientCertificate {
 public:
  ClientCertificate() = default;
  explicit ClientCertificate(const ssl_st* session) : session_(session) {}

  // Its common name, if one of the CAs in `ca_pem` has issued it for a client, and it is in date.
  [[nodiscard]] Result<std::string> VerifiedName(std::string_view ca_pem) const;

  // Whether the client holds the private key of that chain's leaf.
  [[nodiscard]] bool HasKeyOf(std::string_view certificate_pem) const;

 private:
  const ssl_st* session_ = nullptr;
};

}  // namespace fairlead::http
