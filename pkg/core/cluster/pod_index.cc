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
  return pods_.Find(StringHash{}(uid), [&](const Pod& pod) { return pod.ref.uid == uid; });
}

Pod* PodIndex::FindByName(std::string_view ns, std::string_view name) const {
  Pod* newest = nullptr;
  by_name_.Find(HashOfName(ns, name), [&](Pod& pod) {
    // Creation times are whole seconds.
    const bool is_newer = newest == nullptr || std::pair(pod.created, pod.version) >
                                                   std::pair(newest->created, newest->version);
    if (is_newer && pod.ref.ns == ns && pod.ref.name == name) newest = &pod;
    return false;
  });
  return newest;
}

std::vector<Pod*> PodIndex::Select(const std::function<bool(const Pod&)>& accept) const {
  std::vector<Pod*> selected;
  ForEach([&](Pod& pod) {
    if (accept(pod)) selected.push_back(&pod);
  });
  std::ranges::sort(selected, IsOlder);
  return selected;
}

Pod& PodIndex::Add(const PodRef& ref, Pod::State state) {
  auto owned = std::make_unique<Pod>(ref, namespaces_, state);
  Pod& pod = *owned;
  by_name_.Insert(HashOfName(ref.ns, ref.name), &pod);
  pods_.Insert(StringHash{}(ref.uid), std::move(owned));
  return pod;
}

void PodIndex::Erase(const Pod& pod) {
  by_name_.Erase(HashOfName(pod.ref.ns, pod.ref.name), pod);
  pods_.Erase(StringHash{}(pod.ref.uid), pod);
}

void PodIndex::Tombstone(std::string_view uid) {
  if (HasTombstone(uid)) return;
  tombstones_.insert(tombstone_order_.emplace_back(uid));
  if (tombstone_order_.size() <= kTombstonesKept) return;
  tombstones_.erase(tombstone_order_.front());
  tombstone_order_.pop_front();
}

}  // namespace fairlead
