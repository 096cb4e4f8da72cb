#include "pkg/core/plan/reservation.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <queue>
#include <ranges>
#include <tuple>
#include <utility>

namespace fairlead {
namespace {

// The largest part of `request` that `room` lacks.
double Shortfall(const Resources& request, const Resources& room) {
  double shortfall = 0;
  request.ForEachBeside(room, [&](std::string_view, int64_t amount, int64_t free) {
    if (free >= amount) return;
    shortfall =
        std::max(shortfall, static_cast<double>(amount - free) / static_cast<double>(amount));
  });
  return shortfall;
}

// What a pod is ready to wait for on a node.
enum class Wait : uint8_t {
  kRoom,
  kCertainPods,  // As well: those that have its port, or that it may not run beside.
};

bool OpensAfter(Wait wait, const Node& node, const Pod& pod, const Candidate& candidate,
                const Fit& fit, Trial& trial) {
  const std::expected<Charge, NoFit> answer = fit.Check(candidate, node, trial);
  if (answer || answer.error().cause == Cause::kNoRoom) return true;
  const NoFit& no_fit = answer.error();
  if (wait == Wait::kRoom || no_fit.constraint == nullptr || !no_fit.eviction_could_help)
    return false;
  // Its own application's pods may well outlast it, as a Deployment's do.
  const auto will_end = [&](const Pod* other) {
    return other->node() == &node && other->HoldsQuota() && other->app() != pod.app();
  };
  const std::vector<Pod*> others = no_fit.constraint->PodsInTheWay(node, no_fit, trial);
  if (others.empty() || !std::ranges::all_of(others, will_end)) return false;
  const size_t start = trial.Checkpoint();
  for (const Pod* other : others) trial.Remove(*other);
  const bool opens = OpensAfter(wait, node, pod, candidate, fit, trial);
  trial.RollBack(start);
  return opens;
}

// A node is held for one pod or one gang at a time.
Resources RoomToHold(const Node& node, const Pod& pod, const Trial& trial) {
  const Resources held = node.held() + node.room() - trial.Free(node);
  const bool shares = pod.pod_set()->StartsGang() && !node.holders().empty() &&
                      node.holders().front()->app() == pod.app();
  return node.holders().empty() || shares ? node.Attainable() - held : Resources{};
}

bool IsFreeToHold(const Node& node, const Pod& pod, const Quota& quota, const Trial& trial) {
  return pod.shape().request().FitsIn(RoomToHold(node, pod, trial)) &&
         !quota.OverMax({*pod.app()->queue, pod.shape().ChargeOn(node), PoolSet::Only(node.pool)},
                        Promises::kIgnore);
}

// The nodes, the nearest to fitting a pod first. A node only gets further as pods are planned, so
// members of one shape can share this, and each goes on where the last left off.
class NearestNodes {
 public:
  NearestNodes() = default;
  NearestNodes(const Pod& pod, const NodeScope& scope, const Node* but, const Trial& trial) {
    const PodSet& pod_set = *pod.pod_set();
    const Locality allowed = pod_set.StartsGang() ? Locality::kAny : pod_set.AllowedLocality();
    std::vector<Distance> distances;
    scope.Scan(pod.shape(), [&](Node& node) {
      if (&node == but) return false;
      distances.push_back({Wait::kRoom, LocalityOf(pod.pending->preference, node) > allowed,
                           Shortfall(pod.shape().request(), trial.Free(node)), distances.size(),
                           &node});
      return false;
    });
    heap_ = Heap({}, std::move(distances));
  }

  [[nodiscard]] bool empty() const { return heap_.empty(); }

  Node* First(const Pod& pod, const Fit& fit, Trial& trial) {
    while (!heap_.empty()) {
      Distance nearest = heap_.top();
      const Node& node = *nearest.node;
      const double shortfall = Shortfall(pod.shape().request(), trial.Free(node));
      const bool is_stale = std::exchange(nearest.shortfall, shortfall) < shortfall;
      const bool is_free = IsFreeToHold(node, pod, fit.quota(), trial);
      if (!is_stale && is_free &&
          OpensAfter(nearest.wait, node, pod, Candidate::Of(pod), fit, trial)) {
        return nearest.node;
      }
      heap_.pop();
      if (is_free && (is_stale || std::exchange(nearest.wait, Wait::kCertainPods) == Wait::kRoom)) {
        heap_.push(nearest);
      }
    }
    return nullptr;
  }

 private:
  struct Distance {
    Wait wait = Wait::kRoom;
    bool is_too_far = false;  // For its locality.
    double shortfall = 0;
    size_t position = 0;
    Node* node = nullptr;
    friend auto operator<=>(const Distance&, const Distance&) = default;
  };
  using Heap = std::priority_queue<Distance, std::vector<Distance>, std::greater<>>;
  Heap heap_;
};

std::optional<Plan> PlanIn(const PoolChoice& pools, std::span<Pod* const> pods, const Fit& fit,
                           const Node* but) {
  // A gang would wait for ever on nodes so fast that together they are over a maximum.
  Trial trial = fit.NewTrial(Trial::Usage::kNone);
  for (const Pod* pod : pods) trial.Remove(*pod);
  trial.AddCharge(*pods.front()->app(), LeastCharge(pods), 1);
  PerShape<NearestNodes> shared(trial);
  const auto place = [&](Pod& pod, const NodeScope& scope) -> std::optional<Assignment> {
    const size_t start = trial.Checkpoint();
    NearestNodes own;
    NearestNodes* shared_nodes = shared.For(pod, scope);
    NearestNodes& nodes = shared_nodes != nullptr ? *shared_nodes : own;
    if (nodes.empty()) nodes = NearestNodes(pod, scope, but, trial);
    trial.AddCharge(*pod.app(), pod.shape().least_charge, -1);
    Node* node = nodes.First(pod, fit, trial);
    if (node == nullptr) {
      trial.RollBack(start);
      return std::nullopt;
    }
    trial.Add(pod, *node);
    shared.Placed();
    return Assignment{&pod, node};
  };
  const auto offer = [&](const Node& node) {
    return NodeOffer{RoomToHold(node, *pods.back(), trial)};
  };
  std::expected<Plan, NoLayout> plan =
      LayOut(pods, pools, fit, trial, {place, offer, EffortFor(pods)});
  return plan ? std::optional(std::move(*plan)) : std::nullopt;
}

// How many pods' worth of room the plan's nodes lack.
double Shortfall(const Plan& plan) {
  std::map<std::string_view, std::tuple<const Node*, Resources, double>> by_node;
  for (const Assignment& assignment : plan) {
    auto& [node, wanted, pods] = by_node[assignment.node->name()];
    node = assignment.node;
    wanted += assignment.pod->request();
    ++pods;
  }
  double sum = 0;
  for (const auto& [node, wanted, pods] : by_node | std::views::values) {
    sum += Shortfall(wanted, node->room()) * pods;
  }
  return sum;
}

}  // namespace

std::optional<Plan> PlanReservation(std::span<Pod* const> pods, const Fit& fit, PoolSet within,
                                    const Node* but) {
  std::optional<Plan> nearest;
  for (const PoolChoice& choice : PoolChoices(pods)) {
    if (!choice.pools.Meets(within)) continue;
    std::optional<Plan> plan = PlanIn(choice, pods, fit, but);
    if (plan && (!nearest || Shortfall(*plan) < Shortfall(*nearest))) nearest = std::move(plan);
  }
  return nearest;
}

bool HoldsAreSound(std::span<Pod* const> holders, const Fit& fit) {
  const auto is_attainable = [](const Pod* pod) {
    const Node& node = *pod->hold().node;
    return node.held().FitsIn(node.Attainable());
  };
  if (!std::ranges::all_of(holders, is_attainable)) return false;
  const auto is_free = [](const Pod* pod) { return pod->shape().constraints.empty(); };
  if (std::ranges::all_of(holders, is_free)) return true;
  Trial trial = fit.NewTrial(Trial::Usage::kNone);
  for (const Pod* pod : holders) trial.Remove(*pod);
  std::vector<Pod*> left(holders.begin(), holders.end());
  const auto goes = [&](const Pod* pod) {
    const Node& node = *pod->hold().node;
    if (!OpensAfter(Wait::kCertainPods, node, *pod, {pod->shape()}, fit, trial)) return false;
    trial.Add(*pod, node);
    return true;
  };
  while (std::erase_if(left, goes) > 0) {
  }
  return left.empty();
}

bool LacksOnlyRoom(const Shape& shape, const Node& node, const Fit& fit) {
  if (!shape.request().FitsIn(node.Attainable())) return false;
  const std::expected<Charge, NoFit> answer =
      fit.Check({shape}, node, fit.NewTrial(Trial::Usage::kNone));
  return answer || answer.error().cause == Cause::kNoRoom;
}

double ShortfallOfHolds(const Node& node) {
  return Shortfall(node.held(), node.room() + node.held());
}

}  // namespace fairlead
