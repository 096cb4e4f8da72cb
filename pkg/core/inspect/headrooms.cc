#include "pkg/core/inspect/headrooms.h"

#include <algorithm>

namespace fairlead {
namespace {

void KeepWithin(const Limit& limit, const Charge& used, Charge& headroom) {
  for (const auto& [resource, most] : limit.bounds()) {
    headroom.Set(resource,
                 std::clamp<int64_t>(most - used.Get(resource), 0, headroom.Get(resource)));
  }
}

}  // namespace

Headrooms::Headrooms(const QueueTree& tree, const NodeTable& nodes) : lending_(nodes) {
  tree.root().ForEachPart([&](const QueuePart& all) {
    free_[all.scope] = (RoomForQueues(all, nodes) - all.accounts->used).AtLeastZero();
  });
}

Charge Headrooms::Of(const QueuePart& part) {
  const Queue& queue = *part.queue;
  Charge headroom = FreeIn(part.scope);
  if (!part.scope && !queue.pools.empty()) {
    Charge in_pools;
    for (const QueuePart& in_pool : queue.pools) in_pools += Of(in_pool);
    headroom = Least(headroom, in_pools);
  }
  if (queue.leaf) KeepWithin(part.share_limit, part.accounts->used, headroom);
  // A limit on totals holds in each pool too.
  for (const QueuePart* own : {&part, &queue.In(kWholeCluster)}) {
    for (const QueuePart* at = own; at != nullptr; at = at->Above()) {
      KeepWithin(at->entitlement.max, at->accounts->used, headroom);
    }
    KeepWithin(lending_.LeftTo(*own), {}, headroom);
    if (!part.scope) break;
  }
  return headroom;
}

}  // namespace fairlead
