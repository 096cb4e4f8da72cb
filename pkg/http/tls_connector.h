#pragma once

#include <string>
#include <utility>

#include <openssl/ssl.h>

#include "pkg/base/result.h"
#include "pkg/http/client.h"

namespace fairlead::http {

// The client's side of handshakes. OpenSSL checks the server's chain and name, so a wrong server
// never sees our certificate. Private to this folder.
class TlsConnector {
 public:
  // Hooks into `context`, which must not outlive this object. It loads no authority.
  [[nodiscard]] Result<> Install(SSL_CTX* context, const ClientTls& tls, const std::string& host);

  // Why a server's certificate was refused since the last call, if one was.
  [[nodiscard]] std::string TakeRefusal() { return std::exchange(refusal_, ""); }

 private:
  void VerifyServer(SSL_CTX* context);
  void AnnounceName(SSL_CTX* context);

  std::string name_;
  std::string refusal_;
};

}  // namespace fairlead::http
