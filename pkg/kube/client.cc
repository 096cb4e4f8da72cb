#include "pkg/kube/client.h"

#include <algorithm>
#include <utility>

#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "pkg/http/status.h"
#include "pkg/json/reader.h"
#include "pkg/kube/transport/connection_pool.h"
#include "pkg/kube/transport/credentials.h"
#include "pkg/kube/transport/rate_limiter.h"
#include "pkg/kube/transport/waiting.h"

namespace fairlead::kube {
namespace {

using Kind = ApiError::Kind;

constexpr int kMaxAttempts = 10;

TimePoint WallTime() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

// What the server says in a Status. A proxy in between may send any text instead.
struct Status {
  std::string message;
  std::string cause;
  std::string field;
};

Status ReadStatus(const std::string& body) {
  const Result<json::Document> document = json::Document::Parse(body);
  if (!document) return {.message = std::format("{:.200}", Trim(body))};
  Status status{.message = document->root()["message"].Text()};
  if (const json::Children causes = document->root()["details"]["causes"].Items();
      !causes.empty()) {
    status.cause = (*causes.begin())["reason"].Text();
    status.field = (*causes.begin())["field"].Text();
  }
  return status;
}

Kind Classify(int code, const Status& status) {
  // A wrong UID is an invalid change in a patch, and a failed precondition elsewhere.
  const bool wrong_uid = status.field == "metadata.uid" ||
                         (code == http::kConflict && status.message.contains("UID in "));
  if (code == http::kNotFound || wrong_uid) return Kind::kGone;
  if (code == http::kConflict) return Kind::kConflict;
  if (status.cause == "DisruptionBudget") return Kind::kBudget;
  return code >= http::kServerError ? Kind::kUnknown : Kind::kRejected;
}

ApiError ErrorFrom(const http::Outcome& outcome) {
  if (!outcome) {
    return {.kind = outcome.error().sent ? Kind::kUnknown : Kind::kRejected,
            .message = outcome.error().message};
  }
  const Status status = ReadStatus(outcome->body);
  return {.kind = Classify(outcome->status, status),
          .status = outcome->status,
          .message = std::format("HTTP {}: {}", outcome->status, status.message),
          .cause = status.cause};
}

// None unless the server asks for the same request again.
std::optional<Duration> RetryDelay(const http::Reply& reply, const ApiError& error) {
  if (error.kind == Kind::kBudget || error.cause == kVersionTooLarge) return std::nullopt;
  const auto seconds = ParseNumber<uint32_t>(http::Find(reply.headers, "retry-after"));
  if (reply.status == http::kTooManyRequests || (reply.status >= http::kServerError && seconds)) {
    return std::chrono::seconds(seconds.value_or(1));
  }
  return std::nullopt;
}

std::unexpected<http::Failure> NotSent(std::string message) {
  return std::unexpected(http::Failure{.sent = false, .message = std::move(message)});
}

}  // namespace

class Client::Impl {
 public:
  Impl(Connection connection, ClientOptions options)
      : options_(std::move(options)),
        limiter_(options_.qps),
        pool_(connection.server, options_.connections),
        credentials_(std::move(connection)) {}

  Result<> CheckCredentials(const http::Url& server) {
    const Result<Credentials::Shared> credential = credentials_.Get(WallTime(), {});
    if (!credential) return std::unexpected(credential.error());
    if (!server.tls && !server.address.IsLoopback() && !(*credential)->token.empty()) {
      return Fail("{}: the token would travel in the clear; use https", server.ToString());
    }
    return http::Client::Create({.url = server, .tls = (*credential)->tls}).transform([](auto&&) {
    });
  }

  ApiResult<std::string> Send(const ApiRequest& request, const http::Client::Receiver* receive) {
    const EitherStop stop(request.stop, shutdown_.get_token());
    const ConnectionPool::Terms terms{.urgent = request.urgent,
                                      .deadline = SteadyClock::now() + request.patience,
                                      .stop = stop.token()};
    bool maybe_applied = false;
    bool renewed = false;
    for (int attempt = 1;; ++attempt) {
      http::Outcome outcome = Attempt(request, terms, receive);
      if (outcome && outcome->ok()) return std::move(outcome->body);
      if (outcome && request.on_upgrade && outcome->status == http::kSwitchingProtocols) return "";

      ApiError error = ErrorFrom(outcome);
      maybe_applied |= error.kind == Kind::kUnknown;
      if (error.status == http::kUnauthorized && !std::exchange(renewed, true)) continue;
      if (outcome && attempt < kMaxAttempts && Pause(RetryDelay(*outcome, error), terms)) continue;

      if (maybe_applied && error.kind == Kind::kRejected) error.kind = Kind::kUnknown;
      error.message = std::format("{}: {}", request.operation, error.message);
      return std::unexpected(std::move(error));
    }
  }

  void Shutdown() { shutdown_.request_stop(); }

 private:
  // Whether there is a delay, and it was sat out.
  static bool Pause(std::optional<Duration> delay, const ConnectionPool::Terms& terms) {
    if (!delay) return false;
    const Instant end = SteadyClock::now() + *delay;
    return end <= terms.deadline && SleepUntil(end, terms.stop);
  }

  http::Outcome Attempt(const ApiRequest& request, const ConnectionPool::Terms& terms,
                        const http::Client::Receiver* receive) {
    const Instant now = SteadyClock::now();
    const std::optional<Instant> turn = terms.urgent ? now : limiter_.Reserve(now, terms.deadline);
    if (!turn) return NotSent(std::format("over our limit of {} calls a second", options_.qps));
    if (!SleepUntil(*turn, terms.stop)) return NotSent("cancelled");

    const Result<Credentials::Shared> credential = credentials_.Get(WallTime(), terms.stop);
    http::Outcome outcome =
        credential ? pool_.Send(MakeCall(request, **credential), (*credential)->tls, terms, receive)
                   : NotSent(credential.error().message);
    const int status = outcome ? outcome->status : 0;
    if (status == http::kUnauthorized) credentials_.Invalidate(*credential);
    if (options_.observer && (outcome || !terms.stop.stop_requested())) {
      options_.observer(request.operation, status);
    }
    return outcome;
  }

  [[nodiscard]] http::Call MakeCall(const ApiRequest& request, const Credential& credential) const {
    http::Call call{
        .method = request.method,
        .target = request.target,
        .body = request.body,
        .content_type = request.content_type,
        .headers = {{"Accept", std::string(http::kJson)}, {"User-Agent", options_.user_agent}},
        .timeout = request.timeout.value_or(options_.timeout),
        .batching = request.batching,
        .on_upgrade = request.on_upgrade};
    for (const auto& [name, value] : request.headers) call.headers[name] = value;
    if (!credential.token.empty()) call.headers["Authorization"] = "Bearer " + credential.token;
    return call;
  }

  const ClientOptions options_;
  RateLimiter limiter_;
  ConnectionPool pool_;
  Credentials credentials_;
  std::stop_source shutdown_;
};

Result<std::unique_ptr<Client>> Client::Create(Connection connection, ClientOptions options) {
  const http::Url server = connection.server;
  auto impl = std::make_unique<Impl>(std::move(connection), std::move(options));
  if (const Result<> checked = impl->CheckCredentials(server); !checked) {
    return std::unexpected(checked.error());
  }
  return std::unique_ptr<Client>(new Client(std::move(impl)));
}

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::~Client() = default;

ApiResult<std::string> Client::Send(const ApiRequest& request) {
  return impl_->Send(request, nullptr);
}

ApiResult<> Client::Stream(const ApiRequest& request, const http::Client::Receiver& receive) {
  return impl_->Send(request, &receive).transform([](auto&&) {});
}

void Client::Shutdown() { impl_->Shutdown(); }

}  // namespace fairlead::kube
