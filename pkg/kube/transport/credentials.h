#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/kube/connection.h"

namespace fairlead::kube {

struct Credential {
  std::string token;  // May be empty.
  http::ClientTls tls;
  TimePoint expires = kNever;
};

// Keeps a connection's credential fresh. Thread-safe; one caller renews while the others wait.
class Credentials {
 public:
  using Shared = std::shared_ptr<const Credential>;

  explicit Credentials(Connection connection) : connection_(std::move(connection)) {}

  [[nodiscard]] Result<Shared> Get(TimePoint now, const std::stop_token& stop);

  // After a 401: has the next Get renew `refused`, unless another caller has done that already.
  void Invalidate(const Shared& refused);

 private:
  [[nodiscard]] Result<Credential> Fetch(TimePoint now, const std::stop_token& stop) const;

  const Connection connection_;

  std::mutex mutex_;  // Guards the rest.
  Shared current_;
  TimePoint renew_at_ = TimePoint::min();
  Error last_error_;
};

}  // namespace fairlead::kube
