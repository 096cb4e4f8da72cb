#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/core/decisions.h"
#include "pkg/core/views.h"
#include "pkg/http/server.h"

namespace fairlead::metrics {

enum class Verb : uint8_t { kFilter, kPrioritize, kPreempt, kBind, kMutate, kValidate };
enum class BindEnd : uint8_t { kBound, kRefused, kFailed, kOverloaded };
enum class Verdict : uint8_t { kIgnored, kAllowed, kGated, kDenied };

struct WatchHealth {
  std::string_view kind;  // "pods".
  bool available = true;  // The cluster serves the kind, and lets us list and watch it.
  Duration staleness{};
};

struct StateHealth {
  bool is_readable = true;
  std::optional<Duration> unsaved;  // On the active replica: how long it has not been written.
};

// What is read at each scrape, rather than counted as it happens.
struct Snapshot {
  std::optional<ClusterView> cluster;  // None until the first lists are complete.
  std::vector<WatchHealth> watches;
  size_t queued_actions = 0;
  std::optional<StateHealth> state;  // None without --state.
};

// Every series of the process; docs/metrics.md describes them. Thread-safe.
class Metrics {
 public:
  explicit Metrics(std::string_view version);
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  // `handler`, with its calls counted and timed.
  [[nodiscard]] http::Handler Measured(Verb verb, http::Handler handler);

  void CountRefusal(Verb verb, Cause cause);
  void CountBind(BindEnd end);
  void CountAdmission(Verdict verdict);
  void CountApiRequest(std::string_view operation, int status);  // Zero if no reply came.
  void CountReload(bool applied);
  void SetConfigFile(std::string_view text);  // The one in force. Its checksum is published.
  void CountDroppedEvent();
  void ObserveWait(std::string_view queue, Duration waited);

  // Frees what was kept for queues that are gone.
  void Prune(const ClusterView& cluster);

  // In Prometheus's text format. Only the queues in `snapshot` have series.
  [[nodiscard]] std::string Render(const Snapshot& snapshot) const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace fairlead::metrics
