#include "test/e2e/cluster/random_cluster.h"

#include <format>
#include <initializer_list>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;

// Every vocabulary is tiny, so that independent draws often meet.
const std::string kRackKey = "example.com/rack";
const std::string kRegionKey = "topology.kubernetes.io/region";
const std::string kBetaZoneKey = "failure-domain.beta.kubernetes.io/zone";
const std::string kBetaRegionKey = "failure-domain.beta.kubernetes.io/region";
constexpr int kClaims = 8;  // In each namespace.

Object Expression(std::string_view key, std::string_view op, const Array& values = {}) {
  return {{"key", key}, {"operator", op}, {"values", values}};
}

// Several draws in one expression stand in braces or in a chain of calls, which fixes their order.
class Drawing {
 public:
  Drawing(Cluster& cluster, uint64_t seed) : cluster_(cluster), random_(seed) {}

  void Draw(int probes) {
    cluster_.Add(StorageClass{.name = "lazy", .binding_mode = "WaitForFirstConsumer"});
    cluster_.Add(StorageClass{.name = "eager", .binding_mode = "Immediate"});
    for (int i = 0; i < nodes_; ++i) AddNode(std::format("n{}", i));
    for (const std::string ns : {"red", "green", "blue"}) {
      cluster_.LabelNamespace(ns, "tier",
                              Chance(75) ? std::optional(Pick({"gold", "iron"})) : std::nullopt);
    }
    for (int i = Between(nodes_, 3 * nodes_); i > 0; --i) AddBoundPod(i);
    for (int i = 0; i < probes; ++i) AddProbe(i);
  }

 private:
  // The standard distributions differ between libraries.
  int Between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<uint64_t>(most - least + 1));
  }
  bool Chance(int percent) { return Between(1, 100) <= percent; }
  int Several(int percent) { return Chance(percent) ? 1 + static_cast<int>(Chance(30)) : 0; }
  std::string Pick(std::initializer_list<std::string_view> choices) {
    return std::string(choices.begin()[Between(0, static_cast<int>(choices.size()) - 1)]);
  }

  std::string AnyNode() { return std::format("n{}", Between(0, nodes_ - 1)); }
  std::string AnyZone() { return Pick({"a", "b", "c"}); }
  std::string AnyApp() { return Pick({"web", "web", "db", "etl"}); }
  std::string AnyNamespace() { return Pick({"red", "red", "red", "green", "blue"}); }
  std::string AnyTopologyKey() { return Pick({kHostKey, kZoneKey, kZoneKey, kRackKey}); }

  void AddNode(const std::string& name) {
    Object labels;
    if (Chance(92)) labels.Add(kHostKey, Chance(90) ? name : AnyNode());
    if (Chance(85)) labels.Add(kZoneKey, AnyZone());
    if (Chance(20)) labels.Add(kBetaZoneKey, AnyZone());
    if (Chance(40)) labels.Add(kRegionKey, Pick({"north", "south"}));
    if (Chance(75)) labels.Add(kRackKey, Pick({"1", "2", "3", ""}));
    Array taints;
    if (Chance(25)) {
      taints.Add(Object{{"key", "dedicated"},
                        {"value", Pick({"ml", "ops"})},
                        {"effect", Pick({"NoSchedule", "NoExecute", "PreferNoSchedule"})}});
    }
    if (Chance(5)) {
      taints.Add(Object{{"key", "node.kubernetes.io/not-ready"},
                        {"effect", Pick({"NoSchedule", "NoExecute"})}});
    }
    const Object room{{"cpu", Pick({"2", "8", "8", "16"})},
                      {"memory", Pick({"4Gi", "16Gi"})},
                      {"pods", Chance(8) ? 3 : 110},
                      {"example.com/gpu", Pick({"0", "1", "2"})}};
    cluster_.api().Create("/api/v1/nodes",
                          {{"metadata", Object{{"name", name}, {"labels", labels}}},
                           {"spec", Object{{"taints", taints}, {"unschedulable", Chance(7)}}},
                           {"status", Object{{"capacity", room}, {"allocatable", room}}}});
  }

  Object AnyNodeTerm(bool may_name_host = true) {
    switch (Between(0, 7)) {
      case 0:
        return {{"matchFields", Array{Object{{"key", "metadata.name"},
                                             {"operator", Pick({"In", "NotIn"})},
                                             {"values", Array{AnyNode()}}}}}};
      case 1:
        return may_name_host ? NodeTerm(kHostKey, AnyNode()) : NodeTerm(kZoneKey, AnyZone());
      case 2:
        return {{"matchExpressions", Array{Expression(kRackKey, Pick({"Gt", "Lt"}), {"2"})}}};
      case 3:
        return {{"matchExpressions", Array{Expression(kRackKey, Pick({"Exists", "DoesNotExist"})),
                                           Expression(kZoneKey, "NotIn", {AnyZone()})}}};
      default:
        return {{"matchExpressions", Array{Expression(kZoneKey, "In", {AnyZone(), AnyZone()})}}};
    }
  }

  Object AnyPodSelector() {
    switch (Between(0, 11)) {
      case 0:
        return {};
      case 1:
        return {{"matchExpressions", Array{Expression("app", "NotIn", {AnyApp()})}}};
      case 2:
        return {{"matchExpressions", Array{Expression("app", "In", {AnyApp(), AnyApp()})}}};
      case 3:
        return {{"matchExpressions", Array{Expression("role", Pick({"Exists", "DoesNotExist"}))}}};
      case 4:
        return {{"matchLabels", Object{{"app", AnyApp()}, {"role", "leader"}}}};
      default:
        return {{"matchLabels", Object{{"app", AnyApp()}}}};
    }
  }

  Object AnyAffinityTerm(bool of_probe) {
    Object term{{"topologyKey", AnyTopologyKey()}};
    if (Chance(95)) {
      term.Add("labelSelector", AnyPodSelector());
      if (Chance(25)) term.Add(Pick({"matchLabelKeys", "mismatchLabelKeys"}), Array{"revision"});
    }
    if (Chance(25)) term.Add("namespaces", Array{AnyNamespace(), AnyNamespace()});
    if (Chance(35)) term.Add("namespaceSelector", AnyNamespaceSelector(of_probe));
    return term;
  }

  Object AnyNamespaceSelector(bool of_probe) {
    if (Chance(30)) return {};
    if (Chance(30)) {
      Array expressions{Expression("tier", "NotIn", {"gold"})};
      // For the pod that it is placing, kube-scheduler 1.34 takes a selector that would match a
      // namespace without labels to match all. That is a bug of its own.
      if (of_probe && minor_version_ >= 34) expressions.Add(Expression("tier", "Exists"));
      return {{"matchExpressions", expressions}};
    }
    if (Chance(20)) return {{"matchLabels", Object{{"kubernetes.io/metadata.name", "green"}}}};
    return {{"matchLabels", Object{{"tier", Pick({"gold", "iron"})}}}};
  }

  void DrawSpread(Pod& pod) {
    std::set<std::string> keys;  // The API server allows each once.
    for (int i = Several(100); i > 0; --i) keys.insert(AnyTopologyKey());
    for (const std::string& key : keys) {
      Object term{{"topologyKey", key}};
      if (Chance(95)) {
        const Object any_app{{"matchExpressions", Array{Expression("app", "Exists")}}};
        term.Add("labelSelector", Chance(40) ? any_app : AnyPodSelector());
        if (Chance(25)) term.Add("matchLabelKeys", Array{"revision"});
      }
      if (Chance(30)) term.Add("minDomains", Between(2, 5));
      if (Chance(50)) term.Add("nodeAffinityPolicy", Pick({"Honor", "Ignore"}));
      if (Chance(50)) term.Add("nodeTaintsPolicy", Pick({"Honor", "Honor", "Ignore"}));
      pod.Spread(term, Chance(75) ? 1 : 2);
    }
  }

  void DrawPorts(Pod& pod) {
    for (const int port : {80, 443}) {
      if (!Chance(60)) continue;
      const std::string protocol = Pick({"TCP", "TCP", "UDP"});
      pod.HostPort(port, protocol, Pick({"", "0.0.0.0", "127.0.0.1", "127.0.0.2"}));
    }
    if (!Chance(25)) return;
    // An init container's port counts only if it is a sidecar, and only from Kubernetes 1.34.
    Object init = Container("init", {});
    init.Add("ports", Array{Object{{"containerPort", 9090}, {"hostPort", 9090}}});
    if (Chance(60) && minor_version_ >= 34) init.Add("restartPolicy", "Always");
    pod.Spec("initContainers", Array{init});
  }

  Object AnyToleration() {
    switch (Between(0, 4)) {
      case 0:
        return {{"operator", "Exists"}};
      case 1:
        return {{"key", "node.kubernetes.io/unschedulable"}, {"operator", "Exists"}};
      case 2:
        return {{"key", "dedicated"}, {"operator", "Exists"}, {"effect", "NoSchedule"}};
      default:
        return {{"key", "dedicated"}, {"value", Pick({"ml", "ops"})}};
    }
  }

  Pod AnyPod(std::string_view name) {
    Pod pod(std::format("{}/{}", AnyNamespace(), name));
    if (Chance(90)) pod.Label("app", AnyApp());
    if (Chance(40)) pod.Label("role", "leader");
    if (Chance(80)) pod.Label("revision", Pick({"1", "2"}));
    pod.Cpu(Pick({"0", "100m", "100m", "500m", "500m", "1", "2"}));
    if (Chance(15)) pod.Memory("3Gi");
    if (Chance(8)) pod.Request("example.com/gpu", "1");
    if (Chance(30)) DrawPorts(pod);
    return pod;
  }

  void AddBoundPod(int number) {
    Pod pod = AnyPod(std::format("bound-{}", number));
    pod.On(Chance(97) ? AnyNode() : "gone");
    if (Chance(50)) pod.Foreign();
    for (int i = Several(15); i > 0; --i) pod.AntiAffinity(AnyAffinityTerm(/*of_probe=*/false));
    // A bound pod's affinity and spread bind nobody else.
    if (Chance(10)) pod.Affinity(AnyAffinityTerm(/*of_probe=*/false));
    if (Chance(10)) DrawSpread(pod);
    const std::string path = PodPath(PodKey(cluster_.Submit(pod).root()));
    if (Chance(15)) {
      cluster_.api().Patch(path, {{"metadata", Object{{"finalizers", Array{"example.com/stay"}}}}});
      cluster_.api().Delete(path);
    } else if (Chance(5)) {
      cluster_.api().Patch(path + "/status", {{"status", Object{{"phase", "Succeeded"}}}});
    }
  }

  void AddVolume(const std::string& name, bool ephemeral) {
    Volume volume{.name = name};
    // kube-scheduler 1.30 takes the host names for the only nodes to try (kubernetes#125336).
    for (int i = Several(65); i > 0; --i)
      volume.affinity.Add(AnyNodeTerm(/*may_name_host=*/minor_version_ > 30));
    if (Chance(50)) {
      const std::string key = Pick({kZoneKey, kZoneKey, kBetaZoneKey});
      volume.labels[key] = Pick({"a", "b", "c", "a__b", "b__c"});
    }
    if (Chance(15)) volume.labels[Pick({kRegionKey, kBetaRegionKey})] = "north";
    // kube-scheduler overlooks the labels of an ephemeral volume. Fairlead honours them on purpose.
    if (ephemeral) volume.labels.clear();
    cluster_.Add(volume);
  }

  void AddClaim(Claim claim) {
    const std::string path =
        std::format("/api/v1/namespaces/{}/persistentvolumeclaims/{}", claim.ns, claim.name);
    if (!claims_.insert(path).second || Chance(5)) return;  // It is missing.
    claim.storage_class = Pick({"lazy", "lazy", "lazy", "eager", "unknown", ""});
    if (Chance(80)) {
      claim.volume = std::format("{}-{}", claim.ns, claim.name);
      claim.bound = Chance(93);
      if (Chance(95)) AddVolume(claim.volume, /*ephemeral=*/!claim.owners.empty());
    } else if (Chance(30)) {
      claim.selected_node = AnyNode();
    }
    cluster_.Add(claim);
    if (Chance(7)) {
      cluster_.api().Delete(path);  // Its finalizer keeps it.
    } else if (Chance(5)) {
      cluster_.api().Patch(path + "/status", {{"status", Object{{"phase", "Lost"}}}});
    }
  }

  void DrawClaims(Pod& pod) {
    std::set<std::string> names;
    for (int i = Several(100); i > 0; --i) names.insert(std::format("c{}", Between(1, kClaims)));
    for (const std::string& name : names) {
      AddClaim({.ns = pod.ns(), .name = name});
      pod.Mount(name);
    }
  }

  // The claim of such a volume is named after the pod, which must own it.
  void SubmitWithEphemeralVolume(Pod& pod) {
    const json::Document model = Parse(Claim{}.ToJson().ToString());
    const Object claim{{"spec", json::Encoded::Raw(model.root()["spec"].ToJson())}};
    pod.Spec("volumes",
             Array{Object{{"name", "tmp"}, {"ephemeral", Object{{"volumeClaimTemplate", claim}}}}});
    const json::Document created = cluster_.Submit(pod);
    const Object owner{{"apiVersion", "v1"},
                       {"kind", "Pod"},
                       {"name", pod.name()},
                       {"uid", created.root()["metadata"]["uid"].View()},
                       {"controller", true}};
    AddClaim({.ns = pod.ns(), .name = pod.name() + "-tmp", .owners = {owner}});
  }

  // A node policy decides only if the nodes that it leaves out would change the skew, and nothing
  // else rules out the rest. Independent draws seldom meet all that.
  void AddProbeOfNodePolicies(int number) {
    const Object term{
        {"topologyKey", Pick({kHostKey, kZoneKey, kRackKey})},
        {"labelSelector", Object{{"matchExpressions", Array{Expression("app", "Exists")}}}},
        {"nodeAffinityPolicy", Pick({"Honor", "Ignore", "Ignore"})},
        {"nodeTaintsPolicy", Pick({"Honor", "Ignore"})}};
    const Object nodes{{"matchExpressions", Array{Expression(kZoneKey, "NotIn", {AnyZone()})}}};
    Pod pod(std::format("red/probe-{}", number));
    cluster_.Submit(pod.Cpu("0").Label("app", "web").Spread(term).NodeAffinity(nodes));
  }

  void AddProbe(int number) {
    if (number % 10 == 9) {
      AddProbeOfNodePolicies(number);
      return;
    }
    Pod pod = AnyPod(std::format("probe-{}", number));
    const bool spreads = Chance(40);
    if (spreads) DrawSpread(pod);
    for (int i = Several(spreads ? 8 : 28); i > 0; --i)
      pod.Affinity(AnyAffinityTerm(/*of_probe=*/true));
    for (int i = Several(spreads ? 10 : 35); i > 0; --i)
      pod.AntiAffinity(AnyAffinityTerm(/*of_probe=*/true));
    for (int i = Several(spreads ? 35 : 12); i > 0; --i) pod.NodeAffinity(AnyNodeTerm());
    if (Chance(8)) pod.Spec("nodeSelector", Object{{kRackKey, Pick({"1", "2"})}});
    if (Chance(40)) pod.Spec("tolerations", Array{AnyToleration()});
    if (Chance(4)) {
      SubmitWithEphemeralVolume(pod);
      return;
    }
    if (Chance(spreads ? 10 : 40)) DrawClaims(pod);
    cluster_.Submit(pod);
  }

  Cluster& cluster_;
  std::mt19937_64 random_;
  int nodes_ = Between(3, 8);
  int minor_version_ = std::stoi(cluster_.api().Get("/version").root()["minor"].Text());
  std::set<std::string> claims_;  // The paths of those that have been drawn.
};

}  // namespace

void DrawCluster(Cluster& cluster, uint64_t seed, int probes) {
  Drawing(cluster, seed).Draw(probes);
}

}  // namespace fairlead::rig
