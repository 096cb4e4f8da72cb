#include "pkg/http/server.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <ranges>
#include <system_error>
#include <thread>
#include <utility>

#include <httplib.h>

#include "pkg/base/text.h"
#include "pkg/http/channel_stream.h"
#include "pkg/http/peer.h"
#include "pkg/http/tls_acceptor.h"
#include "pkg/http/worker_pool.h"

namespace fairlead::http {
namespace {

constexpr int kMaxPathSegments = 12;
constexpr size_t kMaxRequestsPerConnection = 1'000'000'000;  // As told to clients.

// httplib accepts connections and speaks HTTP, but Peer does the waiting. Left to
// itself, httplib lets a few clients that send a byte now and then hold every thread for ever.
class PeerServer : public httplib::Server {
 public:
  PeerServer(SSL_CTX* context, Occupancy& occupancy)
      : context_(context), occupancy_(occupancy), pool_(occupancy.threads()) {
    new_task_queue = [] { return new Immediately; };
  }

 private:
  struct Immediately : httplib::TaskQueue {
    bool enqueue(std::function<void()> task) override {
      task();
      return true;
    }
    void shutdown() override {}
  };

  bool process_and_close_socket(socket_t socket) override {
    occupancy_.Count(1);
    const bool taken = pool_.Run([this, socket, accepted = Peer::Clock::now()] {
      if (Owned<SSL> session(context_ == nullptr ? nullptr : SSL_new(context_));
          session || context_ == nullptr) {
        Serve(Peer(socket, std::move(session), occupancy_, accepted));
      }
      shutdown(socket, SHUT_RDWR);
      close(socket);
      occupancy_.Count(-1);
    });
    if (taken) return true;
    occupancy_.Count(-1);
    close(socket);
    return false;
  }

  void Serve(Peer peer) {
    ChannelStream stream(peer.channel());
    bool closed = false;
    while (!closed && peer.AwaitRequest(std::chrono::seconds(keep_alive_timeout_sec_))) {
      // A connection that is never idle would otherwise keep its thread, or outlast Stop.
      const bool last = occupancy_.IsPressed();
      if (!process_request(stream, "", 0, "", 0, last, closed, nullptr) || last) return;
      peer.EndRequest();
    }
  }

  SSL_CTX* context_;
  Occupancy& occupancy_;
  WorkerPool pool_;
};

class SinkStream : public Stream {
 public:
  SinkStream(httplib::DataSink& sink, const Occupancy& occupancy)
      : sink_(sink), occupancy_(occupancy) {}

  // httplib would take an empty piece for the end.
  bool Write(std::string_view data) override {
    return !occupancy_.IsStopping() && (data.empty() || sink_.write(data.data(), data.size()));
  }
  [[nodiscard]] bool IsOpen() const override {
    return !occupancy_.IsStopping() && sink_.is_writable();
  }

 private:
  httplib::DataSink& sink_;
  const Occupancy& occupancy_;
};

}  // namespace

class Server::Impl {
 public:
  explicit Impl(ServerOptions options)
      : options_(std::move(options)), occupancy_(options_.threads) {}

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
    if (!listener_.joinable() || !occupancy_.BeginStopping()) return;
    server_->stop();
    listener_.join();
    server_.reset();
  }

  [[nodiscard]] const Address& address() const { return options_.address; }

 private:
  Result<> MakeServer() {
    if (options_.tls) {
      context_.reset(SSL_CTX_new(TLS_server_method()));
      if (!context_) return Fail("OpenSSL could not make a TLS context");
      if (Result<> installed = acceptor_.emplace(*options_.tls).Install(context_.get());
          !installed) {
        return installed;
      }
    }
    server_ = std::make_unique<PeerServer>(context_.get(), occupancy_);
    return {};
  }

  void Configure() {
    server_->set_tcp_nodelay(true);
    server_->set_keep_alive_max_count(kMaxRequestsPerConnection);
    server_->set_keep_alive_timeout(options_.idle_timeout_seconds);
    server_->set_payload_max_length(options_.max_body_bytes);
    // The default, SO_REUSEPORT, would let a second process share the port unnoticed.
    server_->set_socket_options([](socket_t socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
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
          SinkStream stream(sink, occupancy_);
          if (streamer(stream) == Stream::End::kCut) return false;
          sink.done();
          return true;
        });
  }

  using Handlers = std::map<std::string, Handler, std::less<>>;

  ServerOptions options_;
  StringMap<Handlers> routes_;  // By path, then by method.
  Handlers prefixes_;
  Occupancy occupancy_;
  std::optional<TlsAcceptor> acceptor_;
  Owned<SSL_CTX> context_;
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
