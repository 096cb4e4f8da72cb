#include "pkg/core/queues/lane_order.h"

#include <algorithm>
#include <functional>
#include <limits>

namespace fairlead {

LaneOrder::LaneOrder(const Backlog& backlog, Queue& root) : backlog_(backlog) {
  levels_.emplace_back().queues.emplace_back(Rank{}, &root);
}

std::span<Lane* const> LaneOrder::All() {
  Reach(std::numeric_limits<size_t>::max());
  return lanes_;
}

// Most readers stop after a few, and picking those out takes only one pass.
Queue& LaneOrder::Siblings::TakeNext() {
  constexpr size_t kFew = 16;
  constexpr auto kRank = &std::pair<Rank, Queue*>::first;
  if (visited == 0 && queues.size() > kFew) {
    std::ranges::partial_sort(queues, queues.begin() + kFew, std::less{}, kRank);
    sorted = kFew;
  } else if (visited == sorted) {
    std::ranges::sort(std::span(queues).subspan(sorted), std::less{}, kRank);
    sorted = queues.size();
  }
  return *queues[visited++].second;
}

bool LaneOrder::Reach(size_t position) {
  while (position >= lanes_.size() && !levels_.empty()) {
    if (Siblings& level = levels_.back(); level.visited < level.queues.size()) {
      Visit(level.TakeNext());
    } else {
      levels_.pop_back();
    }
  }
  return position < lanes_.size();
}

void LaneOrder::Visit(Queue& queue) {
  const auto first = std::ssize(lanes_);
  for (auto& [key, lane] : queue.lanes) lanes_.push_back(&lane);
  if (queue.lanes.size() > 1) {  // A stable sort allocates, even for one.
    std::stable_sort(lanes_.begin() + first, lanes_.end(), [](const Lane* a, const Lane* b) {
      return !a->eligible.empty() &&
             (b->eligible.empty() || a->eligible.First()->Before(*b->eligible.First()));
    });
  }
  if (queue.children.empty()) return;
  auto& children = levels_.emplace_back().queues;
  children.reserve(queue.children.size());
  for (const auto& [name, child] : queue.children) {
    if (child->accounts->pending_pods > 0) {
      children.emplace_back(backlog_.RankOf(*child), child.get());
    }
  }
}

}  // namespace fairlead
