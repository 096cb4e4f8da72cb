#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "pkg/core/inspect/listings.h"
#include "pkg/core/inspect/pod_order.h"

namespace fairlead {
namespace {

using enum Pod::State;

PodState StateOf(const Pod& pod) {
  if (pod.IsRetried()) return PodState::kWaiting;
  switch (pod.state()) {
    case kGranted:
      return PodState::kGranted;
    case kBinding:
      return PodState::kBinding;
    case kRunning:
      return PodState::kRunning;
    case kForeign:
    case kNominated:
      return PodState::kForeign;
    default:
      return PodState::kWaiting;
  }
}

}  // namespace

ExplainedPod ViewUnseen(const PodInfo& pod, bool is_ours) {
  ExplainedPod unseen{{.ref = pod.ref,
                       .state = is_ours ? PodState::kRunning : PodState::kForeign,
                       .created = pod.created,
                       .priority = pod.priority,
                       .master = pod.master,
                       .gated = pod.gated,
                       .request = pod.request,
                       .node = pod.node}};
  if (!is_ours || !pod.node.empty()) return unseen;
  const Refusal why{Cause::kNotActive, "this replica's watch has not shown it yet"};
  unseen.pod.state = PodState::kWaiting;
  unseen.pod.why = why;
  unseen.explanation = {
      .refusal = why,
      .detail = "the API server has it, and it is in no queue so far",
      .remedy = "wait a moment; if this lasts, look for problems of the watch in Fairlead's log"};
  return unseen;
}

PodView Listings::ViewOf(const Pod& pod) const {
  PodView view{.ref = pod.ref,
               .state = StateOf(pod),
               .created = pod.created,
               .priority = PriorityOf(pod),
               .master = pod.master(),
               .request = pod.request()};
  if (pod.app() != nullptr) {
    view.queue = pod.app()->queue->path;
    view.application = pod.app()->name;
  }
  if (pod.IsCharged()) {
    view.charge = pod.Charged();
    view.pool = nodes_.NameOf(pod.node_class().pool);
  }
  if (pod.node() != nullptr && !pod.IsRetried()) view.node = pod.node()->name();
  if (view.state == PodState::kWaiting || view.state == PodState::kGranted) {
    const PendingState& pending = *pod.pending;
    if (pod.app() == nullptr) {
      view.request = pending.info.request;
      view.master = pending.info.master;
    }
    view.gated = pod.gated();
    if (pod.hold().node != nullptr) view.node = pod.hold().node->name();
    view.why = explainer_.Why(pod).refusal;
  }
  return view;
}

Page<PodView, PodKey> Listings::Pods(const PodQuery& query) const {
  std::vector<Pod*> pods;
  if (!query.application) {
    pods = pods_.Unassigned();
  } else if (const Queue* queue = tree_.Find(query.application->queue)) {
    const auto app = queue->apps.find({query.application->ns, query.application->name});
    if (app != queue->apps.end()) pods = app->second.pods.Items();
  }
  if (const std::optional<ApplicationKey>& app = query.application) {
    std::ranges::copy(unassigned_.All({app->ns, app->name}), std::back_inserter(pods));
  }
  return PageOf(pods, query);
}

Page<PodView, PodKey> Listings::PageOf(const std::vector<Pod*>& pods, const PodQuery& query) const {
  Page<const Pod*, PodKey> first = FirstInOrder(pods, query);
  Page<PodView, PodKey> page{.next = std::move(first.next)};
  for (const Pod* pod : first.items) page.items.push_back(ViewOf(*pod));
  return page;
}

}  // namespace fairlead
