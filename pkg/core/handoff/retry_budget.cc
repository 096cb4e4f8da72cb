#include "pkg/core/handoff/retry_budget.h"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "pkg/core/cluster/node_set.h"

namespace fairlead {
namespace {

// Retries stop once they hold this part of the room, and average no more while other pods want it.
constexpr double kRetryShare = 0.02;
constexpr Duration kShortestPause = std::chrono::milliseconds(50);
constexpr Duration kLongestPause = std::chrono::minutes(2);

template <class Unit>
double LargestPart(const Amounts<Unit>& part, const Amounts<Unit>& whole) {
  double largest = 0;
  part.ForEachBeside(whole, [&](std::string_view, int64_t amount, int64_t all) {
    largest =
        std::max(largest, static_cast<double>(amount) / static_cast<double>(std::max(all, amount)));
  });
  return largest;
}

// The names of the cluster, the leaf and the node set.
std::array<std::string, 3> ScopesOf(const Lane& lane) {
  return {"", lane.leaf->path, std::to_string(lane.shape->node_set->id())};
}

// The part of each of those that a granted pod takes.
std::array<double, 3> SharesOf(const Pod& pod) {
  const Queue& leaf = *pod.app()->queue;
  const Queue* root = &leaf;
  while (root->parent != nullptr) root = root->parent;
  Resources nodes;
  for (const auto& [kind, count] : pod.shape().node_set->kinds()) nodes.Add(kind.second, count);
  return {LargestPart(pod.Charged(), root->entitlement.reach),
          LargestPart(pod.Charged(), leaf.entitlement.reach), LargestPart(pod.request(), nodes)};
}

bool IsRetrying(const Pod& pod) {
  return pod.state() == Pod::State::kGranted && pod.failures() > 0;
}

}  // namespace

bool RetryBudget::Allows(const Lane& lane) const {
  std::array<double, 3> held{};
  retries_.ForEach([&](const Pod& pod) {
    if (!IsRetrying(pod)) return;
    const auto& [of_cluster, of_leaf, of_nodes] = pod.pending->backoff().shares;
    held[0] += of_cluster;
    held[1] += pod.app()->queue == lane.leaf ? of_leaf : 0;
    held[2] += pod.shape().node_set == lane.shape->node_set ? of_nodes : 0;
  });
  return std::ranges::max(held) < kRetryShare &&
         std::ranges::none_of(
             ScopesOf(lane), [&](const std::string& scope) { return pauses_.contains(scope); });
}

void RetryBudget::Granted(Pod& pod, TimePoint now) {
  if (pod.failures() == 0) {
    other_granted_at_ = now;
    return;
  }
  BackoffState& state = pod.pending->backoff();
  state.retried_at = now;
  state.shares = SharesOf(pod);
  retries_.Add(pod, state.retry);
  ++retries_at_update_;
}

void RetryBudget::Failed(Pod& pod, TimePoint now) {
  const BackoffState& state = pod.pending->backoff();
  for (const auto& [scope, share] :
       std::views::zip(ScopesOf(pod.pod_set()->lane()), state.shares)) {
    Pause& pause = pauses_[scope];
    const auto cost =
        std::chrono::duration_cast<Duration>((now - state.retried_at) * share / kRetryShare);
    pause = {std::min(std::max(pause.until, state.retried_at) + cost, now + kLongestPause), now};
  }
}

bool RetryBudget::Update(TimePoint now) {
  for (const Pod* pod : retries_.Items()) {
    if (!IsRetrying(*pod)) pod->pending->backoff().retry.Leave();
  }
  const size_t ended =
      std::erase_if(pauses_, [&](const auto& entry) { return EndOf(entry.second) <= now; });
  return std::exchange(retries_at_update_, retries_.size()) > retries_.size() || ended > 0;
}

TimePoint RetryBudget::NextDeadline() const {
  TimePoint next = kNever;
  for (const auto& [scope, pause] : pauses_) next = std::min(next, EndOf(pause));
  return next;
}

TimePoint RetryBudget::EndOf(const Pause& pause) const {
  return other_granted_at_ >= pause.began ? pause.until
                                          : std::min(pause.until, pause.began + kShortestPause);
}

}  // namespace fairlead
