#include "pkg/core/cluster/unassigned_pods.h"

#include <ranges>

namespace fairlead {

std::optional<UnassignedPods::Name> UnassignedPods::Add(Pod& pod) {
  const PodInfo& info = pod.pending->info;
  Role role = info.master ? Role::kMaster : Role::kWorker;
  if (info.terminating) role = Role::kTerminating;
  const auto group = groups_.try_emplace({pod.ref.ns, info.application}).first;
  const auto entry = group->second.pods.try_emplace({role, pod.created, pod.ref.uid}, &pod).first;
  places_[&pod] = {group, entry};
  if (role != Role::kTerminating) ++group->second.waiting;
  return role == Role::kMaster ? std::optional(group->first) : std::nullopt;
}

std::optional<UnassignedPods::Name> UnassignedPods::Remove(const Pod& pod) {
  const auto place = places_.extract(&pod);
  if (place.empty()) return std::nullopt;
  const auto [group, entry] = place.mapped();
  const Role role = std::get<Role>(entry->first);
  std::optional<Name> changed = role == Role::kMaster ? std::optional(group->first) : std::nullopt;
  if (role != Role::kTerminating) --group->second.waiting;
  group->second.pods.erase(entry);
  if (group->second.pods.empty()) groups_.erase(group);
  return changed;
}

std::vector<Pod*> UnassignedPods::All(const Name& name) const {
  const auto group = groups_.find(name);
  if (group == groups_.end()) return {};
  return std::ranges::to<std::vector>(group->second.pods | std::views::values);
}

int64_t UnassignedPods::CountOf(const Name& name) const {
  const auto group = groups_.find(name);
  return group == groups_.end() ? 0 : group->second.waiting;
}

const Pod* UnassignedPods::FirstOf(const Name& name) const {
  return FirstUpTo(Role::kWorker, name);
}

const Pod* UnassignedPods::MasterOf(const Name& name) const {
  return FirstUpTo(Role::kMaster, name);
}

const Pod* UnassignedPods::FirstUpTo(Role last, const Name& name) const {
  const auto group = groups_.find(name);
  if (group == groups_.end()) return nullptr;
  const auto& [order, pod] = *group->second.pods.begin();
  return std::get<Role>(order) <= last ? pod : nullptr;
}

}  // namespace fairlead
