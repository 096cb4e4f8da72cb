#include "pkg/http/client.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <limits>
#include <locale>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include <httplib.h>

#include "pkg/http/channel_stream.h"
#include "pkg/http/tls_connector.h"
#include "pkg/http/unescape.h"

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

// httplib compiles a regular expression on each thread, and libstdc++ then fills this table without
// a lock (GCC bug 77704). Once it is full, threads only read it.
void FillNarrowingTable() {
  const std::locale global;
  const auto& characters = std::use_facet<std::ctype<char>>(global);
  for (int code = 0; code <= std::numeric_limits<unsigned char>::max(); ++code) {
    characters.narrow(static_cast<char>(code), '\0');
  }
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

Duplex DuplexOf(Channel& channel) {
  const auto write = [&channel](std::string_view data) {
    while (!data.empty()) {
      const ssize_t count = channel.Write(data);
      if (count < 0) return false;
      data.remove_prefix(count);
    }
    return true;
  };
  const auto read_more = [&channel](std::string& received) {
    std::array<char, size_t{16} << 10> buffer{};
    const ssize_t count = channel.Read(buffer);
    if (count > 0) received.append(buffer.data(), count);
    return count > 0;
  };
  return {.write = write, .read_more = read_more};
}

// What all connections to one server share.
struct Destination {
  Url url;
  Duration connect_timeout{};
  size_t max_body_bytes = 0;
  std::optional<TlsConnector> connector;
};

// Holds a request back until its reply is read, so that its head and body leave in one packet.
class RequestStream : public ChannelStream {
 public:
  using ChannelStream::ChannelStream;

  ssize_t write(const char* data, size_t size) override {
    request_.append(data, size);
    return static_cast<ssize_t>(size);
  }

  ssize_t read(char* data, size_t size) override {
    while (written_ < request_.size()) {
      const ssize_t count = ChannelStream::write(&request_[written_], request_.size() - written_);
      if (count < 0) return count;
      written_ += count;
    }
    return ChannelStream::read(data, size);
  }

 private:
  std::string request_;
  size_t written_ = 0;
};

}  // namespace

std::string Escape(std::string_view text) {
  return httplib::encode_uri_component(std::string(text));
}

std::string Unescape(std::string_view text) {
  return httplib::decode_uri_component(std::string(text));
}

// httplib connects and speaks HTTP, but a Channel does the reading and writing. httplib's own TLS
// client asks OpenSSL for each byte of a head, and cannot verify a name other than the one it
// dials.
class Client::Impl : httplib::ClientImpl {
 public:
  explicit Impl(std::shared_ptr<const Destination> destination)
      : ClientImpl(destination->url.address.host, destination->url.address.port),
        to_(std::move(destination)) {
    set_keep_alive(true);
    set_tcp_nodelay(true);
    set_path_encode(false);
    set_connection_timeout(to_->connect_timeout);
    set_socket_options(ProbeWhenIdle);
  }

  [[nodiscard]] const std::shared_ptr<const Destination>& destination() const { return to_; }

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
      declined = head.status == kSwitchingProtocols && call.on_upgrade && channel_;
      if (declined) call.on_upgrade(DuplexOf(*channel_));
      return !declined;
    };
    // Buffering here, too, keeps httplib from reserving whatever length the server claims.
    request.content_receiver = [&](const char* data, size_t size, size_t, size_t) {
      if (receive != nullptr && reply.ok()) {
        declined = !(*receive)({data, size});
      } else {
        reply.body.append(data, size);
        too_large = reply.body.size() > to_->max_body_bytes;
      }
      return !declined && !too_large;
    };
    timeout_ = call.timeout;
    batching_ = call.batching;
    if (channel_ && (!channel_->IsOpen() || channel_->HasUnread())) stop();

    httplib::Response response;
    httplib::Error error = httplib::Error::Success;
    const bool complete = send(request, response, error);
    on_the_wire_ = false;
    if (complete || declined) {
      reply.status = response.status;
      reply.headers = WithLowerCaseNames(response.headers);
      return reply;
    }
    if (cancelled_) return Failed("cancelled");
    if (too_large) return Failed(std::format("the reply is over {} bytes", to_->max_body_bytes));
    return Failed(refusal_.empty() ? Describe(error) : std::exchange(refusal_, ""));
  }

  // httplib forgets a stop that comes before the request is on the wire, and blocks in one that
  // comes during a connect. So whichever of Cancel and process_socket comes second does the
  // stopping.
  void Cancel() {
    cancelled_ = true;
    if (on_the_wire_) stop();
  }

 private:
  // Runs when connected, before the first byte. If it fails, httplib closes the connection.
  bool process_socket(const Socket& socket, std::chrono::steady_clock::time_point,
                      std::function<bool(httplib::Stream&)> exchange) override {
    on_the_wire_ = true;
    if (cancelled_ || (!channel_ && !OpenChannel(socket.sock))) return false;
    sent_ = true;
    RequestStream stream(*channel_);
    return exchange(stream);
  }

  void shutdown_ssl(Socket&, bool) override { channel_.reset(); }

  bool OpenChannel(int socket) {
    Owned<SSL> session = to_->connector ? to_->connector->NewSession() : nullptr;
    if (to_->connector && !session) return false;
    channel_.emplace(socket, std::move(session), [this, socket](short events) {
      if (sent_) std::this_thread::sleep_for(batching_);
      const Duration timeout = sent_ ? timeout_ : to_->connect_timeout;
      const auto milliseconds = std::chrono::ceil<std::chrono::duration<int, std::milli>>(timeout);
      pollfd watched{.fd = socket, .events = events};
      return TEMP_FAILURE_RETRY(poll(&watched, 1, milliseconds.count())) > 0;
    });
    if (channel_->ShakeHands()) return true;
    refusal_ = to_->connector->WhyRefused(channel_->session());
    return false;
  }

  [[nodiscard]] httplib::Request MakeRequest(const Call& call) const {
    httplib::Request request;
    request.method = call.method;
    request.path = to_->url.prefix + call.target;
    request.headers = {call.headers.begin(), call.headers.end()};
    request.body = call.body;
    if (!call.body.empty()) request.set_header("Content-Type", call.content_type);
    return request;
  }

  [[nodiscard]] std::unexpected<Failure> Failed(std::string_view cause) const {
    return std::unexpected(
        Failure{.sent = sent_, .message = std::format("{}: {}", to_->url.ToString(), cause)});
  }

  const std::shared_ptr<const Destination> to_;
  std::optional<Channel> channel_;  // While connected.

  // Of the running call.
  Duration timeout_{};
  Duration batching_{};
  std::string refusal_;
  bool sent_ = false;
  std::atomic<bool> on_the_wire_ = false;
  std::atomic<bool> cancelled_ = false;
};

Result<std::unique_ptr<Client>> Client::Create(const ClientOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL writes to sockets without MSG_NOSIGNAL.
  static std::once_flag once;
  std::call_once(once, FillNarrowingTable);
  auto destination =
      std::make_shared<Destination>(options.url, options.connect_timeout, options.max_body_bytes);
  if (options.url.tls) {
    Result<TlsConnector> made = TlsConnector::Create(options.tls, options.url.address.host);
    if (!made) return std::unexpected(made.error());
    destination->connector = std::move(*made);
  }
  return std::unique_ptr<Client>(new Client(std::make_unique<Impl>(std::move(destination))));
}

std::unique_ptr<Client> Client::Another() const {
  return std::unique_ptr<Client>(new Client(std::make_unique<Impl>(impl_->destination())));
}

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::~Client() = default;

Outcome Client::Send(const Call& call) { return impl_->Exchange(call, nullptr); }

Outcome Client::Stream(const Call& call, const Receiver& receive) {
  return impl_->Exchange(call, &receive);
}

void Client::Cancel() { impl_->Cancel(); }

}  // namespace fairlead::http
