#pragma once

#include <string>

#include <openssl/ssl.h>

#include "pkg/base/result.h"
#include "pkg/http/client.h"
#include "pkg/http/pem.h"

namespace fairlead::http {

// The client's side of handshakes. OpenSSL checks the server's chain and name, so a wrong server
// never sees our certificate. Private to this folder.
class TlsConnector {
 public:
  [[nodiscard]] static Result<TlsConnector> Create(const ClientTls& tls, const std::string& host);

  [[nodiscard]] Owned<SSL> NewSession() const;  // Null if OpenSSL is out of memory.
  [[nodiscard]] std::string WhyRefused(const SSL* session) const;  // After a failed handshake.

 private:
  TlsConnector() = default;

  Owned<SSL_CTX> context_;
  std::string name_;
  bool is_address_ = false;
};

}  // namespace fairlead::http
