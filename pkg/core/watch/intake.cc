#include "pkg/core/watch/intake.h"

#include <algorithm>
#include <array>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include "pkg/core/queues/quota.h"

namespace fairlead {

bool Intake::IsOurs(const PodInfo& pod) const {
  return std::ranges::contains(settings_.scheduler_names, pod.scheduler_name);
}

std::expected<Intake::Choice, Refusal> Intake::Choose(const PodInfo& pod) const {
  if (!pod.spec.problem.empty()) {
    return std::unexpected(Refusal{Cause::kInvalid, pod.spec.problem});
  }
  // Watches are not in step, and with queues to choose from, the namespace may decide.
  const bool has_choice = !settings_.root.children.empty() || !settings_.placement.empty();
  if (has_choice && namespaces_.Find(pod.ref.ns) == nullptr) {
    return std::unexpected(Refusal{Cause::kNotActive, "its namespace has not been seen yet"});
  }
  Submitter submitter = SubmitterFor(pod);
  return PathFor(pod, submitter).transform([&](std::string path) {
    return Choice{std::move(path), std::move(submitter.user)};
  });
}

// A pod follows its application's move unless it has a queue that the application was never in.
const Overrides* Intake::MoveFor(const PodInfo& pod, const Submitter& submitter) const {
  const Overrides* overrides = overrides_.For(pod);
  if (overrides == nullptr || overrides->queue.empty()) return nullptr;
  const std::expected<std::string, Refusal> path = ChooseQueue(submitter, tree_, settings_);
  const std::string_view of_master = master_queues_.QueueFor(pod);
  const auto was_left = [&](const std::string& former) {
    return former == *path || Names(of_master.empty() ? submitter.queue : of_master, former);
  };
  return path && std::ranges::none_of(overrides->former_queues, was_left) ? nullptr : overrides;
}

std::expected<std::string, Refusal> Intake::PathFor(const PodInfo& pod, Submitter submitter) const {
  const Overrides* overrides = MoveFor(pod, submitter);
  if (overrides == nullptr) return ChooseQueue(submitter, tree_, settings_);
  submitter.queue = overrides->queue;
  return ChooseNamedQueue(submitter, overrides->moved_by_administrator, tree_, settings_)
      .transform_error([&](Refusal refusal) {
        refusal.text =
            std::format("its application was moved to {}: {}", overrides->queue, refusal.text);
        return refusal;
      });
}

Submitter Intake::WhoSubmitted(const Pod& pod) const {
  const NamespaceInfo& ns = NamespaceOrBlank(pod.ref.ns);
  if (pod.app() == nullptr) return SubmitterFor(pod.pending->info);
  return {pod.ref.ns, pod.app()->user->name, ns.groups, pod.app()->name};
}

Queue& Intake::Open(std::string_view path, TimePoint now) {
  Queue& queue = tree_.Create(path);
  if (queue.all_apps == 0 && !queue.idle.IsListed()) tree_.Vacated(queue, now);
  return queue;
}

std::optional<Refusal> Intake::WhyRefusedBy(const Queue& leaf, const PodInfo& pod) {
  if (leaf.rules.stopped && !leaf.apps.contains({pod.ref.ns, pod.application})) {
    return Refusal{Cause::kNoQueue,
                   std::format("queue {} is stopped and takes no new application", leaf.path)};
  }
  return OverLargestContainer(leaf, ChargeFor(pod.request, Speed{}));
}

std::expected<Ledger::Membership, Refusal> Intake::MembershipFor(const PodInfo& pod,
                                                                 TimePoint now) {
  std::expected<Choice, Refusal> choice = Choose(pod);
  if (!choice) return std::unexpected(std::move(choice.error()));
  Queue& queue = Open(choice->queue, now);
  if (std::optional<Refusal> refusal = WhyRefusedBy(queue, pod))
    return std::unexpected(std::move(*refusal));
  return Ledger::Membership{&queue, std::move(choice->user), pod.application, pod.created};
}

Ledger::Membership Intake::MembershipForBound(const PodInfo& pod) {
  const NamespaceInfo& ns = NamespaceOrBlank(pod.ref.ns);
  Submitter submitter = SubmitterFor(pod);
  Ledger::Membership membership{nullptr, submitter.user, pod.application, pod.created};
  for (const std::string& wish : std::array<std::string, 3>{submitter.queue, ns.queue, ""}) {
    submitter.queue = wish;
    if (const auto path = PathFor(pod, submitter)) {
      membership.queue = &tree_.Create(*path);
      return membership;
    }
    // The record of its move keeps it in a queue that is deleted, as a charge would.
    const Overrides* move = MoveFor(pod, submitter);
    const Queue* queue = move == nullptr ? nullptr : tree_.Find(move->queue);
    if (move != nullptr && (queue == nullptr || queue->draining || !queue->leaf)) {
      membership.queue = &tree_.KeepDraining(move->queue);
      return membership;
    }
  }
  membership.queue = &tree_.KeepDraining("root." + pod.ref.ns);
  return membership;
}

Ledger::Membership Intake::MembershipOnRecord(std::string_view ns, const ChargeRecord& record) {
  Queue* queue = tree_.Find(record.queue);
  if (queue == nullptr) {
    queue =
        WouldCreate(ns, record) ? &tree_.Create(record.queue) : &tree_.KeepDraining(record.queue);
  }
  return {queue, record.user, record.application, record.application_start};
}

bool Intake::IsUsable(std::string_view recorded_queue) {
  constexpr int64_t kDeeperThanAnyQueue = 64;
  return recorded_queue.starts_with("root.") && !recorded_queue.contains("..") &&
         !recorded_queue.ends_with('.') &&
         std::ranges::count(recorded_queue, '.') < kDeeperThanAnyQueue;
}

void Intake::ReviewDraining() {
  tree_.root().Walk([&](const Queue& queue) {
    if (!queue.draining || queue.apps.empty()) return;
    const Application& app = queue.apps.begin()->second;
    if (WouldCreate(app.ns,
                    {.queue = queue.path, .application = app.name, .user = app.user->name})) {
      tree_.Create(queue.path);
    }
  });
}

const NamespaceInfo& Intake::NamespaceOrBlank(std::string_view name) const {
  const NamespaceInfo* ns = namespaces_.Find(name);
  return ns != nullptr ? *ns : blank_;
}

// A worker that names no queue asks for its master's, under its own user's rights. If the rules
// would refuse it that, it asks for none.
Submitter Intake::SubmitterFor(const PodInfo& pod) const {
  Submitter submitter = SubmitterOf(pod, NamespaceOrBlank(pod.ref.ns), settings_.identity);
  const std::string_view of_master = master_queues_.QueueFor(pod);
  if (of_master.empty()) return submitter;
  std::string own = std::exchange(submitter.queue, of_master);
  if (!ChooseQueue(submitter, tree_, settings_)) submitter.queue = std::move(own);
  return submitter;
}

// A record does not say whether its queue was declared or created. One that the rules would create
// for the same submitter is taken as created; any other has been deleted.
bool Intake::WouldCreate(std::string_view ns, const ChargeRecord& record) const {
  Submitter submitter{std::string(ns), record.user, NamespaceOrBlank(ns).groups,
                      record.application};
  return std::ranges::any_of(std::array<std::string, 2>{"", record.queue},
                             [&](const std::string& wish) {
                               submitter.queue = wish;
                               const auto path = ChooseQueue(submitter, tree_, settings_);
                               return path && *path == record.queue;
                             });
}

}  // namespace fairlead
