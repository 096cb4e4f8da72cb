#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/base/tree_order.h"
#include "pkg/core/inspect/gang_view.h"
#include "pkg/core/inspect/listings.h"
#include "pkg/core/policy/headroom.h"

namespace fairlead {
namespace {

using enum Pod::State;

// From the pods' labels, so it takes no room and needs no record. A driver's comes first, as its
// executors have the name that the program set later. A name that the user gave needs no other.
std::string_view DisplayNameOf(const Application& app) {
  if (!app.name.contains('/')) return {};
  const Pod* pod = app.masters.empty() ? app.pods.First() : app.masters.front();
  const std::string* name = pod->labels().Find("spark-app-name");
  return name != nullptr ? std::string_view(*name) : "";
}

size_t EffortOf(const Application& app, const ApplicationView& view) {
  return app.accounts->granted_pods > 0 || view.gang ? app.pods.size() : app.pod_sets.size();
}

ApplicationView BriefViewOf(const Application& app, const UnassignedPods& unassigned,
                            TimePoint now) {
  const Quantities running = app.meter.Read(now);
  return {.ns = app.ns,
          .name = app.name,
          .display_name = std::string(DisplayNameOf(app)),
          .queue = app.queue->path,
          .user = app.user->name,
          .priority = app.priority,
          .start = app.start,
          .runnable = app.runnable,
          .used = app.accounts->used,
          .pending = app.accounts->pending,
          .pending_pods = app.accounts->WaitingPods(),
          .unplaced_pods = unassigned.CountOf({app.ns, app.name}),
          .live_pods = app.accounts->StartedPods(),
          .completed_pods = app.history.completed_pods,
          .vcore_seconds = app.history.seconds.vcores + running.vcores,
          .memory_byte_seconds = app.history.seconds.memory + running.memory};
}

bool Matches(const Application& app, const ApplicationQuery& query,
             const UnassignedPods& unassigned) {
  const auto is = [&](std::string_view text, std::string_view wanted) {
    return wanted.empty() || text == wanted ||
           (query.ignore_case && Lowercase(text) == Lowercase(wanted));
  };
  if (query.among && !query.among->contains({app.queue->path, app.ns, app.name})) return false;
  return (is(app.name, query.name) ||
          (query.or_display_name && is(DisplayNameOf(app), query.name))) &&
         is(app.user->name, query.user) &&
         (!query.only_waiting || app.accounts->pending_pods + app.accounts->granted_pods > 0 ||
          unassigned.CountOf({app.ns, app.name}) > 0);
}

// The applications of one queue that are in the query's namespace and not on an earlier page.
auto Remaining(const Queue& queue, const ApplicationQuery& query) {
  if (!query.ns.empty() && !query.name.empty() && !query.after && !query.ignore_case &&
      !query.or_display_name) {
    const auto [named, next] = queue.apps.equal_range({query.ns, query.name});
    return std::ranges::subrange(named, next);
  }
  auto first = queue.apps.lower_bound({query.ns, ""});
  const auto end =
      query.ns.empty() ? queue.apps.end() : queue.apps.lower_bound({query.ns + '\0', ""});
  if (query.after && query.after->queue == queue.path) {
    const std::pair after(query.after->ns, query.after->name);
    if (first != end && first->first <= after) {
      first = query.ns.empty() || query.ns == after.first ? queue.apps.upper_bound(after) : end;
    }
  }
  return std::ranges::subrange(first, end);
}

// The first of those that wait, which is a master before any worker. Or else one that is granted.
const Pod* NextPodOf(const Application& app, const UnassignedPods& unassigned) {
  if (app.has_unassigned_master) return unassigned.MasterOf({app.ns, app.name});
  const Pod* retried =
      app.accounts->retried_pods > 0 ? app.pods.Find(std::mem_fn(&Pod::IsRetried)) : nullptr;
  for (const PodSet& pod_set : app.pod_sets) {
    if (!pod_set.ready.empty()) return &pod_set.ready.front();
    if (!pod_set.parked.empty()) return &pod_set.parked.front();
    if (retried != nullptr && retried->pod_set() == &pod_set) return retried;
  }
  if (const Pod* refused = unassigned.FirstOf({app.ns, app.name})) return refused;
  if (app.accounts->granted_pods == 0) return nullptr;
  const Pod* granted = app.pods.Find([](const Pod& pod) { return pod.state() == kGranted; });
  return granted != nullptr ? granted
                            : app.pods.Find([](const Pod& pod) { return pod.state() == kBinding; });
}

// Of a spent budget nothing is left, but for what a running master or a started gang needs.
void ClearSpent(const Application& app, Charge& headroom) {
  if (!app.queue->budget.holds_back || app.accounts->masters.pods > 0 || app.MayReplaceMembers())
    return;
  for (const Queue* at = app.queue; at != nullptr; at = at->parent) {
    for (const std::string& resource : at->budget.spent_resources) headroom.Set(resource, 0);
  }
}

// The node set of its latest pod set; null if it has none.
const NodeSet* LatestNodeSetOf(const Application& app) {
  const auto latest = std::ranges::max_element(app.pod_sets, {}, &PodSet::id);
  return latest == app.pod_sets.end() ? nullptr : latest->shape().node_set;
}

// What is free on the nodes of the capacity that the node set leaves out, by pool.
std::map<PoolId, Charge> FreeOutside(const NodeSet& node_set, const NodeTable& nodes) {
  std::map<PoolId, Charge> free;
  for (const auto& [name, node] : nodes.by_name()) {
    if (!node_set.Contains(*node) && node->counted()) {
      free[node->pool] +=
          ChargeFor((node->room() + node->held()).AtLeastZero(), node->rating.speed.integer);
    }
  }
  return free;
}

}  // namespace

ApplicationView Listings::ViewOf(const Application& app, TimePoint now) const {
  ApplicationView view = BriefViewOf(app, unassigned_, now);
  view.gang = ViewGang(app, nodes_.levels());
  for (const PodSet& pod_set : app.pod_sets) {
    if (pod_set.key.has_preference && !pod_set.ready.empty()) {
      view.locality = std::min(view.locality.value_or(Locality::kAny), pod_set.AllowedLocality());
    }
  }
  if (const Pod* next = NextPodOf(app, unassigned_)) {
    view.next_pod = next->ref.name;
    view.why = explainer_.Why(*next).refusal;
  }
  return view;
}

// What each pool leaves it, within what the totals do. It is never more than its queue's.
Charge Listings::HeadroomOf(const Application& app, Headrooms& of_queues,
                            std::map<PoolId, Charge>& free_outside) const {
  const Queue& leaf = *app.queue;
  if (!app.runnable && app_limits_.SlotsFor(leaf, app.user->name).free <= 0) return {};
  const auto within = [&](const QueuePart& part, const Charge& free, const Charge& excluded) {
    return Least(
        of_queues.Of(part),
        Headroom({leaf.rules.policy, free, excluded,
                  leaf.IsUnderCapacityPolicy() || part.scope ? std::nullopt
                                                             : std::optional(tree_.FairShare(part)),
                  part.entitlement.max, part.accounts->used, quota_.QuotaOf(part, *app.user)}));
  };
  Charge in_pools;
  for (PoolId pool = 0; pool < leaf.pools.size(); ++pool) {
    in_pools += within(leaf.In(pool), of_queues.FreeIn(pool), free_outside[pool]);
  }
  Charge headroom = leaf.pools.empty()
                        ? within(leaf, of_queues.FreeIn(kWholeCluster), free_outside[0])
                        : within(leaf, in_pools, {});
  ClearSpent(app, headroom);
  return headroom;
}

Page<ApplicationView, ApplicationKey> Listings::Applications(const ApplicationQuery& query,
                                                             TimePoint now) const {
  Queue* top = query.queue.empty() ? &tree_.root() : tree_.Find(query.queue);
  if (top == nullptr) return {};
  std::vector<const Queue*> queues;
  top->Walk([&](const Queue& queue) {
    if (queue.apps.empty() || (query.after && IsEarlierInTree(queue.path, query.after->queue)))
      return;
    queues.push_back(&queue);
  });

  size_t effort = 0;
  Headrooms of_queues(tree_, nodes_);
  std::unordered_map<const NodeSet*, std::map<PoolId, Charge>> free_outside = {{nullptr, {}}};
  // An application excludes the nodes that its latest pod set cannot use.
  const auto headroom_of = [&](const Application& app) {
    const NodeSet* node_set = LatestNodeSetOf(app);
    if (!free_outside.contains(node_set)) {
      free_outside[node_set] = FreeOutside(*node_set, nodes_);
      effort += nodes_.by_name().size();
    }
    return HeadroomOf(app, of_queues, free_outside[node_set]);
  };

  std::unordered_map<const Application*, std::vector<std::string>> reserved_nodes;
  holders_.ForEach([&](const Pod& holder) {
    reserved_nodes[holder.app()].push_back(holder.hold().node->name());
  });

  Page<ApplicationView, ApplicationKey> page;
  const Application* last = nullptr;
  for (const Queue* queue : queues) {
    for (const auto& [key, app] : Remaining(*queue, query)) {
      if (last != nullptr && (page.items.size() >= query.limit || effort >= kPageEffort)) {
        page.next = ApplicationKey{last->queue->path, last->ns, last->name};
        return page;
      }
      last = &app;
      ++effort;
      if (!Matches(app, query, unassigned_)) continue;
      if (query.brief) {
        page.items.push_back(BriefViewOf(app, unassigned_, now));
        continue;
      }
      ApplicationView& view = page.items.emplace_back(ViewOf(app, now));
      view.headroom = headroom_of(app);
      view.reserved_nodes = std::move(reserved_nodes[&app]);
      effort += EffortOf(app, view);
    }
  }
  return page;
}

}  // namespace fairlead
