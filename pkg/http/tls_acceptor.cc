#include "pkg/http/tls_acceptor.h"

#include <algorithm>

#include "pkg/http/credential_file.h"

namespace fairlead::http {

Result<> TlsAcceptor::Install(SSL_CTX* context) {
  for (const std::optional<Result<>>& loaded : {LoadPair(), LoadClientCa()}) {
    if (loaded && !*loaded) return *loaded;
  }
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  const auto prepare = [](SSL* session, void* self) {
    return static_cast<TlsAcceptor*>(self)->Prepare(session) ? 1 : 0;
  };
  SSL_CTX_set_cert_cb(context, prepare, this);

  // A resumed session would skip both the reload and the check of the client.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  // HTTP frames its messages, so truncation still shows.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);

  if (client_authorities_) {
    RequireClientCertificate(context);
  } else if (!settings_.allowed_subjects.empty()) {
    return Fail("allowed subjects need a client CA");
  } else if (settings_.handlers_check_clients) {
    // The handshake still proves that the client has the key of the certificate that it shows.
    SSL_CTX_set_cert_verify_callback(context, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  }
  return {};
}

TlsAcceptor::Files TlsAcceptor::Files::Read(std::initializer_list<std::filesystem::path> paths) {
  Files files;
  for (const std::filesystem::path& path : paths) {
    Result<std::string> text = ReadCredentialFile(path);
    if (!text) return {.read_error = text.error().message};
    files.texts.push_back(std::move(*text));
  }
  return files;
}

std::optional<Result<>> TlsAcceptor::LoadPair() {
  const Files files = Files::Read({settings_.certificate_file, settings_.key_file});
  if (std::exchange(pair_files_, files) == files) return std::nullopt;
  if (!files.read_error.empty()) return Fail("{}", files.read_error);
  Result<KeyPair> pair = KeyPair::Parse(files.texts[0], files.texts[1]);
  if (!pair) {
    return Fail("{} and {}: {}", settings_.certificate_file.string(), settings_.key_file.string(),
                pair.error().message);
  }
  pair_ = std::move(*pair);
  return Result<>();
}

std::optional<Result<>> TlsAcceptor::LoadClientCa() {
  if (settings_.client_ca_file.empty()) return std::nullopt;
  const Files files = Files::Read({settings_.client_ca_file});
  if (std::exchange(client_ca_files_, files) == files) return std::nullopt;
  if (!files.read_error.empty()) return Fail("{}", files.read_error);
  Owned<X509_STORE> store(X509_STORE_new());
  if (!store) return Fail("OpenSSL could not make a store of certificates");
  if (const Result<> trusted = Trust(store.get(), files.texts[0]); !trusted) {
    return Fail("{}: {}", settings_.client_ca_file.string(), trusted.error().message);
  }
  client_authorities_ = std::move(store);
  return Result<>();
}

// Reading a few small files costs far less than the handshake, and needs no watcher.
bool TlsAcceptor::Prepare(SSL* session) {
  const std::scoped_lock lock(mutex_);
  for (const std::optional<Result<>>& loaded : {LoadPair(), LoadClientCa()}) {
    if (loaded && settings_.on_reload) settings_.on_reload(*loaded);
  }
  if (client_authorities_ && SSL_set1_verify_cert_store(session, client_authorities_.get()) != 1) {
    return false;
  }
  return SSL_use_cert_and_key(session, pair_.leaf.get(), pair_.key.get(), pair_.intermediates.get(),
                              /*override=*/1) == 1;
}

void TlsAcceptor::RequireClientCertificate(SSL_CTX* context) {
  const auto verify = [](X509_STORE_CTX* chain, void* self) {
    if (X509_verify_cert(chain) != 1) return 0;
    if (static_cast<TlsAcceptor*>(self)->Admits(X509_STORE_CTX_get0_cert(chain))) return 1;
    X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
    return 0;
  };
  SSL_CTX_set_cert_verify_callback(context, verify, this);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
}

bool TlsAcceptor::Admits(const X509* client) const {
  return settings_.allowed_subjects.empty() ||
         std::ranges::contains(settings_.allowed_subjects, CommonName(client));
}

}  // namespace fairlead::http
