#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/http/client.h"
#include "pkg/kube/connection.h"

namespace fairlead::kube {

struct ApiError {
  enum class Kind : uint8_t {
    kRejected,  // It is certain that nothing was written.
    kUnknown,   // A write may have been applied: the reply was lost, or was a 5xx.
    kGone,      // No such object. For a pod, its name may have passed to another UID.
    kConflict,  // Any other 409.
    kBudget,    // A disruption budget refused an eviction.
  };

  Kind kind = Kind::kRejected;
  int status = 0;       // Zero if no reply came.
  std::string message;  // Names the operation, and quotes the server.
  std::string cause;    // The reason of the first of the server's `details.causes`.
};

// The cause when a watch asks for a version that this API server has not reached.
inline constexpr std::string_view kVersionTooLarge = "ResourceVersionTooLarge";

template <class T = void>
using ApiResult = std::expected<T, ApiError>;

struct ClientOptions {
  size_t connections = 32;  // Further calls wait for one. Watches have their own.
  double qps = 0;           // Zero is unlimited. Up to one second's worth may go at once.
  Duration timeout = std::chrono::seconds(20);  // The longest silence in a call.
  std::string user_agent = "fairlead";
  // Told of every attempt that is not cancelled, on its thread. `status` is zero if no reply came.
  // `operation` is one of a few fixed snake_case names, and so makes a good metric label.
  std::function<void(std::string_view operation, int status)> observer;
};

struct ApiRequest {
  std::string_view operation;
  std::string method = "GET";
  std::string target;  // The path and query, escaped already.
  std::string body;
  std::string content_type{http::kJson};
  // How long it may wait in all: for the rate limit, for a connection, and between attempts.
  Duration patience = std::chrono::seconds(30);
  std::optional<Duration> timeout;  // In place of ClientOptions::timeout.
  Duration batching{};              // As in http::Call.
  bool urgent = false;              // Waits neither for the rate limit nor for a connection.
  std::stop_token stop;             // Ends it at once.
  // These two are for a call that leaves HTTP, as in http::Call.
  http::Fields headers;
  std::function<void(const http::Duplex&)> on_upgrade;
};

// Calls the API server. Thread-safe. It retries when told to (429, or a 5xx with Retry-After), and
// once with fresh credentials after a 401. requests.h has the typed calls.
class Client {
 public:
  // Checks the certificates and fetches the first credentials, but does not connect yet.
  [[nodiscard]] static Result<std::unique_ptr<Client>> Create(Connection connection,
                                                              ClientOptions options = {});

  ~Client();  // Every call must have returned, and every Watch be gone.
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // The body of a 2xx reply.
  [[nodiscard]] ApiResult<std::string> Send(const ApiRequest& request);

  // Like Send, but the body goes to `receive` as it arrives. Make a long one `urgent`.
  [[nodiscard]] ApiResult<> Stream(const ApiRequest& request,
                                   const http::Client::Receiver& receive);

  // For a prompt stop: fails the running calls and all later ones.
  void Shutdown();

 private:
  class Impl;
  explicit Client(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace fairlead::kube
