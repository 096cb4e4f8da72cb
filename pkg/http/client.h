#pragma once

#include <chrono>
#include <cstddef>
#include <expected>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/http/address.h"
#include "pkg/http/message.h"

namespace fairlead::http {

// The server's certificate is always verified.
struct ClientTls {
  std::string ca_pem;           // Empty trusts OpenSSL's default store, or SSL_CERT_FILE.
  std::string server_name;      // To ask for and verify in place of the URL's host.
  std::string certificate_pem;  // Ours, if any: the leaf, then any intermediates.
  std::string key_pem;
  friend bool operator==(const ClientTls&, const ClientTls&) = default;
};

struct ClientOptions {
  Url url;
  ClientTls tls;
  Duration connect_timeout = std::chrono::seconds(3);
  size_t max_body_bytes = size_t{256} << 20;  // Of a buffered reply.
};

inline constexpr int kSwitchingProtocols = 101;

// A connection after it has left HTTP for another protocol. Each returns false once it has ended.
struct Duplex {
  std::function<bool(std::string_view data)> write;      // All of it.
  std::function<bool(std::string& received)> read_more;  // Appends at least one byte.
};

struct Call {
  std::string method = "GET";
  std::string target;  // The path and query, escaped already. It follows the URL's prefix.
  std::string body;
  std::string content_type{kJson};  // Sent only with a body.
  Fields headers;
  Duration timeout = std::chrono::seconds(30);  // The longest silence that is put up with.
  // A rest each time that the reply has been read dry, so that a busy stream is read in batches.
  Duration batching{};
  // Is given the connection if the reply is kSwitchingProtocols. It is closed afterwards.
  std::function<void(const Duplex&)> on_upgrade;
};

struct Reply {
  int status = 0;
  Fields headers;
  std::string body;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

// No complete reply came.
struct Failure {
  bool sent = false;  // If false, the server certainly saw nothing. If true, it may have acted.
  std::string message;
};

using Outcome = std::expected<Reply, Failure>;

// Percent-encodes text for use as one path segment or one query value.
[[nodiscard]] std::string Escape(std::string_view text);

// One kept-alive connection, for one call at a time. Redirects are not followed.
class Client {
 public:
  // Checks the certificates, but does not connect yet. Makes the process ignore SIGPIPE.
  [[nodiscard]] static Result<std::unique_ptr<Client>> Create(const ClientOptions& options);

  // Another connection with the same options. Far cheaper than Create, which reads certificates.
  [[nodiscard]] std::unique_ptr<Client> Another() const;

  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  [[nodiscard]] Outcome Send(const Call& call);

  // Passes the body of a 2xx reply to `receive` in pieces of any size, as they arrive; any other
  // reply is buffered. If `receive` returns false, the call ends there and counts as a success.
  using Receiver = std::function<bool(std::string_view)>;
  [[nodiscard]] Outcome Stream(const Call& call, const Receiver& receive);

  // From any thread: fails the running call and all later ones, without waiting for them. A call
  // that is still connecting ends when the connect does, having sent nothing.
  void Cancel();

 private:
  class Impl;
  explicit Client(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace fairlead::http
