#include "test/integration/faults/referee.h"

#include <algorithm>
#include <format>
#include <set>
#include <utility>

#include "pkg/json/reader.h"
#include "test/integration/faults/claim_writes.h"
#include "test/integration/faults/gang_domains.h"

namespace fairlead::faults {
namespace {

ClusterView ViewOf(Process& process) {
  return process.scheduler().Read([](Scheduler& core) { return core.View(); });
}

bool IsSumOfChildren(const QueueView& parent, const ClusterView& view) {
  Charge sum;
  for (const QueueView& child : view.queues) {
    if (child.parent == parent.path) sum += child.used;
  }
  return sum == parent.used;
}

}  // namespace

void Referee::Configure(Maxima maxima, Guarantees guarantees, PoolPlan pools) {
  maxima_.Begin(std::move(maxima));
  guarantees_ = std::move(guarantees);
  pools_.SetPlan(std::move(pools));
}

void Referee::NoteStart() {
  for (const auto& [name, pod] : api_.pods()) known_.insert(pod.uid);
  for (const auto& [name, node] : api_.nodes()) {
    steady_nodes_.insert(name);
    NoteNode(name);
  }
}

void Referee::NoteNode(const std::string& name) {
  if (const Node* node = api_.FindNode(name)) {
    largest_[name] = std::max(largest_[name], node->millicores);
    pools_.NoteNode(*node);
  } else {
    steady_nodes_.erase(name);
  }
}

void Referee::NoteOffer(const Pod& pod, const std::string& node) { offers_.emplace(pod.uid, node); }

void Referee::CheckAccounts(Process& process) const {
  const ClusterView view = ViewOf(process);
  for (const QueueView& queue : view.queues) {
    if (!queue.leaf && !IsSumOfChildren(queue, view)) {
      journal_.Violated(
          std::format("the usage of {} is not the sum of its children's", queue.path));
    }
    if (queue.used.pods != queue.granted_pods + queue.running_pods) {
      journal_.Violated(std::format("{} is charged for {} pods, and has {}", queue.path,
                                    queue.used.pods, queue.granted_pods + queue.running_pods));
    }
  }
  const QueueView& root = view.queues.front();
  const int64_t counted = root.used.pods + root.pending_pods + view.unplaced_pods;
  const int64_t known = process.scheduler().Read([&](const Scheduler& core) {
    return std::ranges::count_if(api_.our_uids(),
                                 [&](const std::string& uid) { return core.Knows(uid); });
  });
  if (counted != known) {
    journal_.Violated(std::format("{} UIDs are counted as {} pods", known, counted));
  }
}

// Affinity and spread depend on the order of binds, and on pods that may leave at any time, so they
// need hold only when kube-scheduler offers the node.
void Referee::CheckBind(const Pod& pod) {
  if (!offers_.contains({pod.uid, pod.node}) || !ReachesItsVolume(api_, pod, pod.node)) {
    journal_.Violated(std::format("{} is bound to {}, which did not pass kube-scheduler's filters",
                                  pod.name, pod.node));
  }
  devices_.NoteBind(pod);
  CheckCharge(pod);
  pools_.CheckCharge(pod);
  // Until a move is on record, its old queue seems to hold what it has given to others.
  if (!FindUnfinishedUpdate()) {
    CheckMaxima(pod);
    pools_.CheckLimits(pod);
  }
  CheckDomain(api_, journal_, pod, steady_nodes_);
  CheckNeighbours(pod);
  CheckNominated(pod);
  known_.insert(pod.uid);
}

// These hold even if a bind comes so late that kube-scheduler has forgotten it.
void Referee::CheckNeighbours(const Pod& pod) const {
  for (const auto& [name, other] : api_.pods()) {
    if (other.node.empty() || !known_.contains(other.uid)) continue;
    if (other.gang_size > 0 && other.application == pod.application && other.node != pod.node) {
      journal_.Note("gang on several nodes", pod.application);
    }
    if (other.node == pod.node && pod.host_port != 0 && other.host_port == pod.host_port) {
      journal_.Violated(std::format("{} is bound beside {}, which has its port", pod.name, name));
    }
    const bool knows_zone = other.node == pod.node || steady_nodes_.contains(other.node);
    if (knows_zone && Repel(pod, pod.node, other, other.node)) {
      journal_.Violated(std::format("{} on {} and {} on {} break an anti-affinity", pod.name,
                                    pod.node, name, other.node));
    }
  }
}

void Referee::CheckNominated(const Pod& pod) const {
  int64_t taken = pod.millicores;
  int64_t promised = 0;
  for (const auto& [name, other] : api_.pods()) {
    if (!known_.contains(other.uid)) continue;
    if (other.node == pod.node) taken += other.millicores;
    if (!other.ours && other.nominated_node == pod.node) promised += other.millicores;
  }
  if (promised == 0) return;
  journal_.Note("bind beside a nominated pod", pod.name);
  if (taken + promised > largest_.at(pod.node)) {
    journal_.Violated(std::format("{} took the room of another scheduler's nominated pod on {}",
                                  pod.name, pod.node));
  }
}

void Referee::CheckCharge(const Pod& pod) const {
  const Result<json::Document> charge = json::Document::Parse(pod.charge);
  if (!charge || charge->root()["queue"].View() != pod.queue ||
      charge->root()["speed"].Number() * 1'000 != static_cast<double>(SpeedOf(pod.node))) {
    journal_.Violated(std::format("{} is bound with the wrong charge, {}", pod.name, pod.charge));
  }
  const int64_t speed = SpeedOf(pod.node);
  if (!pod.ReachesItsVcoresAt(speed) ||
      (api_.serves_resize && pod.millicores != pod.RightSizeAt(speed))) {
    journal_.Violated(std::format("{} asks for {} vcores, and is bound to {} with {}m", pod.name,
                                  pod.vcores, pod.node, pod.millicores));
  }
}

void Referee::CheckMaxima(const Pod& pod) const {
  Maxima loosest;
  for (const Maxima* maxima : maxima_.Recent()) {
    if (!maxima->contains(pod.queue)) loosest[pod.queue] = {};  // It was removed.
    for (const auto& [queue, maximum] : *maxima) {
      Maximum& most = loosest.try_emplace(queue, maximum).first->second;
      most.microvcores = std::max(most.microvcores, maximum.microvcores);
      most.gpus = std::max(most.gpus, maximum.gpus);
    }
  }
  for (const auto& [queue, maximum] : loosest) {
    if (!pod.IsIn(queue)) continue;
    if (const int64_t used = BoundIn(queue).microvcores; used > maximum.microvcores) {
      journal_.Violated(std::format("binding {} took {} to {} microvcores, over its maximum of {}",
                                    pod.name, queue, used, maximum.microvcores));
    }
    const int64_t gpus = devices_.KnownAfterBind(pod, queue);
    if (gpus == maximum.gpus) journal_.Note("bind up to a maximum of GPUs", pod.name);
    if (gpus > maximum.gpus) {
      journal_.Violated(std::format("binding {} took {} to {} GPUs, over its maximum of {}",
                                    pod.name, queue, gpus, maximum.gpus));
    }
  }
}

void Referee::CheckNoGrants(Process& process) const {
  process.scheduler().Read([&](const Scheduler& core) {
    for (const auto& [name, pod] : api_.pods()) {
      if (const std::optional<std::string_view> node = core.PlannedNode(pod.uid)) {
        journal_.Violated(std::format("{} holds room on {}, and can run nowhere", name, *node));
      }
    }
  });
}

std::optional<std::string> Referee::FindUnfinishedUpdate() const {
  std::map<std::string, std::string> overrides;  // By application.
  for (const auto& [name, pod] : api_.pods()) {
    if (!pod.request.empty() || !pod.administrators_request.empty()) return name + " has no answer";
    if (pod.ours &&
        overrides.try_emplace(pod.application, pod.overrides).first->second != pod.overrides) {
      return name + " has other overrides than the rest of its application";
    }
    if (!pod.MovedTo().empty() && pod.MovedTo() != pod.queue)
      return name + " is charged to its old queue";
  }
  return std::nullopt;
}

Layout Referee::NominatedByOthers() const {
  Layout nominated;
  for (const auto& [name, pod] : api_.pods()) {
    const Node* node = api_.FindNode(pod.nominated_node);
    if (!pod.ours && node != nullptr) nominated.push_back({&pod, node});
  }
  return nominated;
}

std::optional<std::string> Referee::FindUnmetGuarantee() const {
  const Search search{.placed = BoundPods(api_), .nominated = NominatedByOthers()};
  const Claims claims(api_, guarantees_, pools_, devices_);
  for (const auto& [name, pod] : api_.pods()) {
    if (!pod.ours || !pod.IsWaiting()) continue;
    const Headroom headroom = HeadroomFor(pod);
    for (const auto& [node_name, node] : api_.nodes()) {
      const std::optional<Amount> charge = claims.Find(pod, node);
      if (charge && charge->microvcores <= headroom.microvcores && charge->gpus <= headroom.gpus &&
          pools_.Allows(pod, node, charge->microvcores) && !IsRefused(pod, node, search)) {
        journal_.Note(charge->gpus > 0 ? "claim for GPUs" : "claim for a guarantee", name);
        return std::format("{} waits, though {} is guaranteed room for it on {}", name, pod.queue,
                           node_name);
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> Referee::FindStarved() const {
  const Layout nominated = NominatedByOthers();
  const Layout bound = BoundPods(api_);
  const Allocator allocator(api_);
  for (const auto& [name, pod] : api_.pods()) {
    if (!pod.ours || !pod.IsWaiting()) continue;
    const Pods pods = StartingWith(pod);
    Search search{.pods = pods,
                  .nodes = std::vector<const Node*>(pods.size()),
                  .placed = bound,
                  .nominated = nominated};
    if (pods.empty()) continue;
    const Headroom headroom = HeadroomFor(pod);
    if (!FindLayout(search, headroom, allocator) && !FindLayoutAnew(search, headroom, allocator)) {
      continue;
    }
    std::string layout;
    for (size_t i = 0; i < pods.size(); ++i) {
      layout += std::format("{}{} on {}", i == 0 ? "" : ", ", pods[i]->name, search.nodes[i]->name);
    }
    return std::format("{} waits, though this could run: {}", name, layout);
  }
  return std::nullopt;
}

std::optional<std::string> Referee::FindDifference(Process& process) const {
  if (std::optional<std::string> unfinished = FindUnfinishedUpdate()) return unfinished;
  const ClusterView view = ViewOf(process);
  const std::string& host = process.line().host.name;
  for (const QueueView& queue : view.queues) {
    // A pod that kube-scheduler cannot place is granted again and again, so grants may be there.
    const Usage bound = BoundIn(queue.path);
    if (queue.running_pods != bound.pods || queue.used.cpu < bound.microvcores ||
        (queue.granted_pods == 0 && queue.used.cpu != bound.microvcores)) {
      return std::format("{} charges {} for {} pods and {} microvcores; {} and {} are bound", host,
                         queue.path, queue.running_pods, queue.used.cpu, bound.pods,
                         bound.microvcores);
    }
  }
  const QueueView& root = view.queues.front();
  const int64_t counted = root.used.pods + root.pending_pods + view.unplaced_pods;
  const int64_t stored =
      std::ranges::count_if(api_.pods(), [](const auto& entry) { return entry.second.ours; });
  if (counted != stored) return std::format("{} counts {} pods of {}", host, counted, stored);
  if (view.nodes != std::ssize(api_.nodes())) {
    return std::format("{} counts {} nodes of {}", host, view.nodes, api_.nodes().size());
  }
  return pools_.FindDifference(view)
      .or_else([&] { return FindDeviceDifference(process, view); })
      .transform([&](const std::string& difference) { return host + ' ' + difference; });
}

std::optional<std::string> Referee::FindDeviceDifference(Process& process,
                                                         const ClusterView& view) const {
  for (const QueueView& queue : view.queues) {
    if (auto difference = devices_.FindDifference(queue)) return difference;
  }
  if (!api_.serves_devices) return std::nullopt;
  const auto nodes = process.scheduler().Read([](const Scheduler& core) { return core.Nodes({}); });
  for (const NodeView& node : nodes.items) {
    if (auto difference = devices_.FindDifference(node, view.queues.front().granted_pods > 0))
      return difference;
  }
  return std::nullopt;
}

Referee::Usage Referee::BoundIn(const std::string& queue) const {
  Usage usage;
  for (const auto& [name, pod] : api_.pods()) {
    if (!pod.IsChargedTo(queue)) continue;
    usage.microvcores += pod.Microvcores();
    ++usage.pods;
  }
  return usage;
}

// As in YARN, an application keeps its place among the running ones even if it gets nothing.
int64_t Referee::RivalsOf(const Pod& pod, const std::string& queue) const {
  std::set<std::string> rivals;
  for (const auto& [name, other] : api_.pods()) {
    if (other.ours && other.IsIn(queue)) rivals.insert(other.application);
  }
  rivals.erase(pod.application);
  return std::ssize(rivals);
}

// Negative if its application may not start.
Referee::Headroom Referee::HeadroomFor(const Pod& pod) const {
  const Maxima& maxima = maxima_.latest();
  if (!maxima.contains(pod.queue) || usage_.MayBeOverBudget(pod)) return {.microvcores = -1};
  Headroom headroom;
  for (const auto& [queue, maximum] : maxima) {
    if (!pod.IsIn(queue)) continue;
    if (RivalsOf(pod, queue) >= maximum.applications) return {.microvcores = -1};
    headroom.microvcores =
        std::min(headroom.microvcores, maximum.microvcores - BoundIn(queue).microvcores);
    headroom.gpus = std::clamp<int64_t>(maximum.gpus - devices_.ChargedTo(queue), 0, headroom.gpus);
  }
  return headroom;
}

// The pods that must all find a node for this one to start. None if it waits for another on
// purpose, or if an earlier member stands for its gang.
Referee::Pods Referee::StartingWith(const Pod& pod) const {
  Pods waiting;
  for (const auto& [name, other] : api_.pods()) {
    if (other.application == pod.application && other.IsWaiting()) waiting.push_back(&other);
  }
  if (pod.gang_size > 0) {
    return std::ssize(waiting) == pod.gang_size && waiting.front() == &pod ? waiting : Pods{};
  }
  const auto master = std::ranges::find_if(waiting, &Pod::master);
  if (pod.master || master == waiting.end()) return {&pod};
  const std::optional<Term>& affinity = (*master)->affinity;
  const bool needs_workers = affinity && affinity->label == Term::Label::kWorkerOf;
  return needs_workers ? Pods{&pod, *master} : Pods{};
}

// Fairlead keeps a nominated pod's whole zone fit for it, where kube-scheduler minds only its node.
bool Referee::IsRefused(const Pod& pod, const Node& node, const Search& search) const {
  Layout all = search.placed;
  all.insert(all.end(), search.nominated.begin(), search.nominated.end());
  return node.name == search.barred_node ||
         FirstRefusal(api_, pod, node, search.placed, search.nominated) ||
         FirstRefusal(api_, pod, node, all, {});
}

// kube-scheduler takes back an allocation that no pod uses, if its pod could go to another node.
bool Referee::FindLayoutAnew(Search& search, Headroom headroom, Allocator allocator) const {
  const Pod& pod = *search.pods.front();
  const DeviceClaim* claim = api_.FindDeviceClaim(pod.device_claim);
  if (claim == nullptr || !claim->allocation || !MayDeallocate(*claim, pod)) return false;
  allocator.Release(*claim);
  search.barred_node = claim->allocation->node;
  search.tried.clear();
  return FindLayout(search, headroom, allocator);
}

// Tries every node for every pod, in every order. It leaves the layout that it finds in `search`.
bool Referee::FindLayout(Search& search, Headroom headroom, const Allocator& allocator) const {
  if (!std::ranges::contains(search.nodes, nullptr)) return true;
  if (!search.tried.insert(search.nodes).second) return false;
  for (size_t i = 0; i < search.pods.size(); ++i) {
    if (search.nodes[i] != nullptr) continue;
    const Pod& pod = *search.pods[i];
    for (const auto& [name, node] : api_.nodes()) {
      // Fairlead plans for the shrunk size, so a pod that cannot shrink may be sent to any node.
      const int64_t charge = pod.vcores > 0 && !api_.serves_resize
                                 ? pod.millicores * kTopSpeed
                                 : pod.RightSizeAt(node.speed) * node.speed;
      const int64_t promised = node.millicores - RoomOn(node, search.nominated);
      if (charge > headroom.microvcores || !pod.ReachesItsVcoresAt(node.speed) ||
          pod.millicores > RoomOn(node, search.placed) - promised || IsRefused(pod, node, search) ||
          !pools_.Allows(pod, node, headroom.taken + charge) ||
          !KeepsGangTogether(pod, node, search.placed, pools_)) {
        continue;
      }
      const std::optional<Allocator::Devices> devices = allocator.Find(pod, node, search.placed);
      if (!devices) continue;
      const Headroom left{headroom.microvcores - charge,
                          headroom.gpus - devices_.CostOf(pod, node, *devices, search.placed),
                          headroom.taken + charge};
      Allocator after = allocator;
      after.Take(pod, *devices);
      search.nodes[i] = &node;
      search.placed.push_back({&pod, &node});
      if (left.gpus >= 0 && FindLayout(search, left, after)) return true;
      search.placed.pop_back();
      search.nodes[i] = nullptr;
    }
  }
  return false;
}

}  // namespace fairlead::faults
