#include "pkg/http/server.h"

#include <atomic>
#include <cerrno>
#include <map>
#include <ranges>
#include <system_error>
#include <thread>
#include <utility>

#include <httplib.h>

#include "pkg/base/text.h"
#include "pkg/http/tls_acceptor.h"

namespace fairlead::http {
namespace {

constexpr int kMaxPathSegments = 12;
constexpr size_t kMaxRequestsPerConnection = 1'000'000'000;

class SinkStream : public Stream {
 public:
  SinkStream(httplib::DataSink& sink, const std::atomic<bool>& stopping)
      : sink_(sink), stopping_(stopping) {}

  // httplib would take an empty piece for the end.
  bool Write(std::string_view data) override {
    return !stopping_ && (data.empty() || sink_.write(data.data(), data.size()));
  }
  [[nodiscard]] bool IsOpen() const override { return !stopping_ && sink_.is_writable(); }

 private:
  httplib::DataSink& sink_;
  const std::atomic<bool>& stopping_;
};

}  // namespace

Response Response::Json(std::string body, int status) {
  return {.status = status, .body = std::move(body)};
}

Response Response::Text(std::string body, int status) {
  return {.status = status, .content_type = std::string(kPlainText), .body = std::move(body)};
}

Response Response::Dropped() {
  return {.stream = [](Stream&) { return Stream::End::kCut; }};
}

class Server::Impl {
 public:
  explicit Impl(ServerOptions options) : options_(std::move(options)) {}

  void Route(std::string_view method, std::string_view path, Handler handler) {
    routes_[std::string(path)][std::string(method)] = std::move(handler);
  }

  void RoutePrefix(std::string_view prefix, Handler handler) {
    prefixes_[std::string(prefix)] = std::move(handler);
  }

  Result<> Start() {
    if (Result<> made = MakeServer(); !made) return made;
    Configure();
    SendEverythingToDispatch();
    if (Result<> bound = Bind(); !bound) return bound;
    listener_ = std::jthread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
    return {};
  }

  void Stop() {
    if (!listener_.joinable() || stopping_.exchange(true)) return;
    server_->stop();
    listener_.join();
  }

  [[nodiscard]] const Address& address() const { return options_.address; }

 private:
  Result<> MakeServer() {
    if (!options_.tls) {
      server_ = std::make_unique<httplib::Server>();
      return {};
    }
    Result<> installed = Fail("OpenSSL could not make a TLS context");
    server_ = std::make_unique<httplib::SSLServer>([&](httplib::tls::ctx_t context) {
      installed = acceptor_.emplace(*options_.tls).Install(static_cast<SSL_CTX*>(context));
      return installed.has_value();
    });
    return installed;
  }

  void Configure() {
    // A pool that grows on demand misses bursts.
    server_->new_task_queue = [threads = options_.threads] {
      return new httplib::ThreadPool(threads, threads);
    };
    server_->set_tcp_nodelay(true);
    server_->set_keep_alive_max_count(kMaxRequestsPerConnection);
    server_->set_keep_alive_timeout(options_.idle_timeout_seconds);
    server_->set_payload_max_length(options_.max_body_bytes);
    // The default, SO_REUSEPORT, would let a second process share the port unnoticed.
    server_->set_socket_options([](socket_t socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    });
    // A connection that is never idle would otherwise outlast Stop.
    server_->set_post_routing_handler([this](const httplib::Request&, httplib::Response& response) {
      if (!stopping_ || response.has_header("Connection")) return;
      response.headers.erase("Keep-Alive");
      response.set_header("Connection", "close");
    });
    server_->set_error_handler([this](const httplib::Request&, httplib::Response& response) {
      if (response.status != httplib::PayloadTooLarge_413 || !response.body.empty()) return;
      response.set_content(std::format("the body is over {} bytes\n", options_.max_body_bytes),
                           std::string(kPlainText));
    });
  }

  // httplib's only other catch-all is a regular expression, on which a long path overflows the
  // stack.
  void SendEverythingToDispatch() {
    const auto serve = [this](const httplib::Request& request, httplib::Response& response) {
      Fill(response, Dispatch({.method = request.method,
                               .path = request.path,
                               .target = request.target,
                               .query = {request.params.begin(), request.params.end()},
                               .headers = WithLowerCaseNames(request.headers),
                               .body = request.body}));
    };
    std::string pattern;
    for (int segment = 0; segment < kMaxPathSegments; ++segment) {
      pattern += std::format("/:{}", segment);
      server_->Get(pattern, serve).Post(pattern, serve).Put(pattern, serve);
      server_->Patch(pattern, serve).Delete(pattern, serve);
    }
  }

  Result<> Bind() {
    Address& address = options_.address;
    errno = 0;
    const int port = address.host.empty() ? BindEveryInterface() : BindHost(address.host);
    if (port < 0) {
      return Fail("cannot listen on {}: {}", address.ToString(),
                  errno == 0 ? "unknown host" : std::generic_category().message(errno));
    }
    address.port = static_cast<uint16_t>(port);
    return {};
  }

  // "::" takes IPv4 too, but some machines have no IPv6.
  int BindEveryInterface() {
    const int port = BindHost("::");
    if (port >= 0) return port;
    server_->stop();  // Makes httplib forget the failure.
    return BindHost("0.0.0.0");
  }

  // The port, or a negative number.
  int BindHost(const std::string& host) {
    const int port = options_.address.port;
    if (port == 0) return server_->bind_to_any_port(host);
    return server_->bind_to_port(host, port) ? port : -1;
  }

  [[nodiscard]] Response Dispatch(const Request& request) const {
    const auto route = routes_.find(request.path);
    if (route != routes_.end()) {
      const auto handler = route->second.find(request.method == "HEAD" ? "GET" : request.method);
      if (handler != route->second.end()) return handler->second(request);
    }
    // Of the prefixes of one path, the longer sorts later.
    for (const auto& [prefix, handler] : std::views::reverse(prefixes_)) {
      if (request.path.starts_with(prefix)) return handler(request);
    }
    if (route == routes_.end()) return Response::Text("no such path\n", httplib::NotFound_404);

    const std::string allowed =
        Join(std::ranges::to<std::vector>(std::views::keys(route->second)), ", ");
    Response refusal = Response::Text("use " + allowed + "\n", httplib::MethodNotAllowed_405);
    refusal.headers["Allow"] = allowed;
    return refusal;
  }

  void Fill(httplib::Response& out, Response response) const {
    out.status = response.status;
    for (const auto& [name, value] : response.headers) out.set_header(name, value);
    if (!response.stream) {
      out.set_content(std::move(response.body), response.content_type);
      return;
    }
    out.set_chunked_content_provider(
        response.content_type,
        [this, streamer = std::move(response.stream)](size_t, httplib::DataSink& sink) {
          SinkStream stream(sink, stopping_);
          if (streamer(stream) == Stream::End::kCut) return false;
          sink.done();
          return true;
        });
  }

  using Handlers = std::map<std::string, Handler, std::less<>>;

  ServerOptions options_;
  StringMap<Handlers> routes_;  // By path, then by method.
  Handlers prefixes_;
  std::atomic<bool> stopping_ = false;
  std::optional<TlsAcceptor> acceptor_;
  std::unique_ptr<httplib::Server> server_;
  std::jthread listener_;
};

Server::Server(ServerOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Server::~Server() { Stop(); }

void Server::Route(std::string_view method, std::string_view path, Handler handler) {
  impl_->Route(method, path, std::move(handler));
}

void Server::RoutePrefix(std::string_view prefix, Handler handler) {
  impl_->RoutePrefix(prefix, std::move(handler));
}

Result<> Server::Start() { return impl_->Start(); }
void Server::Stop() { impl_->Stop(); }
const Address& Server::address() const { return impl_->address(); }

}  // namespace fairlead::http
