#include "pkg/sim/outcome.h"

#include <algorithm>

namespace fairlead::sim {

void Levels::Add(const Levels& other, double times) {
  for (const auto level :
       {&Levels::received, &Levels::due, &Levels::missed, &Levels::vcores, &Levels::running_pods,
        &Levels::waiting_pods, &Levels::vcore_share, &Levels::memory_share, &Levels::gpu_share}) {
    this->*level += other.*level * times;
  }
}

const QueueOutcome* Outcome::Find(std::string_view path) const {
  const auto queue = std::ranges::lower_bound(queues, path, InTreeOrder, &QueueOutcome::path);
  return queue != queues.end() && queue->path == path ? &*queue : nullptr;
}

bool InTreeOrder(std::string_view first, std::string_view second) {
  const auto rank = [](unsigned char letter) { return letter == '.' ? 0 : letter; };
  return std::ranges::lexicographical_compare(first, second, {}, rank, rank);
}

}  // namespace fairlead::sim
