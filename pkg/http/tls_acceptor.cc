#include "pkg/http/tls_acceptor.h"

#include <algorithm>

#include "pkg/http/credential_file.h"

namespace fairlead::http {
namespace {

std::string CommonName(const X509* certificate) {
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return "";
  const ASN1_STRING* name = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index));
  const unsigned char* bytes = ASN1_STRING_get0_data(name);
  return {bytes, bytes + ASN1_STRING_length(name)};
}

}  // namespace

Result<> TlsAcceptor::Install(SSL_CTX* context) {
  if (Result<> adopted = Adopt(ReadFiles()); !adopted) return adopted;
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  const auto show = [](SSL* session, void* self) {
    return static_cast<TlsAcceptor*>(self)->ShowCertificate(session) ? 1 : 0;
  };
  SSL_CTX_set_cert_cb(context, show, this);

  // A resumed session would skip both the reload and the check of the client.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  // HTTP frames its messages, so truncation still shows.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);

  if (!settings_.client_ca_file.empty()) return RequireClientCertificate(context);
  if (!settings_.allowed_subjects.empty()) return Fail("allowed subjects need a client CA");
  return {};
}

TlsAcceptor::Files TlsAcceptor::ReadFiles() const {
  Result<std::string> certificate = ReadCredentialFile(settings_.certificate_file);
  if (!certificate) return {.read_error = certificate.error().message};
  Result<std::string> key = ReadCredentialFile(settings_.key_file);
  if (!key) return {.read_error = key.error().message};
  return {.certificate = std::move(*certificate), .key = std::move(*key)};
}

Result<> TlsAcceptor::Adopt(Files files) {
  last_read_ = std::move(files);
  if (!last_read_.read_error.empty()) return Fail("{}", last_read_.read_error);
  Result<KeyPair> pair = KeyPair::Parse(last_read_.certificate, last_read_.key);
  if (!pair) {
    return Fail("{} and {}: {}", settings_.certificate_file.string(), settings_.key_file.string(),
                pair.error().message);
  }
  pair_ = std::move(*pair);
  return {};
}

// Reading two small files costs far less than the handshake, and needs no watcher.
bool TlsAcceptor::ShowCertificate(SSL* session) {
  const std::scoped_lock lock(mutex_);
  if (Files files = ReadFiles(); files != last_read_) {
    const Result<> adopted = Adopt(std::move(files));
    if (settings_.on_reload) settings_.on_reload(adopted);
  }
  return SSL_use_cert_and_key(session, pair_.leaf.get(), pair_.key.get(), pair_.intermediates.get(),
                              /*override=*/1) == 1;
}

Result<> TlsAcceptor::RequireClientCertificate(SSL_CTX* context) {
  const Result<std::string> pem = ReadCredentialFile(settings_.client_ca_file);
  if (!pem) return std::unexpected(pem.error());
  if (const Result<> trusted = Trust(context, *pem); !trusted) {
    return Fail("{}: {}", settings_.client_ca_file.string(), trusted.error().message);
  }

  const auto verify = [](X509_STORE_CTX* chain, void* self) {
    if (X509_verify_cert(chain) != 1) return 0;
    if (static_cast<TlsAcceptor*>(self)->Admits(X509_STORE_CTX_get0_cert(chain))) return 1;
    X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
    return 0;
  };
  SSL_CTX_set_cert_verify_callback(context, verify, this);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return {};
}

bool TlsAcceptor::Admits(const X509* client) const {
  return settings_.allowed_subjects.empty() ||
         std::ranges::contains(settings_.allowed_subjects, CommonName(client));
}

}  // namespace fairlead::http
