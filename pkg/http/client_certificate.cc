#include "pkg/http/client_certificate.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "pkg/http/pem.h"

namespace fairlead::http {
namespace {

X509* LeafOf(const SSL* session) {
  return session == nullptr ? nullptr : SSL_get0_peer_certificate(session);
}

}  // namespace

Result<std::string> ClientCertificate::VerifiedName(std::string_view ca_pem) const {
  X509* leaf = LeafOf(session_);
  if (leaf == nullptr) return Fail("no client certificate was shown");
  const Owned<X509_STORE> store(X509_STORE_new());
  const Owned<X509_STORE_CTX> check(X509_STORE_CTX_new());
  if (!store || !check) return Fail("OpenSSL could not make a store of certificates");
  if (const Result<> trusted = Trust(store.get(), ca_pem); !trusted) {
    return Fail("certificate authority: {}", trusted.error().message);
  }
  const bool valid =
      X509_STORE_CTX_init(check.get(), store.get(), leaf, SSL_get_peer_cert_chain(session_)) == 1 &&
      X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT) == 1 &&
      X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  if (valid) return CommonName(leaf);
  return Fail("the client certificate is not trusted: {}",
              X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get())));
}

bool ClientCertificate::HasKeyOf(std::string_view certificate_pem) const {
  const X509* leaf = LeafOf(session_);
  if (leaf == nullptr) return false;
  const auto chain = ParseCertificates(certificate_pem);
  if (!chain) return false;
  const EVP_PKEY* key = X509_get0_pubkey(sk_X509_value(chain->get(), 0));
  const bool same = key != nullptr && EVP_PKEY_eq(X509_get0_pubkey(leaf), key) == 1;
  ERR_clear_error();
  return same;
}

}  // namespace fairlead::http
