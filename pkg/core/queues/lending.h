#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "pkg/core/cluster/node_table.h"
#include "pkg/core/queues/over_limit.h"

namespace fairlead {

// What the children of a queue keep and do not use, of one resource.
struct IdleChildren {
  int64_t sum = 0;
  const QueuePart* most = nullptr;
  const QueuePart* next_most = nullptr;
};
// By resource and queue, for one way to count usage. It spares each question a look at every
// lender, and is valid until the accounts or the entitlements change.
using IdleSums =
    std::map<std::string, std::unordered_map<const QueuePart*, IdleChildren>, std::less<>>;

// To all others, a queue counts as using at least what it keeps: its guarantee less its lending
// limit. A charge is refused if, counted that way, it would take an ancestor past its maximum, or
// root past the capacity. `counted` gives a queue's usage, and `of_counted` may be null.
[[nodiscard]] std::optional<OverLimit> OverLendingLimit(
    const QueuePart& leaf, const Charge& charge, const NodeTable& nodes,
    const std::function<Charge(const QueuePart&)>& counted, IdleSums* of_counted,
    IdleSums& of_granted);

// What all queues together can hold in root's part: the capacity, and what they hold outside it.
[[nodiscard]] Charge RoomForQueues(const QueuePart& root, const NodeTable& nodes);

// The most that OverLendingLimit lets each queue add to what is granted. It remembers its sums, and
// so is valid until the accounts change.
class LendingRoom {
 public:
  explicit LendingRoom(const NodeTable& nodes) : nodes_(nodes) {}

  [[nodiscard]] Limit LeftTo(const QueuePart& part);

 private:
  const NodeTable& nodes_;
  IdleSums of_granted_;
};

}  // namespace fairlead
