#pragma once

// Certificates and keys, as OpenSSL holds them. Private to this folder.

#include <memory>
#include <string>
#include <string_view>

#include <openssl/ssl.h>

#include "pkg/base/result.h"

namespace fairlead::http {

struct OpenSslDeleter {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(STACK_OF(X509) * stack) const { OSSL_STACK_OF_X509_free(stack); }
  void operator()(X509_STORE* store) const { X509_STORE_free(store); }
  void operator()(X509_STORE_CTX* check) const { X509_STORE_CTX_free(check); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(SSL* session) const { SSL_free(session); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
};

template <class T>
using Owned = std::unique_ptr<T, OpenSslDeleter>;

// At least one.
[[nodiscard]] Result<Owned<STACK_OF(X509)>> ParseCertificates(std::string_view pem);

// Makes `store` trust each certificate of `pem`. As in Go, none need be a root.
[[nodiscard]] Result<> Trust(X509_STORE* store, std::string_view pem);

[[nodiscard]] std::string CommonName(const X509* certificate);  // Empty if it has none.

// A certificate, and the key that belongs to it.
struct KeyPair {
  Owned<X509> leaf;
  Owned<STACK_OF(X509)> intermediates;
  Owned<EVP_PKEY> key;

  [[nodiscard]] static Result<KeyPair> Parse(std::string_view chain_pem, std::string_view key_pem);
};

}  // namespace fairlead::http
