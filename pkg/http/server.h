#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/http/address.h"
#include "pkg/http/client_certificate.h"
#include "pkg/http/message.h"

namespace fairlead::http {

// The views last until the handler returns.
struct Request {
  std::string_view method;
  std::string_view path;    // Decoded, without the query.
  std::string_view target;  // The path and query as they were sent.
  Fields query;
  Fields headers;
  std::string_view body;
  // Every header as it was sent. `headers` keeps only one of each name.
  std::vector<std::pair<std::string_view, std::string_view>> header_lines;
  ClientCertificate client;
};

struct Response {
  int status = 200;  // From 400 up, the connection is closed afterwards.
  std::string content_type{kJson};
  std::string body;
  Fields headers;

  [[nodiscard]] static Response Json(std::string body, int status = 200);
  [[nodiscard]] static Response Text(std::string body, int status = 200);
};

// Called on many threads at once. An exception ends the program through std::terminate.
using Handler = std::function<Response(const Request&)>;

struct ServerTls {
  // PEM. Changed files serve from the next handshake on; a bad pair leaves the old one in use.
  std::filesystem::path certificate_file;  // The leaf, then any intermediates.
  std::filesystem::path key_file;

  // If set, clients must show a certificate from this CA. It is read again in the same way.
  std::filesystem::path client_ca_file;
  // The common names that may connect. Empty admits every certificate from that CA.
  std::vector<std::string> allowed_subjects;
  // In place of those two: asks for a certificate, but lets in clients with any or none. The
  // handlers must then check Request::client.
  bool handlers_check_clients = false;

  // Told once of each change of the files, and of whether it was taken up.
  std::function<void(const Result<>&)> on_reload;
};

struct ServerOptions {
  Address address;
  size_t threads = 8;  // A connection holds one until it closes; further connections wait.
  size_t max_body_bytes = size_t{4} << 20;  // A larger request gets 413.
  // Go clients keep a connection for 90 s, and do not resend a POST that races our close. Lower it
  // where idle strangers could use up the threads.
  int idle_timeout_seconds = 120;
  std::optional<ServerTls> tls;
};

// An HTTP/1.1 server. An unknown path gets 404, and a known one with another method 405.
class Server {
 public:
  explicit Server(ServerOptions options);
  ~Server();  // Stops.
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // Add routes before Start. Paths are literal, and a GET route serves HEAD too.
  void Route(std::string_view method, std::string_view path, Handler handler);
  // For any method, when no route matches. The longest prefix wins.
  void RoutePrefix(std::string_view prefix, Handler handler);

  // Returns once connections are accepted. Call it once.
  [[nodiscard]] Result<> Start();
  // Serves on, but from now each reply ends its connection, which loses no request as Stop can.
  // Returns once no connection is open, or after `patience`. Not for use by a handler.
  void Drain(std::chrono::milliseconds patience);
  // Lets running handlers finish and closes every connection. Not for use by a handler.
  void Stop();

  [[nodiscard]] const Address& address() const;  // After Start, with the real port.

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fairlead::http
