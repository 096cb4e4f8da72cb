#include "pkg/http/client.h"

#include <netinet/tcp.h>

#include <atomic>
#include <csignal>
#include <utility>

#include <httplib.h>

#include "pkg/http/tls_connector.h"

namespace fairlead::http {
namespace {

// A quiet stream to a server that has vanished then fails within half a minute.
void ProbeWhenIdle(socket_t socket) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof(value));
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

bool IsValidHeader(const std::string& name, const std::string& value) {
  return httplib::detail::fields::is_field_name(name) &&
         httplib::detail::fields::is_field_value(value);
}

std::string Describe(httplib::Error error) {
  if (error == httplib::Error::Read) return "the connection broke or the reply timed out";
  if (error == httplib::Error::Connection) return "cannot connect";
  return httplib::to_string(error);
}

}  // namespace

std::string Escape(std::string_view text) {
  return httplib::encode_uri_component(std::string(text));
}

class Client::Impl {
 public:
  Result<> Open(const ClientOptions& options) {
    url_ = options.url;
    max_body_bytes_ = options.max_body_bytes;
    if (Result<> made = MakeClient(options.tls); !made) return made;
    client_->set_keep_alive(true);
    client_->set_tcp_nodelay(true);
    client_->set_path_encode(false);
    client_->set_connection_timeout(options.connect_timeout);
    client_->set_socket_options(ProbeWhenIdle);
    client_->set_header_writer([this](httplib::Stream& stream, httplib::Headers& headers) {
      return BeginSending() ? httplib::detail::write_headers(stream, headers) : -1;
    });
    return {};
  }

  // Without `receive`, every reply is buffered.
  Outcome Exchange(const Call& call, const Receiver* receive) {
    sent_ = false;
    if (cancelled_) return Failed("cancelled");
    // httplib would send nothing, and yet wait for a reply.
    for (const auto& [name, value] : call.headers) {
      if (!IsValidHeader(name, value)) return Failed(std::format("header {} is malformed", name));
    }
    Reply reply;
    bool declined = false;
    bool too_large = false;
    httplib::Request request = MakeRequest(call);
    request.response_handler = [&](const httplib::Response& head) {
      reply.status = head.status;
      return true;
    };
    // Buffering here, too, keeps httplib from reserving whatever length the server claims.
    request.content_receiver = [&](const char* data, size_t size, size_t, size_t) {
      if (receive != nullptr && reply.ok()) {
        declined = !(*receive)({data, size});
      } else {
        reply.body.append(data, size);
        too_large = reply.body.size() > max_body_bytes_;
      }
      return !declined && !too_large;
    };
    client_->set_read_timeout(call.timeout);
    client_->set_write_timeout(call.timeout);

    httplib::Response response;
    httplib::Error error = httplib::Error::Success;
    const bool complete = client_->send(request, response, error);
    on_the_wire_ = false;
    if (complete || declined) {
      reply.status = response.status;
      reply.headers = WithLowerCaseNames(response.headers);
      return reply;
    }
    if (cancelled_) return Failed("cancelled");
    if (too_large) return Failed(std::format("the reply is over {} bytes", max_body_bytes_));
    const std::string refusal = connector_.TakeRefusal();
    return Failed(refusal.empty() ? Describe(error) : refusal);
  }

  // httplib forgets a stop that comes before the request is on the wire, and blocks in one that
  // comes during a connect. So whichever of Cancel and BeginSending comes second does the stopping.
  void Cancel() {
    cancelled_ = true;
    if (on_the_wire_) client_->stop();
  }

 private:
  Result<> MakeClient(const ClientTls& tls) {
    const auto& [host, port] = url_.address;
    if (!url_.tls) {
      client_ = std::make_unique<httplib::ClientImpl>(host, port);
      return {};
    }
    auto secure = std::make_unique<httplib::SSLClient>(host, port);
    if (!secure->is_valid()) return Fail("OpenSSL could not make a TLS context");
    auto* context = static_cast<SSL_CTX*>(secure->tls_context());
    if (Result<> installed = connector_.Install(context, tls, host); !installed) return installed;
    secure->load_ca_cert_store(tls.ca_pem.data(), tls.ca_pem.size());
    secure->enable_server_hostname_verification(false);  // The connector checks the right name.
    client_ = std::move(secure);
    return {};
  }

  [[nodiscard]] httplib::Request MakeRequest(const Call& call) const {
    httplib::Request request;
    request.method = call.method;
    request.path = url_.prefix + call.target;
    request.headers = {call.headers.begin(), call.headers.end()};
    request.body = call.body;
    if (!call.body.empty()) request.set_header("Content-Type", call.content_type);
    return request;
  }

  // Runs when connected, before the first byte. httplib's error cannot tell whether it got this
  // far, as it may try twice and reports only the second attempt.
  bool BeginSending() {
    on_the_wire_ = true;
    if (cancelled_) {
      client_->stop();
      return false;
    }
    sent_ = true;
    return true;
  }

  [[nodiscard]] std::unexpected<Failure> Failed(std::string_view cause) const {
    return std::unexpected(
        Failure{.sent = sent_, .message = std::format("{}: {}", url_.ToString(), cause)});
  }

  Url url_;
  size_t max_body_bytes_ = 0;
  TlsConnector connector_;
  std::unique_ptr<httplib::ClientImpl> client_;
  bool sent_ = false;
  std::atomic<bool> on_the_wire_ = false;
  std::atomic<bool> cancelled_ = false;
};

Result<std::unique_ptr<Client>> Client::Create(const ClientOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to sockets without MSG_NOSIGNAL.
  auto impl = std::make_unique<Impl>();
  if (const Result<> opened = impl->Open(options); !opened) return std::unexpected(opened.error());
  return std::unique_ptr<Client>(new Client(std::move(impl)));
}

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::~Client() = default;

Outcome Client::Send(const Call& call) { return impl_->Exchange(call, nullptr); }

Outcome Client::Stream(const Call& call, const Receiver& receive) {
  return impl_->Exchange(call, &receive);
}

void Client::Cancel() { impl_->Cancel(); }

}  // namespace fairlead::http
