#pragma once

// Fairlead holds no election. It follows the Lease of the kube-scheduler beside it.

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "pkg/base/result.h"
#include "pkg/controller/object_name.h"
#include "pkg/kube/client.h"
#include "pkg/kube/leases.h"

namespace fairlead::controller {

struct LeaseOptions {
  ObjectName lease;
  std::string identity;  // The host name of our kube-scheduler, which holds it as IDENTITY_UUID.
};

// Works out from successive reads of a Lease until when nobody else can take it. It trusts no clock
// but ours, so a record that has not been seen to change proves nothing.
class Tenure {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  explicit Tenure(std::string identity) : identity_(std::move(identity)) {}

  // `asked` is when the read began. Returns whether it showed a renewal by our holder.
  bool Observe(std::optional<kube::Lease> lease, Instant asked);
  [[nodiscard]] Instant until() const { return until_; }

 private:
  [[nodiscard]] bool IsOurs(const kube::Lease& lease) const;

  std::string identity_;
  std::optional<kube::Lease> last_;
  Instant last_asked_;
  Instant until_;
};

// Reads the Lease twice a second, from construction to destruction. Thread-safe.
class LeaseFollower {
 public:
  // `client` must outlive it. Shut that down first for a prompt end.
  LeaseFollower(kube::Client& client, LeaseOptions options);

  // Waits for the next renewal that leaves the Lease ours. False if it was stopped first.
  [[nodiscard]] bool AwaitRenewal(const std::stop_token& stop);
  // Waits until the Lease is not ours, or may not be. A read that hangs does not delay it.
  void AwaitLoss(const std::stop_token& stop);

 private:
  void Poll(kube::Client& client, const std::stop_token& stop);

  ObjectName name_;

  std::mutex mutex_;  // Guards the two members after changed_.
  std::condition_variable_any changed_;
  Tenure tenure_;
  uint64_t renewals_ = 0;

  std::jthread thread_;
};

}  // namespace fairlead::controller
