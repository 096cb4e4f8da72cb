#include "pkg/core/inspect/accelerator_view.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string_view>

namespace fairlead {
namespace {

bool HasWaitingPods(const Lane& lane) {
  if (!lane.eligible.empty()) return true;
  bool any = false;
  lane.pod_sets.ForEach([&](const PodSet& pod_set) {
    any = any || !pod_set.ready.empty() || !pod_set.parked.empty();
  });
  return any;
}

// By each resource that some waiting pod asks for: the shapes of those that some node may take.
std::map<std::string_view, std::set<const Shape*>> WaitingShapes(std::span<Lane* const> lanes) {
  std::map<std::string_view, std::set<const Shape*>> waiting;
  for (const Lane* lane : lanes) {
    const OtherAmounts& asked = lane->shape->request().others;
    if (asked.empty() || !HasWaitingPods(*lane)) continue;
    for (const std::string& resource : asked | std::views::keys) {
      std::set<const Shape*>& shapes = waiting[resource];
      if (!lane->shape->full) shapes.insert(lane->shape);
    }
  }
  return waiting;
}

}  // namespace

std::vector<AcceleratorView> ViewAccelerators(std::span<Lane* const> lanes, const Fit& fit) {
  const std::map<std::string_view, std::set<const Shape*>> waiting = WaitingShapes(lanes);
  const Trial live = fit.NewTrial(Trial::Usage::kNone);
  std::map<std::string_view, AcceleratorView> views;
  for (const Node* node : fit.nodes().by_name() | std::views::values) {
    if (!node->counted()) continue;
    const auto fits = [&](const Shape* shape) {
      return shape->request().FitsIn(node->room()) && fit.Check({*shape}, *node, live);
    };
    for (const std::string& resource : node->accelerators) {
      AcceleratorView& view = views[resource];
      view.resource = resource;
      const int64_t free = node->room().Get(resource) + node->held().Get(resource);
      if (free <= 0) continue;
      view.free += free;
      const auto shapes = waiting.find(resource);
      if (shapes != waiting.end() && std::ranges::none_of(shapes->second, fits))
        view.stranded += free;
    }
  }
  return std::ranges::to<std::vector>(views | std::views::values);
}

}  // namespace fairlead
