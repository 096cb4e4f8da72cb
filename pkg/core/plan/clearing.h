#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "pkg/core/fit/fit.h"
#include "pkg/core/plan/donors.h"

namespace fairlead {

// The running pods of queues and gangs, in the order in which they give way. Each list is made
// once in a round of preemption.
class RunningPods {
 public:
  [[nodiscard]] const std::vector<Pod*>& Of(const Queue& queue);  // With its descendants'.
  [[nodiscard]] const std::vector<Pod*>& OfGang(const Application& app);

 private:
  std::unordered_map<const Queue*, std::vector<Pod*>> of_queue_;
  std::unordered_map<const Application*, std::vector<Pod*>> of_gang_;
};

// Finds the victims whose leaving lets one pod onto one node. It takes the first that may go for
// each obstacle in turn. A queue has only so much to give, so if that fails after one choice has
// ruled out another, it tries the other choices too.
class Clearing {
 public:
  struct Context {
    const Donors& donors;
    Trial& trial;
    const Departures& departures;
    RunningPods& running;
    std::function<bool()> breaks_an_earlier_plan;
    int64_t steps_left = 0;  // For going back on a choice.

    // For an exposed pod. A gang goes whole, once its pods beyond its size have gone.
    // The pod that pays for a resource claim frees nothing unless the claim's other pods go too.
    [[nodiscard]] std::optional<Victim> VictimWith(Pod& pod, const Claimant& claimant) const;
    [[nodiscard]] std::optional<Victim> WithItsGang(Pod& pod, const Claimant& claimant) const;
  };
  struct Result {
    std::vector<Victim> victims;  // None of them is needless.
    bool lifts_constraint = false;
  };
  using Check = std::function<std::optional<NoFit>()>;

  // With no node, only limits can be in the way.
  Clearing(Context& context, const Claimant& claimant, const Node* node, Check check)
      : context_(context), claimant_(claimant), node_(node), check_(std::move(check)) {}

  [[nodiscard]] std::optional<Result> Run();  // It leaves the trial as it was.

 private:
  [[nodiscard]] bool Overcome(const NoFit& obstacle);
  enum class Outcome : uint8_t { kCleared, kTryNext, kGiveUp };
  [[nodiscard]] Outcome Try(Pod& pod, const NoFit& obstacle);
  [[nodiscard]] bool Helps(const Pod& pod, const NoFit& obstacle) const;
  [[nodiscard]] bool WasTried(const Pod& pod) const;
  [[nodiscard]] bool MayAlsoTake(const Victim& victim);
  void SpareNeedless();
  void Remove(const Victim& victim);
  void Restore(const Victim& victim);

  Context& context_;
  const Claimant& claimant_;
  const Node* node_;
  Check check_;
  std::vector<Pod*> on_node_;  // That could go if they were the only ones, in their order.
  Result result_;
  std::vector<const Pod*> tried_;  // No set with one of these, and the victims so far, will do.
  bool choices_matter_ = false;
};

}  // namespace fairlead
