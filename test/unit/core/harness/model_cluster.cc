#include "test/unit/core/harness/model_cluster.h"

#include <algorithm>
#include <format>
#include <stdexcept>
#include <utility>

#include "pkg/base/overloaded.h"
#include "pkg/base/text.h"

namespace fairlead {

ModelCluster::ModelCluster(Settings settings) : settings_(std::move(settings)) {
  namespaces_["default"] = {.name = "default"};
  Restart();
}

void ModelCluster::AddNode(const NodeInfo& node) {
  nodes_[node.name] = node;
  core_->UpsertNode(node, now_);
  RequeueAll();
}

void ModelCluster::AddNodes(int count, std::string_view allocatable) {
  for (int i = 0; i < count; ++i) AddNode(MakeNode(std::format("n{}", i), allocatable));
}

void ModelCluster::AddZones(const std::vector<int>& sizes, std::string_view allocatable) {
  for (size_t zone = 0; zone < sizes.size(); ++zone) {
    for (int i = 0; i < sizes[zone]; ++i) {
      AddNode(MakeNode(std::format("z{}n{}", zone, i), allocatable, 1,
                       {{kZone, std::format("z{}", zone)}}));
    }
  }
}

void ModelCluster::AddVolume(const std::string& name, VolumeInfo volume) {
  volume.name = name;
  volumes_[name] = std::move(volume);
  PublishVolumes();
  RequeueAll();
}

void ModelCluster::AddRacks(const std::vector<std::pair<std::string, int>>& racks,
                            std::string_view allocatable) {
  for (const auto& [path, nodes] : racks) {
    const std::string block = path.substr(0, path.find('/'));
    const std::string rack = path.substr(block.size() + 1);
    for (int i = 0; i < nodes; ++i) {
      AddNode(MakeNode(std::format("{}-{}-{}", block, rack, i), allocatable, 1,
                       {{"block", block}, {"rack", rack}}));
    }
  }
}

void ModelCluster::RemoveNode(const std::string& name) {
  nodes_.erase(name);
  RequeueConstrained();
  core_->RemoveNode(name, now_);
}

void ModelCluster::AddNamespace(const NamespaceInfo& ns) {
  namespaces_[ns.name] = ns;
  core_->UpsertNamespace(ns, now_);
  PublishVolumes();
}

ModelCluster::Pod& ModelCluster::Add(PodInfo pod) {
  if (!namespaces_.contains(pod.ref.ns)) AddNamespace({.name = pod.ref.ns});
  pod.created = std::chrono::floor<std::chrono::seconds>(now_);
  creation_order_.push_back(pod.ref.uid);
  if (!pod.node.empty()) taken_[pod.node] += pod.request;
  Pod& added = pods_[pod.ref.uid];
  added.info = std::move(pod);
  Publish(added);
  return added;
}

void ModelCluster::AddJob(const std::string& name, const std::string& queue, int pods,
                          std::string_view request, const std::function<void(PodInfo&)>& edit) {
  for (int i = 0; i < pods; ++i) {
    PodInfo pod = MakePod(std::format("{}-{}", name, i), queue, request, name);
    if (edit) edit(pod);
    Add(std::move(pod));
  }
}

void ModelCluster::Update(const std::string& name, const std::function<void(PodInfo&)>& edit) {
  Pod& pod = pods_.at(name);
  taken_[pod.info.node] -= pod.info.request;
  edit(pod.info);
  taken_[pod.info.node] += pod.info.request;
  pod.queued = true;
  Publish(pod);
}

void ModelCluster::Finish(const std::string& name) {
  const PodInfo gone = pods_.at(name).info;
  pods_.erase(gone.ref.uid);
  std::erase(creation_order_, gone.ref.uid);
  core_->RemovePod(gone.ref.uid, now_);
  if (!gone.node.empty()) {
    taken_[gone.node] -= gone.request;
    RequeueAll();
  }
  if (on_gone) on_gone(gone);
}

UpdateAnswer ModelCluster::Request(const std::string& name, UpdateRequest request) {
  pod(name).answer.reset();
  Update(name, [&](PodInfo& info) {
    info.update_request = std::make_shared<const UpdateRequest>(std::move(request));
  });
  Settle();
  const TimePoint end = now_ + std::chrono::seconds(1);
  while (now_ < end && pods_.contains(name) && !pod(name).answer)
    RunFor(std::chrono::milliseconds(10));
  return pods_.contains(name) ? pod(name).answer.value_or(UpdateAnswer{}) : UpdateAnswer{};
}

void ModelCluster::Reconfigure(Settings settings) {
  settings_ = std::move(settings);
  core_->Reconfigure(settings_, now_);
}

void ModelCluster::Restart() {
  core_ = std::make_unique<Scheduler>(settings_);
  // Pods come first, which is the hardest order.
  for (const auto& [name, pod] : pods_) Publish(pod);
  for (const auto& [name, node] : nodes_) core_->UpsertNode(node, now_);
  for (const auto& [name, ns] : namespaces_) core_->UpsertNamespace(ns, now_);
  PublishVolumes();
  if (before_activation) before_activation(*core_);
  core_->SetActive(true, now_);
}

void ModelCluster::Settle() {
  constexpr int kFarTooManyRounds = 10'000;
  for (int round = 0; round < kFarTooManyRounds; ++round) {
    bool busy = Perform();
    std::vector<std::string> order = attempt_order;
    order.insert(order.end(), creation_order_.begin(), creation_order_.end());
    for (const std::string& name : order) {
      const auto entry = pods_.find(name);
      if (!scheduler_is_up || entry == pods_.end()) continue;
      Pod& pod = entry->second;
      if (!pod.queued || !pod.info.node.empty() || pod.info.gated || pod.info.gated_by_others)
        continue;
      Attempt(pod);
      busy = true;
    }
    if (!busy) return;
  }
  throw std::logic_error("the core and kube-scheduler keep each other busy without end");
}

void ModelCluster::RunFor(Duration duration) {
  const TimePoint end = now_ + duration;
  Settle();
  while (now_ < end) {
    TimePoint next = std::min(end, core_->NextDeadline());
    if (next <= now_) throw std::logic_error("the core's next deadline has passed already");
    for (const auto& [name, pod] : pods_) next = std::min(next, pod.ends.value_or(kNever));
    now_ = std::max(now_, next);
    for (const std::string& name : std::vector(creation_order_)) {
      if (pods_.at(name).ends.value_or(kNever) <= now_) Finish(name);
    }
    Settle();
  }
}

std::vector<std::string> ModelCluster::Bound(std::string_view prefix) const {
  std::vector<std::string> names;
  for (const auto& [name, pod] : pods_) {
    if (name.starts_with(prefix) && !pod.info.node.empty()) names.push_back(name);
  }
  return names;
}

std::vector<std::string> ModelCluster::ZonesOf(std::string_view prefix) const {
  std::vector<std::string> zones = Bound(prefix);
  for (std::string& name : zones) name = nodes_.at(NodeOf(name)).labels.at(kZone);
  std::ranges::sort(zones);
  return zones;
}

std::vector<std::string> ModelCluster::RacksOf(std::string_view prefix) const {
  std::vector<std::string> racks;
  for (const std::string& name : Bound(prefix)) {
    const Labels& labels = nodes_.at(NodeOf(name)).labels;
    racks.push_back(labels.at("block") + '/' + labels.at("rack"));
  }
  return racks;
}

GangView ModelCluster::GangOf(const std::string& application) {
  const std::optional<GangView> gang =
      core_->Applications({.name = application}, now_).items.at(0).gang;
  if (!gang) throw std::logic_error(application + " has no gang");
  return *gang;
}

std::string ModelCluster::HeldFor(const std::string& name) {
  const PodView pod = core_->Explain(pods_.at(name).info.ref.ns, name, now_).value().pod;
  return pod.state == PodState::kWaiting ? pod.node : "";
}

ModelFilters ModelCluster::Filters() const {
  ModelFilters filters{nodes_, namespaces_, volumes_};
  for (const auto& [name, pod] : pods_) {
    const auto node = nodes_.find(pod.info.node);
    if (node != nodes_.end()) filters.placed.push_back({&pod.info, &node->second});
  }
  return filters;
}

Resources ModelCluster::RoomOn(const std::string& node) const {
  const auto taken = taken_.find(node);
  return nodes_.at(node).allocatable - (taken == taken_.end() ? Resources{} : taken->second);
}

QueueView ModelCluster::Queue(const std::string& path) {
  core_->CountUsage(now_);
  for (const QueueView& queue : core_->View().queues) {
    if (queue.path == path) return queue;
  }
  throw std::logic_error("no queue " + path);
}

QueuePoolView ModelCluster::Queue(const std::string& path, const std::string& pool) {
  const QueueView queue = Queue(path);
  const auto part = std::ranges::find(queue.pools, pool, &QueuePoolView::pool);
  return part == queue.pools.end() ? QueuePoolView{} : *part;
}

std::vector<std::string> ModelCluster::QueuePaths() {
  std::vector<std::string> paths;
  for (const QueueView& queue : core_->View().queues) paths.push_back(queue.path);
  return paths;
}

Refusal ModelCluster::Why(const std::string& name) {
  std::optional<Refusal> why = core_->WhyWaiting(name);
  if (!why) throw std::logic_error(name + " does not wait");
  return std::move(*why);
}

Explanation ModelCluster::Explain(const std::string& name) {
  const std::optional<ExplainedPod> pod = core_->Explain(pods_.at(name).info.ref.ns, name, now_);
  if (!pod || !pod->explanation) throw std::logic_error(name + " has no explanation");
  return *pod->explanation;
}

void ModelCluster::Publish(const Pod& pod) { core_->UpsertPod(pod.info, now_); }

void ModelCluster::PublishVolumes() {
  for (const auto& [name, volume] : volumes_) {
    for (const auto& [ns, info] : namespaces_) {
      core_->UpsertVolumeClaim({.ns = ns, .name = name, .volume = name, .bound = true}, now_);
    }
    core_->UpsertVolume(volume, now_);
  }
}

void ModelCluster::RequeueConstrained() {
  for (auto& [name, pod] : pods_) {
    pod.queued = pod.queued || !pod.info.spec.affinity.empty() || !pod.info.spec.spread.empty();
  }
}

void ModelCluster::RequeueAll() {
  for (auto& [name, pod] : pods_) pod.queued = true;
}

bool ModelCluster::Perform() {
  const std::vector<Action> actions = core_->Advance(now_);
  for (const Action& action : actions) {
    if (const auto* log = std::get_if<action::Log>(&action.what)) {
      std::visit(Overloaded{[&](const ApplicationRecord& record) { ended.push_back(record); },
                            [&](const BudgetNotice& notice) { budget_notices.push_back(notice); }},
                 *log->entry);
    } else if (std::holds_alternative<action::CheckOwner>(action.what) ||
               std::holds_alternative<action::WarnNamespace>(action.what)) {
      on_other_objects.push_back(action);
    } else if (const auto pod = pods_.find(action.pod.uid); pod != pods_.end()) {
      Perform(pod->second, action);
    } else {
      core_->Verified(action.pod.uid, std::nullopt, now_);
    }
  }
  return !actions.empty();
}

void ModelCluster::Perform(Pod& pod, const Action& action) {
  PodInfo& info = pod.info;
  const auto write = [&] {
    ++pod.writes;
    Publish(pod);
  };
  const auto announce = [&] {
    pod.queued = true;
    write();
    core_->Announced(info.ref.uid, now_);
  };
  std::visit(Overloaded{[&](action::Ungate) {
                          info.gated = false;
                          announce();
                        },
                        [&](action::Wake) { announce(); },
                        [&](const action::Nominate& nominate) {
                          info.nominated_node = nominate.node;
                          write();
                        },
                        [&](const action::RecordCharge& record) {
                          info.charge = record.charge;
                          write();
                        },
                        [&](const action::RecordOverrides& record) {
                          info.overrides = record.overrides;
                          if (record.charge) info.charge = *record.charge;
                          write();
                        },
                        [&](const action::Answer& reply) {
                          info.update_request.reset();
                          pod.answer = reply.answer;
                          write();
                        },
                        [&](const action::Mark& mark) {
                          info.preempt_at = mark.evict_at;
                          write();
                        },
                        [&](action::Verify) { core_->Verified(info.ref.uid, info, now_); },
                        [&](const action::ReadGang& read) {
                          ++gang_reads;
                          const auto source = gang_sources.find(read.source.name);
                          if (source == gang_sources.end()) return;
                          core_->GangRead(info.ref.ns, read.source, source->second, now_);
                        },
                        [&](const action::Notify& event) { pod.events.push_back(event); },
                        [&](action::Evict) { Evict(pod); }, [](const action::Log&) {},
                        [](const action::CheckOwner&) {}, [](const action::WarnNamespace&) {}},
             action.what);
}

void ModelCluster::Evict(Pod& pod) {
  const std::string& name = pod.info.ref.uid;
  if (protected_by_budget.contains(name)) {
    core_->EvictionRefused(name, now_);
    return;
  }
  evictions.push_back(name);
  pod.info.terminating = true;
  if (!never_terminating.contains(name)) pod.ends = now_ + pod.info.termination_grace;
  Publish(pod);
}

void ModelCluster::Attempt(Pod& pod) {
  pod.queued = false;
  const ModelFilters filters = Filters();
  std::vector<std::vector<std::string_view>> offers;
  if (const auto nominated = nodes_.find(pod.info.nominated_node);
      nominated != nodes_.end() && IsFeasible(pod, nominated->second, filters)) {
    offers.push_back({nominated->first});
  }
  if (std::vector<std::string_view> sample = Sample(pod, filters); !sample.empty())
    offers.push_back(sample);

  const bool some_are_full =
      std::ranges::any_of(nodes_, [&](const auto& node) { return !HasRoom(pod.info, node.first); });
  using enum SchedulerReport::Kind;
  SchedulerReport report{.kind = some_are_full || nodes_.empty() ? kNoRoom : kElsewhere};
  for (const std::vector<std::string_view>& offer : offers) {
    ++pod.filter_calls;
    const FilterAnswer answer = core_->Filter(pod.info, offer, now_);
    if (!answer.passed.empty()) {
      Bind(pod, std::string(offer.at(answer.passed.back())));
      return;
    }
    report = {kOurs, answer.refusal.value_or(Refusal{}).text};
  }
  Report(pod, report);
}

bool ModelCluster::HasRoom(const PodInfo& pod, const std::string& node) const {
  return pod.request.FitsIn(RoomOn(node)) && (!has_devices || has_devices(pod, node));
}

bool ModelCluster::IsFeasible(const Pod& pod, const NodeInfo& node,
                              const ModelFilters& filters) const {
  return HasRoom(pod.info, node.name) && filters.Allow(pod.info, node) &&
         (!pod.hidden_check || pod.hidden_check(node));
}

std::vector<std::string_view> ModelCluster::Sample(const Pod& pod, const ModelFilters& filters) {
  std::vector<std::string_view> feasible;
  for (const auto& [name, node] : nodes_) {
    if (IsFeasible(pod, node, filters)) feasible.emplace_back(name);
  }
  if (feasible.size() > sample_size) {
    std::ranges::rotate(
        feasible, feasible.begin() + static_cast<ptrdiff_t>(sample_offset_ % feasible.size()));
    feasible.resize(sample_size);
    sample_offset_ += sample_size;
  }
  return feasible;
}

void ModelCluster::Bind(Pod& pod, const std::string& node) {
  const std::string& uid = pod.info.ref.uid;
  if (before_bind) before_bind(pod.info, node);
  const std::expected<BindPermit, Refusal> permit = core_->BeginBind(uid, node, now_);
  if (!permit) {
    pod.queued = true;
    Report(pod, {.kind = SchedulerReport::Kind::kError});
    return;
  }
  pod.info.node = node;
  pod.info.charge = permit->charge;
  pod.info.started = now_;
  pod.info.request.cpu = permit->right_size_millicores.value_or(pod.info.request.cpu);
  if (pod.info.active_deadline) pod.ends = now_ + *pod.info.active_deadline;
  taken_[node] += pod.info.request;
  bind_order.push_back(uid);
  core_->FinishBind(uid, BindOutcome::kBound, now_);
  Publish(pod);
  RequeueConstrained();
  if (on_bound) on_bound(pod.info);
}

void ModelCluster::Report(Pod& pod, const SchedulerReport& report) {
  if (pod.info.report == report && pod.info.nominated_node.empty()) return;
  pod.info.report = report;
  pod.info.nominated_node.clear();
  Publish(pod);
}

void RecreateVictims(ModelCluster& cluster) {
  cluster.on_gone = [&cluster](const PodInfo& gone) {
    cluster.Add({.ref = {gone.ref.uid + "+", gone.ref.ns, gone.ref.name + "+"},
                 .scheduler_name = gone.scheduler_name,
                 .priority = gone.priority,
                 .request = gone.request,
                 .application = gone.application,
                 .master = gone.master,
                 .spec = gone.spec,
                 .labels = gone.labels,
                 .host_ports = gone.host_ports,
                 .anti_affinity = gone.anti_affinity,
                 .termination_grace = gone.termination_grace});
  };
}

void StreamSmallPods(ModelCluster& cluster, int nodes, const std::vector<std::string>& queues) {
  using namespace std::chrono_literals;
  cluster.AddNodes(nodes, "cpu=8");
  cluster.on_bound = [&cluster, serial = 0](const PodInfo& pod) mutable {
    if (!pod.ref.name.starts_with("small")) return;
    const int lifetime_s = serial < 8 * std::ssize(cluster.nodes()) ? 1 + ((serial * 17) % 60) : 60;
    cluster.pod(pod.ref.uid).ends = cluster.now() + std::chrono::seconds(lifetime_s);
    cluster.Add(MakePod(std::format("small{}", serial++), pod.spec.queue, "cpu=1", "stream"));
  };
  for (const std::string& queue : queues)
    cluster.Add(MakePod("small" + queue, queue, "cpu=1", "stream"));
  cluster.RunFor(2min);
}

}  // namespace fairlead
