#include "pkg/core/watch/pod_index.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace fairlead {
namespace {

constexpr size_t kBuriedKept = 8'192;

size_t HashOfName(std::string_view ns, std::string_view name) {
  return (StringHash{}(ns) * 31) + StringHash{}(name);
}

}  // namespace

Container* PodIndex::Find(std::string_view uid) const {
  const auto entry = containers_.find(uid);
  return entry == containers_.end() ? nullptr : entry->get();
}

Container* PodIndex::FindByName(std::string_view ns, std::string_view name) const {
  Container* newest = nullptr;
  for (auto [entry, end] = by_name_.equal_range(HashOfName(ns, name)); entry != end; ++entry) {
    Container* pod = entry->second;
    if (pod->ref.ns != ns || pod->ref.name != name) continue;
    if (newest == nullptr || pod->created > newest->created) newest = pod;
  }
  return newest;
}

std::vector<Container*> PodIndex::Select(
    const std::function<bool(const Container&)>& accept) const {
  std::vector<Container*> selected;
  for (const std::unique_ptr<Container>& container : containers_) {
    if (accept(*container)) selected.push_back(container.get());
  }
  std::ranges::sort(selected, {},
                    [](const Container* pod) { return std::tie(pod->created, pod->ref.uid); });
  return selected;
}

Container& PodIndex::Add(const PodRef& ref) {
  auto container = std::make_unique<Container>();
  container->ref = ref;
  by_name_.emplace(HashOfName(ref.ns, ref.name), container.get());
  return **containers_.insert(std::move(container)).first;
}

void PodIndex::Erase(const Container& container) {
  auto named = by_name_.equal_range(HashOfName(container.ref.ns, container.ref.name)).first;
  while (named->second != &container) ++named;
  by_name_.erase(named);
  containers_.erase(containers_.find(container.ref.uid));
}

void PodIndex::Bury(std::string_view uid) {
  if (IsBuried(uid)) return;
  buried_.insert(buried_order_.emplace_back(uid));
  if (buried_order_.size() <= kBuriedKept) return;
  buried_.erase(buried_order_.front());
  buried_order_.pop_front();
}

}  // namespace fairlead
