#include "pkg/core/gang/slices.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "pkg/core/model/application.h"

namespace fairlead {

std::map<std::string_view, std::vector<Pod*>> ByPodSet(std::span<Pod* const> pods) {
  std::map<std::string_view, std::vector<Pod*>> pod_sets;
  for (Pod* pod : pods) {
    if (pod->topology() != nullptr) pod_sets[pod->topology()->pod_set].push_back(pod);
  }
  return pod_sets;
}

SliceNumbers::SliceNumbers(std::span<Pod* const> pods) {
  for (const Pod* pod : pods) {
    const TopologyRequest& request = *pod->topology();
    if (request.slice_size == 0 || !request.rank) continue;
    Extent& extent = roles_[request.rank->role];
    extent.has_master = extent.has_master || pod->master();
    extent.jobs = std::max<int64_t>(extent.jobs, request.rank->job + 1);
    extent.pods_per_job = std::max<int64_t>(extent.pods_per_job, request.rank->index + 1);
  }
  int64_t next = 0;
  for (const bool with_master : {true, false}) {
    for (Extent& extent : roles_ | std::views::values) {
      if (extent.has_master != with_master) continue;
      extent.first = std::exchange(next, next + (extent.jobs * extent.pods_per_job));
    }
  }
}

std::optional<int64_t> SliceNumbers::Of(const Pod& pod) const {
  const TopologyRequest& request = *pod.topology();
  if (!request.rank) return std::nullopt;
  const Extent& extent = roles_.at(request.rank->role);
  const int64_t first_of_job = extent.first + (request.rank->job * extent.pods_per_job);
  return request.slice_is_job ? first_of_job
                              : (first_of_job + request.rank->index) / request.slice_size;
}

int64_t SliceNumbers::SizeOf(const Pod& pod) const {
  const TopologyRequest& request = *pod.topology();
  return request.slice_is_job && request.rank ? roles_.at(request.rank->role).pods_per_job
                                              : request.slice_size;
}

bool Slices::AreEven() const {
  return std::ranges::all_of(
      members | std::views::reverse | std::views::drop(1),
      [&](const std::vector<Pod*>& slice) { return std::ssize(slice) == size; });
}

Slices CutIntoSlices(std::span<Pod* const> pods) {
  Slices slices;
  if (pods.empty()) return slices;
  const Pod& any = *pods.front();
  const std::vector<Pod*> all = ByPodSet(any.app()->pods.Items()).at(any.topology()->pod_set);
  const SliceNumbers numbers(all);
  for (const Pod* pod : pods) slices.size = std::max(slices.size, numbers.SizeOf(*pod));
  if (!std::ranges::all_of(pods, [&](const Pod* pod) { return numbers.Of(*pod).has_value(); })) {
    slices.members =
        std::ranges::to<std::vector<std::vector<Pod*>>>(pods | std::views::chunk(slices.size));
    return slices;
  }

  std::vector<Pod*> in_order(pods.begin(),
                             pods.end());  // A master may be in any slice of its role.
  std::ranges::stable_sort(in_order, {}, [&](const Pod* pod) { return numbers.Of(*pod); });
  const Pod& last = *in_order.back();
  const auto share_slice = [&](const Pod* a, const Pod* b) {
    return numbers.Of(*a) == numbers.Of(*b);
  };
  // The last slice of a job is short for good, so there only pods that exist count.
  const int64_t in_last = std::ranges::count_if(all, [&](const Pod* other) {
    return other->topology()->slice_size > 0 && other->IsWaiting() && share_slice(other, &last);
  });
  for (const std::span<Pod* const> slice : in_order | std::views::chunk_by(share_slice)) {
    slices.members.emplace_back(slice.begin(), slice.end());
    slices.size = std::max(slices.size, std::ssize(slice));
    const int64_t expected = slice.back() == &last ? in_last : numbers.SizeOf(*slice.front());
    slices.lack_pods = slices.lack_pods || std::ssize(slice) < expected;
  }
  return slices;
}

}  // namespace fairlead
