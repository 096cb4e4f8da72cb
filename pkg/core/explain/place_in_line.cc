#include "pkg/core/explain/place_in_line.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <unordered_set>

#include "pkg/core/explain/phrases.h"
#include "pkg/core/model/queue.h"

namespace fairlead {
namespace {

constexpr int64_t kMostCounted = 1'000;

int64_t PodsAhead(const Container& container) {
  const Request& own = *container.candidacy->request;
  const Queue& leaf = *own.app->queue;
  int64_t ahead = own.ready.PlaceOf(container);
  // Under a fair policy an application falls back as it is served, so only one pod of it is sure.
  std::unordered_set<const Application*> rivals;
  for (const auto& [key, lane] : leaf.lanes | std::views::take(kMostCounted)) {
    lane.eligible.Find([&](const Request& request) {
      if (ahead >= kMostCounted || !request.Before(own)) return true;
      if (request.app == own.app || leaf.rules.policy == Policy::kFifo) {
        ahead += std::ssize(request.ready);
      } else if (rivals.insert(request.app).second) {
        ++ahead;
      }
      return false;
    });
  }
  return ahead;
}

int64_t SiblingsAhead(const Queue& queue) {
  if (!queue.links.linked) return 0;
  int64_t ahead = 0;
  queue.parent->listed_children.Find(
      [&](const Queue& sibling) { return &sibling == &queue || ++ahead == kMostCounted; });
  return ahead;
}

}  // namespace

PlaceInLine PlaceInLineOf(const Container& container) {
  const Queue& leaf = *container.app->queue;
  PlaceInLine place{.pods_ahead = PodsAhead(container)};
  place.sentence = place.pods_ahead == 0 ? std::format("it is first in queue {}", leaf.path)
                                         : std::format("it is behind at least {} in queue {}",
                                                       Counted(place.pods_ahead, "pod"), leaf.path);
  for (const Queue* queue = &leaf; queue->parent != nullptr; queue = queue->parent) {
    if (const int64_t ahead = SiblingsAhead(*queue); ahead > 0) {
      place.sentence +=
          std::format(", and {} is behind {}", queue->path, Counted(ahead, "sibling queue"));
    }
  }
  return place;
}

}  // namespace fairlead
