#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "pkg/core/fit/fit.h"
#include "pkg/core/plan/plan.h"

namespace fairlead {

// Other nodes for a granted pod, for when kube-scheduler does not offer the planned one. Each is as
// local as that, in as good a pool, and leaves the other grants as sound as they were.
class MovePlanner {
 public:
  MovePlanner(Pod& granted, const Fit& fit);

  [[nodiscard]] bool MayMoveTo(const Node& node) const;

  // In both plans the pod comes first, and the others move to its planned node.
  // On a contended cluster every offered node is planned full, so grants there must make way.
  // A swap with pods of the same shape leaves the nodes as they were planned.
  enum class With : uint8_t { kSameShape, kAny };
  [[nodiscard]] std::optional<Plan> PlanSwap(std::span<Node* const> offered, With with);
  // Pods that spread are granted in an order that keeps the skew. If kube-scheduler takes them in
  // another, the pod needs the domain that is planned for one of its siblings.
  [[nodiscard]] std::optional<Plan> PlanExchange(std::span<Node* const> offered);

  // Whether the policy packs as well with the pod there as on its planned node.
  [[nodiscard]] bool PacksAsWellOn(const Node& node) const;
  // Pods that are packed are planned on few nodes, and a sample seldom has one. If nothing of ours
  // has started on `planned`, this moves all its grants to an offered node that is just like it.
  [[nodiscard]] std::optional<Plan> PlanRelocation(const Node& planned,
                                                   std::span<Node* const> offered);

 private:
  [[nodiscard]] std::optional<Plan> PlanSwapOn(Node& node, With with);
  // `from` is the node whose part in the gang's affinity or spread the pod takes over.
  [[nodiscard]] bool Fits(const Pod& pod, const Node& from, const Node& to) const;

  Pod& pod_;
  const Fit& fit_;
  Trial trial_;  // Without the pod.
};

}  // namespace fairlead
