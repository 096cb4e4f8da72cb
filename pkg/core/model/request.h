#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

#include "pkg/base/agenda.h"
#include "pkg/base/line.h"
#include "pkg/base/ranked_set.h"
#include "pkg/base/roster.h"
#include "pkg/base/text.h"
#include "pkg/core/model/container.h"
#include "pkg/core/model/shape.h"
#include "pkg/core/policy/rank.h"

namespace fairlead {

struct Queue;
struct QueueUser;

// Pods that kube-scheduler has let down the least go first, and then the oldest.
struct ServedFirst {
  bool operator()(const Container* a, const Container* b) const;
};
using ContainerLine = Line<Container, ServedFirst>;

// An application's unbound containers of one priority, shape and role.
struct Request {
  struct Key {
    Lane* lane = nullptr;
    int32_t priority = 0;
    bool gang = false;
    bool has_preference = false;
    friend bool operator==(const Key&, const Key&) = default;
  };

  // These three are all that a search of the lane reads, so they share cache lines.
  RankedLinks<Request> links;
  Application* app = nullptr;
  Rank rank;  // The application's, as of its last listing.

  Key key;
  Agenda<Request>::Entry locality_wait;

  // The pending members are in one of these two.
  ContainerLine ready;
  ContainerLine parked;
  // The ready ones again, by what they prefer.
  StringMap<ContainerLine> by_node;
  StringMap<ContainerLine> by_rack;

  uint64_t id = 0;
  int64_t members = 0;         // Pending, granted or binding.
  Duration backoff{};          // Grows with each parking; a successful bind clears it.
  bool preempted_for = false;  // Since its last successful bind.
  TimePoint next_early_unpark;
  Agenda<Request>::Entry unpark;
  Roster<Request>::Entry probation;
  Agenda<Request>::Entry in_lane;

  [[nodiscard]] Lane& lane() const { return *key.lane; }
  [[nodiscard]] Shape& shape() const;
  [[nodiscard]] bool IsMaster() const;

  // Whether its members start as a whole gang, rather than one by one.
  [[nodiscard]] bool StartsGang() const;

  void AddPending(Container& container);
  void RemovePending(Container& container);

  // By the application's rank; within one, masters and then higher priorities go first.
  [[nodiscard]] bool Before(const Request& other) const;
};

// What a part of the backlog holds, for skipping it whole.
struct BacklogSummary {
  uint64_t shape_bits = 0;
  int64_t least_microvcores = 0;
  int64_t least_memory = 0;

  void Merge(const BacklogSummary& other) {
    shape_bits |= other.shape_bits;
    least_microvcores = std::min(least_microvcores, other.least_microvcores);
    least_memory = std::min(least_memory, other.least_memory);
  }
  friend bool operator==(const BacklogSummary&, const BacklogSummary&) = default;
};

// A leaf's requests of one shape, user and role. Whatever stops one of them stops them all, so
// however many they are, they are set aside and taken up again in one step.
struct Lane {
  struct Key {
    uint64_t shape_id = 0;
    uint64_t user_id = 0;
    bool master = false;
    friend auto operator<=>(const Key&, const Key&) = default;
  };

  Key key;
  Queue* leaf = nullptr;
  QueueUser* user = nullptr;
  Shape* shape = nullptr;

  Agenda<Request> requests;     // All, oldest first.
  RankedSet<Request> eligible;  // Those that may be served now, in fair order.
  bool beyond_max = false;      // One container alone is over a maximum of the leaf or above it.
  int64_t ungated_pods = 0;     // Pending, and visible to kube-scheduler.

  Agenda<Container> to_narrate;  // Its containers, by when their cause is looked at next.
  Agenda<Container> to_confirm;  // Those whose cause is new, in place of that.
  Agenda<Lane>::Entry narration_turn;

  Roster<Lane>::Entry shelved;
  Roster<Lane>::Entry in_shape;
  Request* head = nullptr;  // The first of `eligible`, while the leaf lists this lane.
  RankedLinks<Lane, BacklogSummary> links;

  [[nodiscard]] bool Before(const Lane& other) const { return head->Before(*other.head); }
};

inline Shape& Request::shape() const { return *key.lane->shape; }
inline bool Request::IsMaster() const { return key.lane->key.master; }

}  // namespace fairlead
