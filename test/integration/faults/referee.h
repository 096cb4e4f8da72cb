#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "test/integration/faults/allocator.h"
#include "test/integration/faults/api_server.h"
#include "test/integration/faults/device_accounts.h"
#include "test/integration/faults/eras.h"
#include "test/integration/faults/filters.h"
#include "test/integration/faults/guarantees.h"
#include "test/integration/faults/journal.h"
#include "test/integration/faults/pool_accounts.h"
#include "test/integration/faults/replica.h"
#include "test/integration/faults/usage_accounts.h"

namespace fairlead::faults {

struct Maximum {
  int64_t microvcores = INT64_MAX;
  int64_t gpus = INT64_MAX;
  int64_t applications = INT64_MAX;
};
using Maxima = std::map<std::string, Maximum>;  // Of each declared queue, by path.

// Judges Fairlead by what the API server holds. Violations go to the journal.
class Referee {
 public:
  Referee(const ApiServer& api, Journal& journal, const UsageAccounts& usage, bool one_quota)
      : api_(api),
        journal_(journal),
        usage_(usage),
        devices_(api, one_quota),
        pools_(api, journal) {}

  // From now on. The earlier ones stay acceptable for the binds that may be under way.
  void Configure(Maxima maxima, Guarantees guarantees, PoolPlan pools);

  // Fairlead starts now, so it has no excuse for overlooking what the cluster holds already.
  void NoteStart();
  void NoteNode(const std::string& name);  // Which was just put or deleted.
  void NoteSlicesChange(const std::string& node) { devices_.NoteSlicesChange(node); }
  void NoteOffer(const Pod& pod, const std::string& node);  // By kube-scheduler, to filter.
  // By filter, whether or not kube-scheduler hears of it.
  void NotePass(const Pod& pod) { passed_.insert(pod.uid); }
  [[nodiscard]] bool HasPassedInVain(const Pod& pod) const {
    return pod.IsWaiting() && passed_.contains(pod.uid);
  }

  void CheckAccounts(Process& process) const;  // Holds at every step.
  void CheckBind(const Pod& pod);              // Which has just been bound.
  void CheckNoGrants(Process& process) const;  // When no waiting pod could run.

  // These describe what is amiss, and must come to nothing once the faults have stopped.
  [[nodiscard]] std::optional<std::string> FindStarved() const;
  [[nodiscard]] std::optional<std::string> FindUnmetGuarantee() const;
  [[nodiscard]] std::optional<std::string> FindDifference(Process& process) const;

  [[nodiscard]] const PoolAccounts& pools() const { return pools_; }

 private:
  struct Usage {
    int64_t microvcores = 0;
    int64_t pods = 0;
  };
  struct Headroom {
    int64_t microvcores = INT64_MAX;
    int64_t gpus = INT64_MAX;
    int64_t taken = 0;  // The microvcores of the pods that a search has placed.
  };

  using Pods = std::vector<const Pod*>;

  // The state of the search for nodes for some pods.
  struct Search {
    Pods pods;
    std::vector<const Node*> nodes;  // Of each; null until it has one.
    Layout placed;
    Layout nominated;
    std::string barred_node;
    std::set<std::vector<const Node*>> tried;
  };

  void CheckCharge(const Pod& pod) const;
  void CheckMaxima(const Pod& pod) const;
  void CheckNeighbours(const Pod& pod) const;
  void CheckNominated(const Pod& pod) const;

  [[nodiscard]] std::optional<std::string> FindUnfinishedUpdate() const;
  [[nodiscard]] Usage BoundIn(const std::string& queue) const;
  [[nodiscard]] int64_t RivalsOf(const Pod& pod, const std::string& queue) const;
  [[nodiscard]] Headroom HeadroomFor(const Pod& pod) const;
  [[nodiscard]] Layout NominatedByOthers() const;
  [[nodiscard]] Pods StartingWith(const Pod& pod) const;
  [[nodiscard]] bool IsRefused(const Pod& pod, const Node& node, const Search& search) const;
  [[nodiscard]] bool FindLayout(Search& search, Headroom headroom,
                                const Allocator& allocator) const;
  [[nodiscard]] bool FindLayoutAnew(Search& search, Headroom headroom, Allocator allocator) const;
  [[nodiscard]] std::optional<std::string> FindDeviceDifference(Process& process,
                                                                const ClusterView& view) const;

  const ApiServer& api_;
  Journal& journal_;
  const UsageAccounts& usage_;
  DeviceAccounts devices_;
  PoolAccounts pools_;
  Eras<Maxima> maxima_;
  Guarantees guarantees_;
  std::set<std::pair<std::string, std::string>> offers_;  // UIDs and nodes.
  std::set<std::string> passed_;                          // UIDs.
  // The pods whose nodes Fairlead must know: it bound them, or they were there before it. By UID.
  std::set<std::string> known_;
  std::map<std::string, int64_t> largest_;  // The most millicores that each node has had.

  std::set<std::string> steady_nodes_;  // Those that have been there since the start.
};

}  // namespace fairlead::faults
