#include "pkg/core/cluster/pod_index.h"

#include <algorithm>
#include <utility>

namespace fairlead {
namespace {

constexpr size_t kTombstonesKept = 8'192;

size_t HashOfName(std::string_view ns, std::string_view name) {
  return (StringHash{}(ns) * 31) + StringHash{}(name);
}

}  // namespace

Pod* PodIndex::Find(std::string_view uid) const {
  const auto entry = pods_.find(uid);
  return entry == pods_.end() ? nullptr : entry->get();
}

Pod* PodIndex::FindByName(std::string_view ns, std::string_view name) const {
  Pod* newest = nullptr;
  for (auto [entry, end] = by_name_.equal_range(HashOfName(ns, name)); entry != end; ++entry) {
    Pod* pod = entry->second;
    if (pod->ref.ns != ns || pod->ref.name != name) continue;
    // Creation times are whole seconds.
    if (newest == nullptr ||
        std::pair(pod->created, pod->version) > std::pair(newest->created, newest->version)) {
      newest = pod;
    }
  }
  return newest;
}

std::vector<Pod*> PodIndex::Select(const std::function<bool(const Pod&)>& accept) const {
  std::vector<Pod*> selected;
  for (const std::unique_ptr<Pod>& pod : pods_) {
    if (accept(*pod)) selected.push_back(pod.get());
  }
  std::ranges::sort(selected, IsOlder);
  return selected;
}

Pod& PodIndex::Add(const PodRef& ref, Pod::State state) {
  auto pod = std::make_unique<Pod>(ref, state);
  by_name_.emplace(HashOfName(ref.ns, ref.name), pod.get());
  return **pods_.insert(std::move(pod)).first;
}

void PodIndex::Erase(const Pod& pod) {
  auto named = by_name_.equal_range(HashOfName(pod.ref.ns, pod.ref.name)).first;
  while (named->second != &pod) ++named;
  by_name_.erase(named);
  pods_.erase(pods_.find(pod.ref.uid));
}

void PodIndex::Tombstone(std::string_view uid) {
  if (HasTombstone(uid)) return;
  tombstones_.insert(tombstone_order_.emplace_back(uid));
  if (tombstone_order_.size() <= kTombstonesKept) return;
  tombstones_.erase(tombstone_order_.front());
  tombstone_order_.pop_front();
}

}  // namespace fairlead
