#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "pkg/core/decisions.h"
#include "pkg/core/explain/diagnosis.h"
#include "pkg/core/placement/allocator.h"
#include "pkg/core/plan/move.h"

namespace fairlead {

// The filter verb. Only a granted pod passes, and its plan is soft: it moves to an offered node
// that does as well. If there is none the planned node is nominated, so that the size of
// kube-scheduler's sample does not decide where a pod goes.
class FilterVerb {
 public:
  FilterVerb(const NodeTable& nodes, PodCounts& counts, const Fit& fit, const Diagnoser& diagnoser,
             Ledger& ledger, Handoff& handoff, Allocator& allocator)
      : nodes_(nodes),
        counts_(counts),
        fit_(fit),
        diagnoser_(diagnoser),
        ledger_(ledger),
        handoff_(handoff),
        allocator_(allocator) {}

  // For one of our unbound pods. `nominated_node` is as kube-scheduler sees it.
  [[nodiscard]] FilterAnswer Filter(Pod& pod, const std::string& nominated_node,
                                    std::span<const std::string_view> offered, TimePoint now);

 private:
  enum class Quality : uint8_t { kAsPlanned, kAny };  // Of the packing on an offered node.

  // Both give none if no offered node will do. The planned node is then the one to nominate.
  [[nodiscard]] std::vector<size_t> PassOne(Pod& pod, bool may_nominate,
                                            std::span<const std::string_view> offered);
  [[nodiscard]] std::vector<size_t> PassSeveral(Pod& pod, const std::string& nominated_node,
                                                std::span<const std::string_view> offered);

  // Plans the pod on an offered node, if need be in trade with other grants. Null if it cannot.
  [[nodiscard]] Node* Move(Pod& pod, Quality quality, std::span<const std::string_view> offered);
  // Brings a node's worth of packed grants into the sample, so that the pod can trade with them.
  [[nodiscard]] bool Relocate(Pod& pod, std::span<Node* const> offered);
  void Regrant(Pod& pod, Node& node);
  void CarryOut(const Plan& plan);

  const NodeTable& nodes_;
  PodCounts& counts_;
  const Fit& fit_;
  const Diagnoser& diagnoser_;
  Ledger& ledger_;
  Handoff& handoff_;
  Allocator& allocator_;
};

}  // namespace fairlead
