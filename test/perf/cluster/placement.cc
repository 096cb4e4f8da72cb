#include "test/perf/cluster/placement.h"

#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <map>
#include <print>
#include <ranges>
#include <string>
#include <string_view>

#include "test/perf/cluster/turns.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;

constexpr int kPods = 40;

using PodsByNode = std::map<std::string, int>;

struct Case {
  std::string_view name;
  std::string_view node_policy;
  Pod pod;
  std::string_view measure;
  std::function<int64_t(const PodsByNode&)> figure;
};

int64_t NodesInUse(const PodsByNode& nodes) { return std::ssize(nodes); }
int64_t MostOnANode(const PodsByNode& nodes) { return std::ranges::max(std::views::values(nodes)); }

// Rack 7, of 20 nodes.
int64_t InPreferredRack(const PodsByNode& nodes) {
  int64_t pods = 0;
  for (const auto& [name, count] : nodes) pods += std::stoi(name.substr(2)) / 20 == 7 ? count : 0;
  return pods;
}

Pod Preferring(std::string_view affinity, std::string_view field, const Object& term) {
  const Array terms{Object{{"weight", 100}, {field, term}}};
  return Pod("pods/p").Spec(
      "affinity",
      Object{{affinity, Object{{"preferredDuringSchedulingIgnoredDuringExecution", terms}}}});
}

// One pod at a time, so that each meets another sample.
void Place(Cluster& cluster, const Case& one, bool tuned) {
  Restart(cluster, {.config = std::format("nodePolicy: {}", one.node_policy), .tuned = tuned});
  const Writes before = CountWritesAtRest(cluster);
  PodsByNode nodes;
  for (int i = 0; i < kPods; ++i) {
    const std::string name = std::format("p-{}", i);
    cluster.Submit(Pod(one.pod).Name(name));
    cluster.AwaitPods("pods/" + name, Stage::kBound, 1);
    ++nodes[cluster.pods().Find("pods/" + name).at(0).node];
  }
  const double writes = (CountWritesAtRest(cluster) - before).Total() / kPods;
  std::println("    {}: {}, with {:.1f} API writes a pod", tuned ? "our sampling" : "the default",
               one.figure(nodes), writes);
  cluster.api().Delete("/api/v1/namespaces/pods/pods");
  cluster.Await("the pods to go", [&] { return cluster.pods().Find("pods/*").empty(); });
}

}  // namespace

void MeasurePlacement(Cluster& cluster) {
  const Object near_cache = PodTerm({{"app", "cache"}}, "rack").Add("namespaces", Array{"cache"});
  const std::array cases{
      Case{"Plain pods", "auto", Pod("pods/p"), "the most on a node", MostOnANode},
      Case{"Plain pods", "pack", Pod("pods/p"), "nodes in use", NodesInUse},
      Case{"A GPU each", "auto", Pod("pods/p").Request(kGpu, "1"), "nodes in use", NodesInUse},
      Case{"Preferred node affinity to a rack", "auto",
           Preferring("nodeAffinity", "preference", NodeTerm("rack", "rack-7")), "pods in it",
           InPreferredRack},
      Case{"Preferred affinity to a pod's rack", "auto",
           Preferring("podAffinity", "podAffinityTerm", near_cache), "pods in it",
           InPreferredRack}};
  AddNodes(cluster);
  cluster.AddNamespace("pods");
  cluster.Submit(Pod("cache/cache").Foreign().Label("app", "cache").On("n-140"));
  std::println("Where {} pods land among {} nodes", kPods, kNodes);
  for (const Case& one : cases) {
    std::println("  {}, under {}: {}", one.name, one.node_policy, one.measure);
    for (const bool tuned : {false, true}) Place(cluster, one, tuned);
  }
}

}  // namespace fairlead::rig
