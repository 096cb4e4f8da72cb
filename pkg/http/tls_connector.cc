#include "pkg/http/tls_connector.h"

#include <openssl/err.h>

#include "pkg/http/pem.h"

namespace fairlead::http {
namespace {

Result<> UseCertificate(SSL_CTX* context, const ClientTls& tls) {
  const Result<KeyPair> pair = KeyPair::Parse(tls.certificate_pem, tls.key_pem);
  if (!pair) return Fail("client certificate: {}", pair.error().message);
  if (SSL_CTX_use_cert_and_key(context, pair->leaf.get(), pair->key.get(),
                               pair->intermediates.get(), /*override=*/1) != 1) {
    ERR_clear_error();
    return Fail("client certificate: its key or signature is too weak");
  }
  return {};
}

}  // namespace

Result<> TlsConnector::Install(SSL_CTX* context, const ClientTls& tls, const std::string& host) {
  if (!tls.ca_pem.empty()) {
    const auto authorities = ParseCertificates(tls.ca_pem);
    if (!authorities) return Fail("certificate authority: {}", authorities.error().message);
  }
  name_ = tls.server_name.empty() ? host : tls.server_name;
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context);
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);  // As in Go.
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, name_.c_str()) != 1) {
    if (X509_VERIFY_PARAM_set1_host(checks, name_.data(), name_.size()) != 1) {
      return Fail("\"{}\" is not a server name", name_);
    }
    AnnounceName(context);
  }
  VerifyServer(context);
  if (tls.certificate_pem.empty() && tls.key_pem.empty()) return {};
  return UseCertificate(context, tls);
}

void TlsConnector::VerifyServer(SSL_CTX* context) {
  const auto verify = [](X509_STORE_CTX* chain, void* opaque) {
    if (X509_verify_cert(chain) == 1) return 1;
    auto* self = static_cast<TlsConnector*>(opaque);
    self->refusal_ = std::format("its certificate is not good for {}: {}", self->name_,
                                 X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain)));
    return 0;
  };
  SSL_CTX_set_cert_verify_callback(context, verify, this);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
}

// httplib announces the host that it dials, and has no hook between that and the handshake.
void TlsConnector::AnnounceName(SSL_CTX* context) {
  SSL_CTX_set_app_data(context, this);
  SSL_CTX_set_info_callback(context, [](const SSL* session, int where, int) {
    if (where != SSL_CB_HANDSHAKE_START) return;
    auto* self = static_cast<TlsConnector*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(session)));
    SSL_set_tlsext_host_name(const_cast<SSL*>(session), self->name_.data());
  });
}

}  // namespace fairlead::http
