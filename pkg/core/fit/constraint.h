#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/core/cluster/cluster.h"
#include "pkg/core/fit/no_fit.h"
#include "pkg/core/fit/trial.h"
#include "pkg/core/inspection.h"

namespace fairlead {

// A rule on where a pod may go that depends on other pods. All pods of a shape share one.
class Constraint {
 public:
  explicit Constraint(std::string key) : key_(std::move(key)) {}
  virtual ~Constraint() = default;
  Constraint(const Constraint&) = delete;
  Constraint& operator=(const Constraint&) = delete;

  // Constraints with the same key give the same answers.
  [[nodiscard]] const std::string& key() const { return key_; }

  [[nodiscard]] virtual std::optional<NoFit> Check(const Node& node, const Trial& trial) const = 0;

  // The next two take a refusal that Check has given for the node. These pods' leaving would help
  // to lift it; the trial's own are left out.
  [[nodiscard]] virtual std::vector<Pod*> PodsInTheWay(const Node& /*node*/,
                                                       const NoFit& /*no_fit*/,
                                                       const Trial& /*trial*/) const {
    return {};
  }
  // `pod` is the words for one of those. Explanation::refusal is left to `reason`.
  [[nodiscard]] virtual Explanation Explain(const Node& node, const NoFit& no_fit,
                                            std::string_view pod) const = 0;
  [[nodiscard]] virtual std::string_view reason() const = 0;  // A literal.

  // Whether adding a pod somewhere can lift a refusal, so that the order of placing matters.
  [[nodiscard]] virtual bool MorePodsCanHelp() const { return false; }
  // Whether it needs some pod nearby that is unlike its own, and whether one with `labels` will do.
  [[nodiscard]] virtual bool NeedsOtherPods() const { return false; }
  [[nodiscard]] virtual bool Needs(const LabelList& /*labels*/) const { return false; }
  // The pods of which it must share a domain with one, by the finest such topology. Or null.
  [[nodiscard]] virtual const PodCounter* AffinityCounter() const { return nullptr; }

 private:
  std::string key_;
};

// All that decides where a pod may go, but for room and quota.
struct PodRules {
  Eligibility eligibility;
  std::vector<std::shared_ptr<const Constraint>> constraints;
  DeviceNeeds devices;
  std::optional<OtherAmounts> others;  // In place of those of its request, if it has devices.
  // The objects that these were worked out from, by ObjectStore::NameOf.
  std::vector<std::string> dependencies;
};

// An unbound pod. `labels` stands for `info.labels`.
struct PodToPlace {
  const PodInfo& info;
  const LabelList& labels;
  const Pod* known = nullptr;  // Null if it does not exist yet.
};

}  // namespace fairlead
