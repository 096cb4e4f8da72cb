#include "pkg/http/pem.h"

#include <utility>

#include <openssl/err.h>
#include <openssl/pem.h>

namespace fairlead::http {
namespace {

// OpenSSL would blame a leftover error on this thread's next TLS call.
struct ErrorsCleared {
  ~ErrorsCleared() { ERR_clear_error(); }
};

Owned<BIO> Open(std::string_view pem) {
  return Owned<BIO>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// Without this, OpenSSL asks on the terminal.
int NoPassword(char*, int, int, void*) { return -1; }

}  // namespace

Result<Owned<STACK_OF(X509)>> ParseCertificates(std::string_view pem) {
  const ErrorsCleared cleared;
  const Owned<BIO> input = Open(pem);
  Owned<STACK_OF(X509)> certificates(sk_X509_new_null());
  while (X509* certificate = PEM_read_bio_X509(input.get(), nullptr, NoPassword, nullptr)) {
    sk_X509_push(certificates.get(), certificate);
  }
  const int count = sk_X509_num(certificates.get());
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Fail("PEM certificate {} is damaged or cut short", count + 1);
  }
  if (count == 0) return Fail("no PEM certificate found");
  return certificates;
}

Result<> Trust(X509_STORE* store, std::string_view pem) {
  return ParseCertificates(pem).transform([&](const Owned<STACK_OF(X509)>& authorities) {
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    for (int i = 0; i < sk_X509_num(authorities.get()); ++i) {
      X509_STORE_add_cert(store, sk_X509_value(authorities.get(), i));
    }
  });
}

std::string CommonName(const X509* certificate) {
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return "";
  const ASN1_STRING* name = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index));
  const unsigned char* bytes = ASN1_STRING_get0_data(name);
  return {bytes, bytes + ASN1_STRING_length(name)};
}

Result<KeyPair> KeyPair::Parse(std::string_view chain_pem, std::string_view key_pem) {
  const ErrorsCleared cleared;
  Result<Owned<STACK_OF(X509)>> chain = ParseCertificates(chain_pem);
  if (!chain) return std::unexpected(chain.error());
  Owned<X509> leaf(sk_X509_shift(chain->get()));
  Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(Open(key_pem).get(), nullptr, NoPassword, nullptr));
  if (!key) return Fail("no unencrypted PEM private key found");
  if (X509_check_private_key(leaf.get(), key.get()) != 1) {
    return Fail("the key does not belong to the certificate");
  }
  return KeyPair{std::move(leaf), std::move(*chain), std::move(key)};
}

}  // namespace fairlead::http
