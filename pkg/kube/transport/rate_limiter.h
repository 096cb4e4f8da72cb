#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>

#include "pkg/kube/transport/waiting.h"

namespace fairlead::kube {

// Hands out turns, first come first served, with a burst of one second's worth. Thread-safe.
class RateLimiter {
 public:
  // Zero is unlimited.
  explicit RateLimiter(double per_second)
      : interval_(per_second > 0 ? std::chrono::round<Instant::duration>(
                                       std::chrono::duration<double>(1 / per_second))
                                 : Instant::duration::zero()),
        burst_(std::max(std::chrono::seconds(1) - interval_, Instant::duration::zero())) {}

  // When the caller may go. None, and no turn is used, if that would be after `deadline`.
  [[nodiscard]] std::optional<Instant> Reserve(Instant now, Instant deadline) {
    const std::scoped_lock lock(mutex_);
    const Instant turn = std::max(now, paid_until_ - burst_);
    if (turn > std::max(now, deadline)) return std::nullopt;
    paid_until_ = std::max(now, paid_until_) + interval_;
    return turn;
  }

 private:
  const Instant::duration interval_;
  const Instant::duration burst_;
  std::mutex mutex_;
  Instant paid_until_;  // When the turns given so far would end at the steady rate.
};

}  // namespace fairlead::kube
