#include "pkg/sim/outcome.h"

#include <algorithm>

#include "pkg/base/tree_order.h"

namespace fairlead::sim {

void Levels::Add(const Levels& other, double times) {
  for (const auto level :
       {&Levels::received, &Levels::due, &Levels::missed, &Levels::vcores, &Levels::running_pods,
        &Levels::waiting_pods, &Levels::vcore_share, &Levels::memory_share, &Levels::gpu_share}) {
    this->*level += other.*level * times;
  }
}

const QueueOutcome* Outcome::Find(std::string_view path) const {
  const auto queue = std::ranges::lower_bound(queues, path, IsEarlierInTree, &QueueOutcome::path);
  return queue != queues.end() && queue->path == path ? &*queue : nullptr;
}

}  // namespace fairlead::sim
