#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <list>
#include <optional>

#include "pkg/base/intrusive_list.h"
#include "pkg/base/ranked_set.h"
#include "pkg/base/sorted_deque.h"
#include "pkg/base/text.h"
#include "pkg/base/timer_queue.h"
#include "pkg/core/model/pod.h"
#include "pkg/core/model/shape.h"
#include "pkg/core/policy/rank.h"

namespace fairlead {

struct Queue;
struct QueueUser;

// Pods that have been parked the fewest times go first, and then the oldest.
struct ServedFirst {
  bool operator()(const Pod* a, const Pod* b) const;
};
using PodLine = SortedDeque<Pod, ServedFirst>;

// For pods with a topology request. Those with no rank come last, the oldest first.
[[nodiscard]] bool RanksBefore(const Pod* a, const Pod* b);

// An application's unbound pods of one priority, shape and role.
struct PodSet {
  struct Key {
    Lane* lane = nullptr;
    int32_t priority = 0;
    bool gang = false;
    bool has_preference = false;
    friend bool operator==(const Key&, const Key&) = default;
  };

  RankedLinks<PodSet> links;
  Application* app = nullptr;
  Rank rank;  // The application's, as of its last listing.

  Key key;
  TimerQueue<PodSet>::Entry locality_wait;

  // The waiting members are in one of these two.
  PodLine ready;
  PodLine parked;
  // The ready ones again, by what they prefer.
  StringMap<PodLine> by_node;
  StringMap<PodLine> by_rack;

  IntrusiveList<Pod> granted;  // In the order of their grants.

  uint64_t id = 0;
  int64_t members = 0;  // Pending, granted or binding.
  TimerQueue<PodSet>::Entry in_lane;
  std::list<PodSet>::iterator in_app;

  [[nodiscard]] Lane& lane() const { return *key.lane; }
  [[nodiscard]] Shape& shape() const;
  [[nodiscard]] bool IsMaster() const;
  [[nodiscard]] bool IsGang() const { return key.gang; }

  // Whether its members start as a whole gang, rather than one by one.
  [[nodiscard]] bool StartsGang() const;

  // The least local level that its pods may have now.
  [[nodiscard]] Locality AllowedLocality() const;

  void AddWaiting(Pod& pod);
  void RemoveWaiting(Pod& pod);

  // By the application's rank; within one, masters, higher priorities, and then pods that have not
  // failed go first.
  [[nodiscard]] bool Before(const PodSet& other) const;
};

// What a part of the backlog holds, for skipping it whole.
struct BacklogSummary {
  uint64_t shape_bits = 0;
  int64_t least_microvcores = 0;
  int64_t least_memory = 0;
  PoolSet pools;

  void Merge(const BacklogSummary& other) {
    shape_bits |= other.shape_bits;
    least_microvcores = std::min(least_microvcores, other.least_microvcores);
    least_memory = std::min(least_memory, other.least_memory);
    pools = pools | other.pools;
  }
  friend bool operator==(const BacklogSummary&, const BacklogSummary&) = default;
};

// A leaf's pod sets of one shape, user and role. Whatever stops one of them stops them all, so
// however many they are, they are set aside and taken up again in one step.
struct Lane {
  struct Key {
    uint64_t shape_id = 0;
    uint64_t user_id = 0;
    bool master = false;
    bool retry = false;                       // Its pods have failed before.
    std::optional<uint64_t> worker_nodes_id;  // Of masters whose workers wait too.
    friend auto operator<=>(const Key&, const Key&) = default;
  };

  Key key;
  Queue* leaf = nullptr;
  QueueUser* user = nullptr;
  Shape* shape = nullptr;

  TimerQueue<PodSet> pod_sets;  // All, oldest first.
  RankedSet<PodSet> eligible;   // Those that may be served now, in fair order.
  bool beyond_max = false;      // One pod alone is over a maximum of the leaf or above it.
  int64_t ungated_pods = 0;     // Pending, and visible to kube-scheduler.

  TimerQueue<Pod> to_look_at;  // Its pods, by when their cause is looked at next.
  TimerQueue<Pod> to_confirm;  // Those whose cause is new, in place of that.
  TimerQueue<Lane>::Entry event_turn;

  IntrusiveList<Lane>::Entry blocked;
  IntrusiveList<Lane>::Entry also_blocked;  // A second list that can end the same wait.
  PoolSet passes_up;  // For now it lets others go first in these, as it would rather use another.
  IntrusiveList<Lane>::Entry passing;
  IntrusiveList<Lane>::Entry in_shape;
  PodSet* head = nullptr;  // The first of `eligible`, while the leaf lists this lane.
  RankedLinks<Lane, BacklogSummary> links;

  [[nodiscard]] bool Before(const Lane& other) const { return head->Before(*other.head); }
  [[nodiscard]] const NodeSet* WorkerNodes() const;  // As its key has them. Or null.
};

inline Shape& PodSet::shape() const { return *key.lane->shape; }
inline bool PodSet::IsMaster() const { return key.lane->key.master; }

}  // namespace fairlead
