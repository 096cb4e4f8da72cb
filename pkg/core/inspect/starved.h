#pragma once

#include <unordered_map>
#include <vector>

#include "pkg/core/plan/guarantees.h"
#include "pkg/core/queues/quota.h"

namespace fairlead {

// Which leaves are starved: below their due, with a pod that waits for what other queues hold. A
// pod that a maximum, a limit on users, masters or applications, or a budget holds back would not
// start if they gave that up. It is valid until the accounts change.
class StarvedQueues {
 public:
  StarvedQueues(const Guarantees& guarantees, const Quota& quota,
                const IntrusiveList<Application>& gangs);

  [[nodiscard]] bool Has(const QueuePart& leaf) const;

 private:
  [[nodiscard]] bool LimitsAllow(Ask ask, const QueuePart& leaf) const;

  Guarantees guarantees_;
  const Quota& quota_;
  // The complete gangs that have not started, by their leaf.
  std::unordered_map<const Queue*, std::vector<const Application*>> gangs_;
};

}  // namespace fairlead
