#pragma once

// What `fairlead move` and `fairlead set-priority` ask for, and what comes of it.

#include <algorithm>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace fairlead {

// What has been changed for the pods of one application name in a namespace. Each of them gets a
// copy in its status, where tenants cannot write, and any one copy is all that a restart needs.
struct Overrides {
  std::string application;
  int64_t generation = 0;  // Grows with each change.
  std::string queue;       // The full path that it was moved to. Empty if it was not.
  std::vector<std::string> former_queues;  // Pods of these go to `queue`. For one that did not
                                           // exist, the name that a pod gave.
  bool moved_by_administrator =
      false;  // Otherwise later pods follow only while placement allows it.
  int32_t least_priority = INT32_MIN;
  int32_t most_priority = INT32_MAX;

  [[nodiscard]] int32_t PriorityFor(int32_t own) const {
    return std::max(std::min(own, most_priority), least_priority);
  }
  friend bool operator==(const Overrides&, const Overrides&) = default;
};

// A command's wish for an application. It stands on one of the pods until it is answered there.
struct UpdateRequest {
  struct Move {
    std::string queue;  // As the user wrote it.
    friend bool operator==(const Move&, const Move&) = default;
  };
  struct SetPriority {
    int32_t priority = 0;
    friend bool operator==(const SetPriority&, const SetPriority&) = default;
  };

  std::string id;
  std::variant<Move, SetPriority> what;
  bool by_administrator = false;  // It was written to the pod's status.
  friend bool operator==(const UpdateRequest&, const UpdateRequest&) = default;
};

struct UpdateAnswer {
  std::string id;  // The request's.
  bool accepted = false;
  std::string message;
  int64_t generation = 0;  // Of the overrides that are in force after it.
};

}  // namespace fairlead
