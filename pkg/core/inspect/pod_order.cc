#include "pkg/core/inspect/pod_order.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

namespace fairlead {
namespace {

struct RankedPod {
  int64_t rank = 0;
  std::pair<std::string_view, std::string_view> name;  // With its namespace.
  const Pod* pod = nullptr;
};

int64_t RankInList(const Pod& pod, const PodOrder& order) {
  switch (order.by) {
    case PodOrder::By::kState:
      return pod.state() == Pod::State::kRunning ? 1 : 0;
    case PodOrder::By::kAge:
      return pod.created.time_since_epoch().count();
    case PodOrder::By::kPriority:
      return -int64_t{PriorityOf(pod)};
    case PodOrder::By::kRequest: {
      const bool in_no_queue = pod.state() == Pod::State::kUnassigned;
      return -(in_no_queue ? pod.pending->info.request : pod.request()).Get(order.resource);
    }
    case PodOrder::By::kName:
      break;
  }
  return 0;
}

}  // namespace

Page<const Pod*, PodKey> FirstInOrder(std::span<Pod* const> pods, const PodQuery& query) {
  const PodOrder& order = query.order;
  const bool names_descend = order.reverse && order.by == PodOrder::By::kName;
  const auto is_before = [&](const RankedPod& a, const RankedPod& b) {
    if (a.rank != b.rank) return order.reverse ? a.rank > b.rank : a.rank < b.rank;
    return names_descend ? a.name > b.name : a.name < b.name;
  };
  const std::optional<PodKey>& after = query.after;
  std::vector<RankedPod> rest;
  for (const Pod* pod : pods) {
    const RankedPod ranked{RankInList(*pod, order), {pod->ref.ns, pod->ref.name}, pod};
    if (!after || is_before({after->rank, {after->ns, after->name}}, ranked))
      rest.push_back(ranked);
  }
  const std::span first(rest.data(), std::min(rest.size(), std::max<size_t>(query.limit, 1)));
  std::ranges::partial_sort(rest, rest.begin() + std::ssize(first), is_before);
  Page<const Pod*, PodKey> page;
  for (const RankedPod& ranked : first) page.items.push_back(ranked.pod);
  if (first.size() < rest.size()) {
    const RankedPod& last = first.back();
    page.next = PodKey{last.rank, last.pod->ref.ns, std::string(last.pod->ref.name)};
  }
  return page;
}

}  // namespace fairlead
