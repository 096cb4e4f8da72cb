#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/base/shared_map.h"
#include "pkg/core/model/pod.h"

namespace fairlead {

// The queues that masters name, for their workers that name none. It is read from the masters'
// own labels, so a restart and a standby find the same. A bound worker takes no room here.
class MasterQueues {
 public:
  // As the newest master of the pod's namespace and application wrote it. Empty unless the pod is
  // a worker that names none.
  [[nodiscard]] std::string_view QueueFor(const PodInfo& pod) const;

  // For each piece of news of any pod. It returns the workers that now have another queue to
  // follow.
  [[nodiscard]] std::vector<Pod*> Describe(const Pod& pod, const PodInfo& info);
  // Its workers stay where they wait, as a master that is evicted usually comes back.
  void Forget(const Pod& pod);

  // For a pod with a pending state. While it has that, Describe may return it.
  void Follow(Pod& pod);

 private:
  using Key = std::pair<std::string, std::string>;  // A namespace and an application.
  struct ByAge {
    bool operator()(const Pod* a, const Pod* b) const { return IsOlder(a, b); }
  };
  using Queues = std::map<Key, std::map<const Pod*, std::string, ByAge>>;

  [[nodiscard]] std::string_view QueueOf(const Key& key) const;

  Queues queues_;
  std::unordered_map<const Pod*, Queues::iterator> masters_;
  SharedMap<Key, IntrusiveList<Pod>> workers_;
};

}  // namespace fairlead
