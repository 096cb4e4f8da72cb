#pragma once

// Copies of applications, pods and nodes, a page at a time, and why a pod waits.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pkg/base/time.h"
#include "pkg/core/decisions.h"
#include "pkg/core/objects.h"
#include "pkg/core/views.h"
#include "pkg/resource/resources.h"
#include "pkg/resource/selector.h"
#include "pkg/resource/vcore.h"

namespace fairlead {

// The work for one page is bounded, so with a filter it can be short or empty and not the last.
template <class Item, class Key>
struct Page {
  std::vector<Item> items;
  std::optional<Key> next;  // The next query's `after`. None on the last page.
};

inline constexpr size_t kDefaultPageSize = 200;

// The one cause that holds a pod back. Its sentences start in lower case and have no full stop.
struct Explanation {
  // A limit on one resource, in the units of Charge.
  struct Figures {
    std::string resource;
    int64_t used = 0;
    int64_t asked = 0;
    int64_t limit = 0;
  };

  // What a constraint ran into. Each is empty where it does not apply.
  struct Obstacle {
    std::string node;          // One that it could otherwise use.
    std::string pod;           // In the way, as "NAMESPACE/NAME".
    std::string host_port;     // As "TCP/8080".
    std::string topology_key;  // With the next, the zone, host or other domain.
    std::string domain;
    std::string volume_claim;  // These two are names in the pod's namespace.
    std::string resource_claim;
  };

  Refusal refusal;     // As in its Event.
  std::string detail;  // The live numbers.
  std::string remedy;  // What would lift it.

  // The same for programs, where the cause has them.
  std::string queue;  // Whose limit it is.
  std::string pool;   // Where that limit holds; empty for the whole cluster.
  std::optional<Figures> figures;
  std::optional<Obstacle> obstacle;
  std::optional<int64_t> pods_ahead;  // At least this many, in its own queue.
  std::optional<TimePoint> until;     // When a wait or a backoff ends.
};

enum class PodState : uint8_t { kWaiting, kGranted, kBinding, kRunning, kForeign };

struct PodView {
  PodRef ref;
  PodState state = PodState::kWaiting;
  std::string queue;  // Both are empty for a pod that is in no queue.
  std::string application;
  TimePoint created;
  int32_t priority = 0;
  bool master = false;
  bool gated = false;
  Resources request;
  Charge charge;               // Zero until it is granted.
  std::string node;            // Planned or bound; while it waits, reserved.
  std::string pool;            // That it is charged to. Empty if no pools are declared.
  std::optional<Refusal> why;  // While it waits or is granted.
};

struct ExplainedPod {
  PodView pod;
  std::optional<Explanation> explanation;  // Exactly when `pod.why` is set.
};

struct ApplicationKey {
  std::string queue;  // The full path.
  std::string ns;
  std::string name;
  friend auto operator<=>(const ApplicationKey&, const ApplicationKey&) = default;
};

struct PodKey {
  int64_t rank = 0;  // In the query's order.
  std::string ns;
  std::string name;
  friend auto operator<=>(const PodKey&, const PodKey&) = default;
};

// Ties go by namespace and name, also in reverse.
struct PodOrder {
  enum class By : uint8_t {
    kState,  // Those that run under Fairlead come last.
    kName,
    kAge,  // For these three, the most comes first.
    kPriority,
    kRequest,
  };
  By by = By::kState;
  std::string resource;  // Of the request.
  bool reverse = false;
};

struct PodQuery {
  // None asks for all our pods that are in no queue. Those that name an application are its too.
  std::optional<ApplicationKey> application;
  std::optional<PodKey> after;
  size_t limit = kDefaultPageSize;
  PodOrder order;
};

struct DomainUse {
  std::string label;
  std::string domain;  // As "block-a/rack-1".
  int64_t pods = 0;
};

struct GangView {
  GangState state = GangState::kGathering;
  int64_t size = 0;
  int64_t placed_pods = 0;         // Granted or bound, and not terminating.
  std::vector<DomainUse> domains;  // In which it runs, or has nodes reserved.
};

struct ApplicationView {
  std::string ns;
  std::string name;
  std::string display_name;  // What its framework calls it, as Spark does. Often empty.
  std::string queue;
  std::vector<std::string> moved_from;  // By `fairlead move`.
  std::string user;
  int32_t priority = 0;
  TimePoint start;
  bool runnable = false;
  Charge used;
  Charge pending;
  Charge headroom;
  int64_t pending_pods = 0;   // With those that have failed and are being tried again.
  int64_t unplaced_pods = 0;  // They name it, and are in no queue.
  int64_t live_pods = 0;
  int64_t completed_pods = 0;
  std::vector<std::string> reserved_nodes;
  std::optional<GangView> gang;
  // The least local level that its waiting pods may have now. None if they have no preference.
  std::optional<Locality> locality;
  // By its bound pods. Those that ended before this process started are not counted.
  double vcore_seconds = 0;
  double memory_byte_seconds = 0;

  std::string next_pod;        // The first of its waiting pods; empty if none waits.
  std::optional<Refusal> why;  // That pod's.
};

// An empty text matches all.
struct ApplicationQuery {
  std::string queue;  // A full path; its descendants match too.
  std::string ns;
  std::string name;
  std::string user;
  bool only_waiting = false;  // Those with a waiting pod.
  bool ignore_case = false;   // Of `name` and `user`.
  std::optional<ApplicationKey> after;
  size_t limit = kDefaultPageSize;
  bool or_display_name = false;                           // `name` may be that too.
  std::shared_ptr<const std::set<ApplicationKey>> among;  // Null matches all.
  // Only names, accounts and times, for a pass over all applications. The rest takes far longer.
  bool brief = false;
};

struct NodeView {
  std::string name;
  std::string rack;
  std::string pool;     // Empty if no pools are declared.
  bool usable = false;  // Neither cordoned, nor tainted as not ready or unreachable.
  CpuRating rating;
  Resources allocatable;
  Resources used;     // By our granted and bound pods.
  Resources foreign;  // By other schedulers' pods.
  Resources reserved;
  Resources nominated;           // For pods that other schedulers are about to bind here.
  int64_t used_microvcores = 0;  // What queues are charged for `used`.
  std::vector<PodRef> reserved_for;
};

struct NodeQuery {
  Selector labels;
  std::string name_contains;
  std::string pool;  // Empty matches all.
  bool only_reserved = false;
  bool ignore_case = false;  // Of `labels` and `name_contains`.
  std::optional<std::string> after;
  size_t limit = kDefaultPageSize;
};

struct NodeDetail {
  NodeView node;
  Labels labels;
  Page<PodView, PodKey> pods;  // That take room on it, whoever schedules them.
};

}  // namespace fairlead
