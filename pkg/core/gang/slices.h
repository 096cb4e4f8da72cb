#pragma once

// Which slice each pod is in. That goes by its rank, so a pod that is missing shifts no other, and
// the layout of a gang agrees with the domains of the pods that join it later.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pkg/core/model/pod.h"

namespace fairlead {

// Those with a topology request, by TopologyRequest::pod_set.
[[nodiscard]] std::map<std::string_view, std::vector<Pod*>> ByPodSet(std::span<Pod* const> pods);

class SliceNumbers {
 public:
  explicit SliceNumbers(std::span<Pod* const> pods);  // All of one pod set.

  // Both are for one of those that is in a slice. It has no number if it has no rank.
  [[nodiscard]] std::optional<int64_t> Of(const Pod& pod) const;
  // When it is whole. For a JobSet's Job, that shows in the ranks of the others.
  [[nodiscard]] int64_t SizeOf(const Pod& pod) const;

 private:
  struct Extent {
    int64_t first = 0;
    int64_t jobs = 0;
    int64_t pods_per_job = 0;
    bool has_master = false;  // Such roles are numbered first.
  };
  std::map<std::string_view, Extent> roles_;
};

// Pods that are planned together, by their slices.
struct Slices {
  std::vector<std::vector<Pod*>> members;
  int64_t size = 1;        // Of the largest, when it is whole.
  bool lack_pods = false;  // Further pods are likely to join some.

  // Whether all but the last have `size` members.
  [[nodiscard]] bool AreEven() const;
};
// For pods of one pod set that are in slices, in the order of RanksBefore. If one has no rank, they
// are cut into equal runs.
[[nodiscard]] Slices CutIntoSlices(std::span<Pod* const> pods);

}  // namespace fairlead
