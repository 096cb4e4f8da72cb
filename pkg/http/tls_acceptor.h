#pragma once

#include <mutex>
#include <string>
#include <utility>

#include <openssl/ssl.h>

#include "pkg/base/result.h"
#include "pkg/http/pem.h"
#include "pkg/http/server.h"

namespace fairlead::http {

// The server's side of handshakes: which certificate to show, and whom to let in. Private to this
// folder.
class TlsAcceptor {
 public:
  explicit TlsAcceptor(ServerTls settings) : settings_(std::move(settings)) {}

  // Reads the files and hooks into `context`, which must not outlive this object.
  [[nodiscard]] Result<> Install(SSL_CTX* context);

 private:
  struct Files {
    std::string certificate;
    std::string key;
    std::string read_error;
    friend bool operator==(const Files&, const Files&) = default;
  };

  [[nodiscard]] Files ReadFiles() const;
  [[nodiscard]] Result<> Adopt(Files files);
  [[nodiscard]] bool ShowCertificate(SSL* session);
  [[nodiscard]] Result<> RequireClientCertificate(SSL_CTX* context);
  [[nodiscard]] bool Admits(const X509* client) const;

  const ServerTls settings_;

  std::mutex mutex_;  // Guards the rest.
  Files last_read_;
  KeyPair pair_;  // The last good one.
};

}  // namespace fairlead::http
