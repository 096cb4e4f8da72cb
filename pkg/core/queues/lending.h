#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "pkg/core/cluster/node_table.h"
#include "pkg/core/queues/over_limit.h"

namespace fairlead {

// To all others, a queue counts as using at least what it keeps: its guarantee less its lending
// limit. A charge is refused if, counted that way, it would take an ancestor past its maximum, or
// root past the capacity. `counted` gives a queue's usage.
[[nodiscard]] std::optional<OverLimit> OverLendingLimit(
    const QueuePart& leaf, const Charge& charge, const NodeTable& nodes,
    const std::function<Charge(const QueuePart&)>& counted);

// What all queues together can hold in root's part: the capacity, and what they hold outside it.
[[nodiscard]] Charge RoomForQueues(const QueuePart& root, const NodeTable& nodes);

// The most that OverLendingLimit lets each queue add to what is granted. It remembers its sums, and
// so is valid until the accounts change.
class LendingRoom {
 public:
  using IdleSums = std::unordered_map<const QueuePart*, int64_t>;

  explicit LendingRoom(const NodeTable& nodes) : nodes_(nodes) {}

  [[nodiscard]] Limit LeftTo(const QueuePart& part);

 private:
  const NodeTable& nodes_;
  std::map<std::string, IdleSums, std::less<>> idle_below_;  // By resource.
};

}  // namespace fairlead
