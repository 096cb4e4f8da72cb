#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pkg/core/views.h"
#include "test/integration/faults/api_server.h"
#include "test/integration/faults/eras.h"

namespace fairlead::faults {

// What one configuration says of node pools.
struct PoolPlan {
  using ByPool = std::map<std::string, int64_t>;  // In microvcores.

  std::map<std::string, std::string> pools;  // The declared ones, by their nodes' hardware.
  std::string exclusive;                     // One of those, or empty.
  std::map<std::string, std::vector<std::string>> orders;  // These three are by queue.
  std::map<std::string, ByPool> maxima;
  std::map<std::string, ByPool> guarantees;

  [[nodiscard]] std::vector<std::string> Names() const;  // With the default one, if there are any.
  [[nodiscard]] bool Has(const std::string& pool) const;
  [[nodiscard]] std::string PoolOf(const std::string& hardware) const;  // Empty with no pools.
  [[nodiscard]] std::vector<std::string> OrderFor(const Pod& pod) const;
  [[nodiscard]] bool Admits(const Pod& pod, const std::string& pool) const;
};

// What queues hold and may hold in each pool, worked out from the API server's pods and nodes.
class PoolAccounts {
 public:
  PoolAccounts(const ApiServer& api, Journal& journal) : api_(api), journal_(journal) {}

  void SetPlan(PoolPlan plan) { plans_.Begin(std::move(plan)); }
  void NoteNode(const Node& node);

  void CheckCharge(const Pod& pod) const;  // These two are for a pod that has just been bound.
  void CheckLimits(const Pod& pod) const;

  [[nodiscard]] const PoolPlan& plan() const { return plans_.latest(); }
  [[nodiscard]] std::string PoolOf(const Node& node) const { return plan().PoolOf(node.hardware); }
  [[nodiscard]] std::string PoolOf(const Pod& bound) const;
  [[nodiscard]] int64_t ChargedTo(const std::string& queue, const std::string& pool) const;
  [[nodiscard]] bool Allows(const Pod& pod, const Node& node, int64_t microvcores) const;
  // The first pool of the pod's poolOrder that can take it in an empty cluster, or else empty.
  [[nodiscard]] std::string FirstChoice(const Pod& pod) const;
  [[nodiscard]] std::optional<std::string> FindDifference(const ClusterView& view) const;

 private:
  [[nodiscard]] std::optional<int64_t> LoosestMaximum(const std::string& queue,
                                                      const std::string& pool) const;
  [[nodiscard]] int64_t Adrift(const std::string& queue) const;

  const ApiServer& api_;
  Journal& journal_;
  Eras<PoolPlan> plans_;
  std::map<std::string, std::set<std::string>> hardware_;  // All that each node has had.
};

}  // namespace fairlead::faults
