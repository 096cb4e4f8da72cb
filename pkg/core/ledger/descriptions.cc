// The ledger's record of what constraints depend on: the labels of pods, nodes and namespaces, and
// the objects that shapes were worked out from.

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "pkg/core/ledger/ledger.h"

namespace fairlead {

void Ledger::DescribePod(Pod& pod, const PodInfo& info) {
  DescribeDevices(pod, info.resource_claims, info.request.others);
  if (pod.labels_.Equals(pod.ref.ns, info.labels)) return;
  const bool is_new = pod.labels_.empty();
  Recount({&pod}, [&] {
    cluster_.labels.Remove(pod);
    pod.labels_ = cluster_.label_table.Intern(pod.ref.ns, info.labels);
    cluster_.labels.Add(pod);
  });
  Outdate(pod);
  if (!is_new) return;  // The rest cannot change.
  pod.priority_ = info.priority;
  if (info.host_ports.empty() && info.anti_affinity.empty()) return;
  pod.exclusions_ = std::make_unique<Exclusions>(info.host_ports);
  for (const PodAffinityTerm& term : info.anti_affinity) {
    std::ranges::move(cluster_.counts.PartsOf(term),
                      std::back_inserter(pod.exclusions_->anti_affinity));
  }
  while (const AntiAffinityTerm* term = cluster_.counts.PopNewTerm()) {
    if (tree_.root().accounts->pending_pods + tree_.root().accounts->granted_pods == 0) continue;
    std::vector<Pod*> selected = cluster_.labels.PodsWith(term->anchor);
    std::erase_if(selected, [&](const Pod* other) {
      return !other->pending || other->pending->outdated_ ||
             !cluster_.labels.Matches(term->term.pods, other->labels_);
    });
    std::ranges::sort(selected, IsOlder);
    for (Pod* other : selected) Outdate(*other);
  }
}

void Ledger::Forget(Pod& removed) { cluster_.labels.Remove(removed); }

void Ledger::DescribeNode(Node& node, std::optional<NodeInfo> info) {
  masters_.NodesChanged();
  while (Application* app = with_waiting_slices_.Pop()) to_confine_.Add(*app, app->to_confine);
  if (info && node.known && info->labels == node.info.labels && info->taints == node.info.taints) {
    cluster_.nodes.Describe(node, std::move(info));
    SettleDevicesOn(node);
    return;
  }
  Recount(node.PodsAndHolders(), [&] {
    cluster_.nodes.Describe(node, std::move(info));
    cluster_.counts.NodeChanged(node);
  });
  FollowPool(node);
  SettleDevicesOn(node);
  for (const Pod* pod : node.pods_) DomainsMayChange(*pod);
}

void Ledger::DescribeNamespace(const std::string& name, std::optional<NamespaceInfo> info) {
  const NamespaceInfo* known = cluster_.namespaces.Find(name);
  const bool matters =
      cluster_.counts.SelectsNamespacesByLabel() &&
      (known != nullptr ? known->labels : Labels{}) != (info ? info->labels : Labels{});
  std::vector<Pod*> pods = matters ? cluster_.labels.PodsIn(name) : std::vector<Pod*>{};
  std::ranges::sort(pods, IsOlder);
  Recount(pods, [&] {
    if (info) {
      cluster_.namespaces.Upsert(name, std::move(*info));
    } else {
      cluster_.namespaces.Remove(name);
    }
    if (matters) cluster_.counts.NamespaceChanged();
  });
  for (Pod* pod : pods) Outdate(*pod);
}

void Ledger::ObjectChanged(const std::string& name) {
  const std::shared_ptr<IntrusiveList<Pod>> pods = cluster_.dependents.Find(name);
  if (pods) pods->ForEach([&](Pod& pod) { Outdate(pod); });
}

void Ledger::AnyObjectChanged() {
  cluster_.dependents.ForEach(
      [&](const IntrusiveList<Pod>& pods) { pods.ForEach([&](Pod& pod) { Outdate(pod); }); });
}

// A granted pod keeps its shape: its own volume is bound between filter and bind, for one.
void Ledger::Outdate(Pod& pod) {
  if (!pod.pending || pod.pod_set() == nullptr) return;
  pod.pending->outdated_ = true;
  if (!pod.pending->to_reshape_.IsListed()) to_reshape_.Add(pod, pod.pending->to_reshape_);
}

void Ledger::OutdateWaiting(Application& app, bool (PodSet::*which)() const) {
  for (const PodSet& pod_set : app.pod_sets) {
    if (!(pod_set.*which)()) continue;
    for (Pod* pod : pod_set.ready) Outdate(*pod);
    for (Pod* pod : pod_set.parked) Outdate(*pod);
  }
}

void Ledger::Recount(const std::vector<Pod*>& pods, const std::function<void()>& change) {
  PodCounts& counts = cluster_.counts;
  for (Pod* pod : pods) counts.Move(*pod, counts.CellsOf(*pod, WhereaboutsOf(*pod)), {});
  change();
  for (Pod* pod : pods) counts.Move(*pod, {}, counts.CellsOf(*pod, WhereaboutsOf(*pod)));
}

}  // namespace fairlead
