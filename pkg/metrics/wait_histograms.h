#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "pkg/base/text.h"
#include "pkg/base/time.h"
#include "pkg/core/views.h"

namespace prometheus {
struct MetricFamily;
}

namespace fairlead::metrics {

// How long pods waited to be bound, by queue. Thread-safe.
class WaitHistograms {
 public:
  void Observe(std::string_view queue, Duration waited);

  // Forgets the queues that are not in `cluster`, unless they may be newer than it.
  void Prune(const ClusterView& cluster);

  // A histogram for each leaf of `cluster`.
  [[nodiscard]] prometheus::MetricFamily Collect(const ClusterView& cluster) const;

 private:
  // Creation times come in whole seconds, so finer bounds would say nothing.
  static constexpr std::array<double, 10> kBoundSeconds = {1,   2,   5,    15,    60,
                                                           300, 900, 3600, 14400, 86400};

  struct Histogram {
    std::array<uint64_t, kBoundSeconds.size() + 1> counts{};  // Not cumulative.
    double sum_seconds = 0;
    bool observed_since_prune = false;
  };

  mutable std::mutex mutex_;
  StringMap<Histogram> by_queue_;  // Guarded by mutex_.
};

}  // namespace fairlead::metrics
