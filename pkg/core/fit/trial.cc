#include "pkg/core/fit/trial.h"

#include <utility>

namespace fairlead {

void Trial::Add(const Pod& pod, const Node& node) {
  Take({.pod = &pod,
        .at = {&node, Presence::kBound},
        .app = pod.app(),
        .scope = node.pool,
        .change = {.used = pod.shape().ChargeOn(node)},
        .more_room = MoreRoomFor(pod, node)});
}

void Trial::Hold(const Pod& pod, const Node& node) {
  Take({.pod = &pod,
        .at = {&node, Presence::kBound},
        .app = pod.app(),
        .scope = node.pool,
        .change = {.promised = pod.shape().ChargeOn(node)},
        .more_room = MoreRoomFor(pod, node)});
}

void Trial::Remove(const Pod& pod) {
  if (!IsRemoved(pod)) Take(LiveStep(pod, -1));
}

void Trial::Restore(const Pod& pod) {
  if (IsRemoved(pod)) Take(LiveStep(pod, 1));
}

void Trial::FreeUnusedDevices(const Node& node) {
  NodeChange& change = nodes_.try_emplace(&node, node.room()).first->second;
  if (!std::exchange(change.frees_unused_devices, true)) change.free += node.unused_devices();
  changed_nodes_.push_back(&node);
}

bool Trial::FreesUnusedDevices(const Node& node) const {
  const auto changed = nodes_.find(&node);
  return changed != nodes_.end() && changed->second.frees_unused_devices;
}

void Trial::AddCharge(const Application& app, const Charge& charge, int64_t times, Scope scope) {
  Take({.sign = times, .app = &app, .scope = scope, .change = {.used = charge}});
}

void Trial::RollBack(size_t checkpoint) {
  for (; steps_.size() > checkpoint; steps_.pop_back()) Apply(steps_.back(), -steps_.back().sign);
}

const Resources& Trial::Free(const Node& node) const {
  const auto changed = nodes_.find(&node);
  return changed == nodes_.end() ? node.room() : changed->second.free;
}

Charge Trial::Counted(const QueuePart& part) const {
  const Accounts& accounts = *part.accounts;
  const Change& change = ChangeTo(accounts);
  Charge counted = change.used;
  if (usage_ != Usage::kNone) counted += accounts.used;
  if (usage_ == Usage::kWithPreemptors || usage_ == Usage::kWithSetAside) {
    (counted += accounts.promised) += change.promised;
  }
  if (usage_ == Usage::kWithSetAside) counted += accounts.saved;
  if (usage_ == Usage::kWithUngated) counted += accounts.ungated;
  return counted;
}

int64_t Trial::Count(const PodCounter& counter, const Domain* domain) const {
  if (const auto changed = counters_.find(&counter); changed != counters_.end()) {
    const auto count = changed->second.counts.find(domain);
    if (count != changed->second.counts.end()) return count->second;
  }
  return std::ssize(counter.PodsIn(domain));
}

const CountHistogram& Trial::Histogram(const PodCounter& counter) const {
  const auto changed = counters_.find(&counter);
  return changed == counters_.end() ? counter.histogram() : changed->second.histogram;
}

std::span<const Pod* const> Trial::AddedTo(const Node& node) const {
  const auto changed = nodes_.find(&node);
  if (changed == nodes_.end()) return {};
  return changed->second.added;
}

Trial::Step Trial::LiveStep(const Pod& pod, int64_t sign) {
  Step step{.sign = sign, .pod = &pod, .is_live = true, .at = WhereaboutsOf(pod), .app = pod.app()};
  if (pod.IsCharged()) {
    step.scope = pod.node_class().pool;
    step.change.used = pod.Charged();
  }
  if (pod.IsWaiting() && pod.hold().Preempts() && pod.shape().fits_empty_node) {
    step.scope = pod.hold().pool;
    step.change.promised = pod.shape().least_charge;
    step.change.promised.cpu = pod.hold().cpu;
  }
  return step;
}

OtherAmounts Trial::MoreRoomFor(const Pod& pod, const Node& node) const {
  if (pod.devices() == nullptr) return {};
  OtherAmounts more = pod.shape().MoreRoomOn(node, Free(node));
  AddOthers(more, pod.shape().request().others, 1);
  AddOthers(more, pod.request().others, -1);
  return more;
}

void Trial::Take(Step step) {
  Apply(step, step.sign);
  steps_.push_back(std::move(step));
}

void Trial::Apply(const Step& step, int64_t sign) {
  if (step.is_live && sign < 0) removed_.insert(step.pod);
  if (step.is_live && sign > 0) removed_.erase(step.pod);
  if (step.at.node != nullptr) ApplyToNode(step, sign);
  if (step.app == nullptr) return;
  const auto post = [&](const Accounts& accounts) {
    Change& change = accounts_[&accounts];
    change.used.Add(step.change.used, sign);
    change.promised.Add(step.change.promised, sign);
  };
  post(*step.app->accounts);
  for (const Queue* queue = step.app->queue; queue != nullptr; queue = queue->parent) {
    post(*queue->accounts);
    if (step.scope && !queue->pools.empty()) post(*queue->In(step.scope).accounts);
    if (idle_sums_.empty() || queue->parent == nullptr) continue;
    const bool keeps_in_pool = step.scope && !queue->In(step.scope).kept.IsZero();
    if (keeps_in_pool || !queue->kept.IsZero()) idle_sums_.clear();
  }
}

void Trial::ApplyToNode(const Step& step, int64_t sign) {
  const Node& node = *step.at.node;
  NodeChange& change = nodes_.try_emplace(&node, node.room()).first->second;
  change.free.Add(step.pod->request(), -sign);
  if (!step.more_room.empty()) AddOthers(change.free.others, step.more_room, -sign);
  if (!step.is_live && sign > 0) change.added.push_back(step.pod);
  if (!step.is_live && sign < 0) std::erase(change.added, step.pod);
  changed_nodes_.push_back(&node);

  for (const auto [counter, domain] : counts_.CellsOf(*step.pod, step.at)) {
    const int64_t before = Count(*counter, domain);
    const auto [changed, is_new] = counters_.try_emplace(counter);
    if (is_new) changed->second.histogram = counter->histogram();
    changed->second.counts[domain] = before + sign;
    changed->second.histogram.Move(before, before + sign);
  }
}

const Trial::Change& Trial::ChangeTo(const Accounts& accounts) const {
  static const Change kNone;
  const auto changed = accounts_.find(&accounts);
  return changed == accounts_.end() ? kNone : changed->second;
}

}  // namespace fairlead
