#include "pkg/sim/demand.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>
#include <vector>

namespace fairlead::sim {
namespace {

// A queue in the cluster, or in one pool.
struct Part {
  const Charge& used;
  const Charge& fair_share;
  const Charge& capacity;
  Charge& pending;
};

// How a queue's waiting pods would start.
struct Steps {
  double pods = 1;     // At a time.
  double dearest = 1;  // Their vcores on the fastest node, over those that `pending` counts.
};

double Real(int64_t amount) { return static_cast<double>(amount); }

void Scale(Charge& pending, double fraction) {
  if (fraction >= 1) return;
  Charge scaled;
  pending.ForEach([&](std::string_view resource, int64_t amount) {
    scaled.Set(resource, std::llround(Real(amount) * std::max(fraction, 0.0)));
  });
  pending = std::move(scaled);
}

// The fraction of the waiting pods that `max` lets start. Under an ancestor's maximum a queue can
// count on no more than its share.
double FractionWithin(const Limit& max, bool is_ancestors, const Part& part, Steps steps) {
  constexpr double kRoundingSlack = 1e-9;
  double fraction = 1;
  for (const auto& [resource, most] : max.bounds()) {
    const double wanted = Real(part.pending.Get(resource));
    if (wanted == 0 || most >= part.capacity.Get(resource)) continue;
    const double used = Real(part.used.Get(resource));
    const double headroom = Real(most) - used;
    const double step = wanted * std::min(steps.pods / std::max(Real(part.pending.pods), 1.0), 1.0);
    // What it could still start on a slow node, it cannot on the fast one that may be free.
    if (resource == kVcores && used > 0 && headroom < step * steps.dearest - 1) return 0;
    fraction = std::min(fraction, std::floor(headroom / step + kRoundingSlack) * step / wanted);
    const double share = Real(part.fair_share.Get(resource));
    if (is_ancestors && share > 0) fraction = std::min(fraction, (share - used) / wanted);
  }
  return fraction;
}

// If all its applications are gangs, one starts whole or not at all.
double PodsAtATime(const QueueView& queue) {
  int64_t all = 0;
  int64_t waiting = 0;
  for (const auto& [state, gangs] : queue.gangs) {
    all += gangs;
    if (state == GangState::kWaiting || state == GangState::kReserving) waiting += gangs;
  }
  if (waiting == 0 || all < queue.running_apps + queue.waiting_apps) return 1;
  return std::max(Real(queue.pending.pods) / Real(waiting), 1.0);
}

// A waiting pod is counted on the slowest node that it may use. What it really asks for is taken
// from the queue's running pods, as far as that can be so.
double Dearest(const QueueView& queue, double slowest, double fastest) {
  if (queue.used.pods == 0 || queue.pending.cpu == 0) return 1;
  const double cpus = InBaseUnits(kCpu, queue.used_millicores) / Real(queue.used.pods);
  const double counted = InBaseUnits(kVcores, queue.pending.cpu) / Real(queue.pending.pods);
  return std::clamp(cpus * fastest / counted, 1.0, fastest / slowest);
}

QueuePoolView* PartIn(QueueView& queue, std::string_view pool) {
  const auto part = std::ranges::find(queue.pools, pool, &QueuePoolView::pool);
  return part == queue.pools.end() ? nullptr : &*part;
}

bool IsHeldBackBy(const QueueView& queue, const Charge& pending) {
  return queue.budget && std::ranges::any_of(queue.budget->hours, [&](const BudgetView::Hours& of) {
           return of.spent >= of.limit && pending.Get(of.resource) > 0;
         });
}

// `line` runs from root to the queue.
void LimitQueue(const ClusterView& view, std::span<QueueView* const> line, Steps steps) {
  QueueView& queue = *line.back();
  const Part whole{queue.used, queue.fair_share, view.capacity, queue.pending};
  double fraction = 1;
  for (const QueueView* above : line) {
    if (IsHeldBackBy(*above, queue.pending)) fraction = 0;
    fraction = std::min(fraction, FractionWithin(above->max, above != &queue, whole, steps));
  }
  Scale(queue.pending, fraction);

  Charge in_pools;
  for (const PoolView& pool : view.pools) {
    QueuePoolView* own = PartIn(queue, pool.name);
    if (own == nullptr) continue;
    if (fraction < 1) own->pending = Least(own->pending, queue.pending);
    const Part part{own->used, own->fair_share, pool.capacity, own->pending};
    for (QueueView* above : line) {
      if (const QueuePoolView* limits = PartIn(*above, pool.name)) {
        Scale(own->pending, FractionWithin(limits->max, above != &queue, part, steps));
      }
    }
    in_pools += own->pending;
  }
  if (!view.pools.empty()) queue.pending = Least(queue.pending, in_pools);
}

// Takes what `queue` has lost since it was `before` from its ancestors as well.
void PassUp(const QueueView& before, const QueueView& queue,
            std::span<QueueView* const> ancestors) {
  for (QueueView* above : ancestors) {
    above->pending -= before.pending - queue.pending;
    for (const auto& [was, is] : std::views::zip(before.pools, queue.pools)) {
      if (QueuePoolView* part = PartIn(*above, is.pool)) part->pending -= was.pending - is.pending;
    }
  }
}

bool HasLimit(const QueueView& queue) {
  return queue.budget || !queue.max.bounds().empty() ||
         std::ranges::any_of(queue.pools,
                             [](const QueuePoolView& part) { return !part.max.bounds().empty(); });
}

}  // namespace

DemandLimiter::DemandLimiter(const Scenario& scenario) {
  std::vector<Speed> speeds;
  for (const NodeInfo& node : scenario.nodes) {
    const PerProfile<Speed> speed = scenario.settings.cpu.Rate(node.labels, node.cpu).speed;
    speeds.insert(speeds.end(), {speed.integer, speed.floating, speed.memory});
  }
  if (speeds.empty()) return;
  slowest_ = std::ranges::min(speeds).Ratio();
  fastest_ = std::ranges::max(speeds).Ratio();
}

ClusterView DemandLimiter::Limited(ClusterView view) const {
  if (std::ranges::none_of(view.queues, HasLimit)) return view;
  // The queues come depth first. Each is limited as it leaves the line, after its descendants.
  std::vector<QueueView*> line;
  const auto leave = [&] {
    QueueView& queue = *line.back();
    if (queue.pending.pods > 0 &&
        std::ranges::any_of(line, [](const QueueView* each) { return HasLimit(*each); })) {
      const QueueView before = queue;
      LimitQueue(view, line, {PodsAtATime(queue), Dearest(queue, slowest_, fastest_)});
      PassUp(before, queue, std::span(line).first(line.size() - 1));
    }
    line.pop_back();
  };
  for (QueueView& queue : view.queues) {
    while (!line.empty() && line.back()->path != queue.parent) leave();
    line.push_back(&queue);
  }
  while (!line.empty()) leave();
  return view;
}

}  // namespace fairlead::sim
