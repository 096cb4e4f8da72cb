#include "pkg/core/verbs/filter.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "pkg/core/verbs/diagnosis.h"

namespace fairlead {
namespace {

constexpr int kTopScore = 10;

// Whether a granted container may move there: no worse for its locality, and at nobody's cost.
bool MayMove(const Container& container, const Node& node, const GangLayout& gang) {
  const Candidacy& candidacy = *container.candidacy;
  const Shape& shape = candidacy.request->shape();
  if (!container.request.FitsIn(node.room) || !shape.pool->Contains(node) ||
      LocalityOf(candidacy.preference, node) > LocalityOf(candidacy.preference, *container.node) ||
      !gang.Allows(container, node)) {
    return false;
  }
  return shape.SpeedOn(node) == container.speed ||
         !Quota::OverMaxInstead(*container.app->queue, container.Charged(), shape.ChargeOn(node));
}

}  // namespace

FilterAnswer NodeFilter::Filter(Container& container, const std::string& nominated_node,
                                std::span<const std::string_view> offered, TimePoint now) {
  peers_.handoff.Asked(container, now);
  std::erase_if(container.candidacy->dealings.excluded_nodes, [&](const std::string& name) {
    return std::ranges::contains(offered, std::string_view(name));
  });
  allocator_.Run(now);
  if (peers_.handoff.Reconsider(now)) allocator_.Run(now);

  if (container.state != ContainerState::kGranted) {
    return {.refusal = Diagnose(container, peers_.app_limits, peers_.quota)};
  }
  if (std::vector<size_t> passed = Pass(container, offered); !passed.empty()) {
    peers_.handoff.Passed(container, now);
    return {.passed = std::move(passed)};
  }
  peers_.handoff.NotOffered(container, nominated_node, now);
  return {.refusal = Refusal{Cause::kNodeNotOffered,
                             "none of these nodes suits it; it will be tried on another"}};
}

std::vector<size_t> NodeFilter::Pass(Container& container,
                                     std::span<const std::string_view> offered) {
  // With one node kube-scheduler skips scoring, which is faster, so more are passed only where its
  // scores matter. A gang's plan holds only if each member keeps to it.
  const bool wants_choice =
      container.candidacy->pod.wishes.has_soft_preferences && !container.gang_member;
  const auto planned = static_cast<size_t>(
      std::ranges::find(offered, std::string_view(container.node->name())) - offered.begin());
  const bool planned_is_offered = planned < offered.size();
  if (planned_is_offered && !wants_choice) return {planned};

  const GangLayout gang = GangLayout::Around(container);
  std::vector<size_t> passed;
  size_t best = 0;
  Node* best_node = nullptr;
  const auto order = [&](const Node& node) {
    return std::pair(LocalityOf(container.candidacy->preference, node),
                     PolicyOrder(settings_.node_policy, node));
  };
  for (size_t i = 0; i < offered.size(); ++i) {
    Node* node = peers_.nodes.Find(offered[i]);
    if (node == nullptr || (i != planned && !MayMove(container, *node, gang))) continue;
    passed.push_back(i);
    if (best_node == nullptr || order(*node) < order(*best_node)) {
      best = i;
      best_node = node;
    }
  }
  if (best_node == nullptr) return {};
  if (!planned_is_offered) {
    peers_.ledger.Hold(container, *best_node, ContainerState::kGranted);
    container.candidacy->dealings.nominations = 0;
  }
  return wants_choice ? passed : std::vector{best};
}

std::vector<int> NodeFilter::Prioritize(const Container& container,
                                        std::span<const std::string_view> offered) const {
  // The policy's scores span the range only between an empty node and a full one, so that a slight
  // difference in load does not outvote the preferences that kube-scheduler scores.
  std::vector<int> scores;
  scores.reserve(offered.size());
  for (const std::string_view name : offered) {
    const Node* node = peers_.nodes.Find(name);
    if (node == nullptr || !node->known) {
      scores.push_back(0);
      continue;
    }
    const Resources& all = node->info.allocatable;
    const Resources room = node == container.node ? node->room + container.request : node->room;
    const auto left = [](int64_t part, int64_t whole) {
      return whole > 0
                 ? std::clamp(static_cast<double>(part) / static_cast<double>(whole), 0.0, 1.0)
                 : 1.0;
    };
    const double free = std::min(left(room.cpu, all.cpu), left(room.memory, all.memory));
    const double liking = settings_.node_policy == NodePolicy::kSpread ? free : 1 - free;
    scores.push_back(static_cast<int>(std::lround(liking * kTopScore)));
  }
  return scores;
}

}  // namespace fairlead
