#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pkg/core/plan/clearing.h"
#include "pkg/core/plan/layout.h"

namespace fairlead {

// Finds nodes and victims for one preemptor after another. Each plan stays in the trial, so the
// next counts on its victims and leaves its room alone.
class VictimSearch {
 public:
  using EarlierNodes = std::unordered_map<const Pod*, Node*>;

  // Takes the pods that are leaving, and all reservations, out of `trial`.
  VictimSearch(const Donors& donors, const Fit& fit, const NodeTable& nodes,
               const IntrusiveList<Pod>& holders, std::vector<Pod*> warned, Trial& trial,
               TimePoint now);

  // For pods that start together, by the first of the claims that gives a plan. Each one's earlier
  // node is tried first, so that a plan stays the same from one round to the next.
  [[nodiscard]] std::optional<Plan> Find(std::span<Pod* const> pods, std::span<const Claim> claims,
                                         const EarlierNodes& earlier);

 private:
  // How often the search may go back on a choice of victim: for one preemptor, and in one round.
  static constexpr int64_t kStepsPerPreemptor = 2'000;
  static constexpr int64_t kStepsPerRound = 20'000;
  static constexpr int64_t kLayoutSearchesPerRound = 4;  // That run out of steps.

  // One pod of those, and the least charge of all that have no node yet, itself aside.
  struct Seeker {
    Pod& pod;
    Claim claim;
    Charge rest;
  };
  struct VictimSet {
    Assignment assignment;
    int64_t cost = 0;
  };

  // What one gang's search has learnt of the nodes for one shape. As victims are taken, a node can
  // only get dearer, unless it is one of theirs; so each member goes on where the last left off.
  struct Survey {
    std::vector<Node*> nodes;                          // The likeliest first.
    std::set<std::pair<int64_t, size_t>> least_costs;  // With a position in those.
    size_t with_room = 0;      // So many of the first are there as they had room.
    size_t emptying_seen = 0;  // None before this has room left.
    bool is_made = false;
  };
  // Whether a pod may be taken, by its gang or else its queue, and one for which that was found.
  using Verdicts = std::unordered_map<const void*, std::pair<const Pod*, bool>>;

  [[nodiscard]] std::optional<Plan> FindBy(const Claim& claim, std::span<Pod* const> pods,
                                           const EarlierNodes& earlier);
  [[nodiscard]] std::optional<Assignment> BestNode(const Seeker& seeker, const NodeScope& scope,
                                                   Node* first_choice, Survey* survey);
  [[nodiscard]] std::optional<VictimSet> Cheapest(const Seeker& seeker, const NodeScope& scope,
                                                  Survey& survey, int64_t below);
  [[nodiscard]] NodeOffer OfferOf(const Node& node, const Claimant& claimant, Verdicts& verdicts);
  // Shows `consider` the nodes that may have victims, the likeliest first, until it returns true.
  void ScanForVictims(const Seeker& seeker, const NodeScope& scope,
                      const std::function<bool(Node&)>& consider);
  // None if the claim does not hold at that charge.
  [[nodiscard]] std::optional<Claimant> ClaimantFor(const Seeker& seeker,
                                                    const Charge& charge) const;
  // These two leave the trial as it was.
  [[nodiscard]] bool MayClearLimits(const Seeker& seeker, PoolSet pools);
  [[nodiscard]] std::optional<VictimSet> ClearOn(Node& node, const Seeker& seeker);
  void KeepOthersRoom(const Node& node, const Queue& leaf);
  void Try(const Assignment& assignment);  // Makes it in the trial.
  void SpareNeedless(Plan& plan, size_t start);
  [[nodiscard]] bool BreaksAnEarlierPlan() const;
  [[nodiscard]] bool MayHost(const Queue& leaf, const Node& node);

  const Donors& donors_;
  const Fit& fit_;
  const NodeTable& nodes_;
  std::vector<Pod*> warned_;
  Trial& trial_;
  Trial stuck_;
  Departures departures_{trial_, stuck_};
  RunningPods running_;
  Clearing::Context context_;
  int64_t steps_left_ = kStepsPerRound;
  int64_t layout_searches_left_ = kLayoutSearchesPerRound;
  Plan with_affinity_;  // With some that have been rolled back.
  std::vector<Node*> reserved_nodes_;
  std::vector<Node*> emptying_nodes_;  // Room that is coming free costs no eviction.
  std::unordered_map<const Queue*, std::unordered_set<const Node*>> hosts_;
};

}  // namespace fairlead
