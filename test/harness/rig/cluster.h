#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "test/harness/rig/control_plane.h"
#include "test/harness/rig/fairlead.h"
#include "test/harness/rig/fault_proxy.h"
#include "test/harness/rig/kubelet.h"
#include "test/harness/rig/manifests.h"
#include "test/harness/rig/pod_watch.h"

namespace fairlead::rig {

inline constexpr std::string_view kConfigFile = "queues.yaml";  // In the workspace.

struct Options {
  std::string config;    // The text of kConfigFile. With none, Fairlead gets no --config.
  bool webhook = false;  // Served, and registered with the API server.
  bool proxy = false;    // Fairlead reaches the API server through Cluster::proxy().
  json::Object user;     // Of Fairlead's kubeconfig; empty is the administrator.
  Command flags;         // More of them, for `fairlead serve`.
  Command scheduler_flags;
  bool node_cache = true;                   // kube-scheduler's nodeCacheCapable.
  bool extender = true;                     // If false, kube-scheduler decides alone.
  std::optional<http::Address> api_server;  // For those two, in place of the control plane's own.
  std::optional<std::string> extender_url;  // For kube-scheduler, in place of Fairlead's.
  std::optional<std::string> program;       // In place of the built Fairlead.
  bool tuned = true;  // If false, kube-scheduler samples nodes as it does by default.
};

// An empty cluster on a control plane, with a stand-in kubelet. The other programs start when they
// are asked for, and end with the object. For use by the main thread. Methods that write to a pod
// return once pods() shows the write. Patterns are a shell's, for "NAMESPACE/NAME".
class Cluster {
 public:
  explicit Cluster(const ControlPlane& plane);  // Which is new, or has been cleared.

  void Start(const Options& options = {});           // Fairlead, then its kube-scheduler.
  void StartFairlead(const Options& options = {});   // Or restarts it.
  void StartScheduler(const Options& options = {});  // From deploy/kube-scheduler.yaml.
  void KillScheduler() { programs_.erase("kube-scheduler"); }
  void StartDefaultScheduler();  // The cluster's own, with no extender.
  // By default, those for Jobs and Deployments.
  void StartControllers(std::string_view controllers =
                            "job,replicaset,deployment,garbagecollector,disruption,namespace");

  // Sends every pod's creation and resize to Fairlead, and lets it pass if Fairlead is not there.
  void RegisterWebhook(const std::string& ca_file) const;
  void UnregisterWebhook() const;
  [[nodiscard]] bool WebhookAnswers() const;
  // Whether the API server would refuse to create the pod, and say `why`.
  [[nodiscard]] bool Refuses(const Pod& pod, std::string_view why) const;

  void Add(const Node& node) const;
  void Add(const Node& node, int count) const;  // Named NAME-0, NAME-1 and so on.
  void Add(const Volume& volume) const;
  void Add(const StorageClass& storage_class) const;
  void AddNamespace(const std::string& name, const Strings& labels = {});
  // Namespaces outlive a Cluster, and so do their labels. No value removes the label.
  void LabelNamespace(const std::string& name, std::string_view key,
                      std::optional<std::string_view> value);

  // Each creates the namespace if need be.
  void Add(const Claim& claim);
  json::Document Submit(const Pod& pod);
  void Submit(const Pod& pod, int count);  // Named NAME-0, NAME-1 and so on.
  void Submit(const Job& job);
  [[nodiscard]] kube::ApiResult<std::string> TrySubmit(const Pod& pod);

  void Patch(std::string_view key, const json::Object& patch) const;
  [[nodiscard]] kube::ApiResult<std::string> Resize(std::string_view key,
                                                    std::string_view cpu) const;
  void Delete(std::string_view key);
  // Makes the bound pods that match succeed, or only `count` of them.
  void Finish(std::string_view pattern, std::optional<int> count = std::nullopt);

  // Like rig::Await, but gives up as soon as one of Kubernetes' programs has ended.
  void Await(std::string_view what, const std::function<bool()>& condition);
  // Waits until exactly `count` of the pods that match are at `stage`.
  void AwaitPods(std::string_view pattern, Stage stage, int count);
  // Waits until so many pods are bound for each pattern, and things are at rest: Fairlead knows of
  // every pod and has granted none of the others, and each of those is gated or was turned down.
  void AwaitRunning(const std::map<std::string, int>& counts);
  // Waits until one of the pod's Events, which `kubectl describe` shows, says `text`.
  void AwaitReason(std::string_view key, std::string_view text);
  // Waits until `fairlead explain` says all of `texts` about the pod.
  void AwaitExplanation(const std::string& key, const std::vector<std::string>& texts);
  // Waits until Fairlead counts as many waiting and running pods as the API server holds.
  void AwaitFairleadInStep();

  [[nodiscard]] std::string Report() const;  // The pods, the queues and the ends of the logs.

  [[nodiscard]] const ControlPlane& plane() const { return plane_; }
  [[nodiscard]] const Workspace& files() const { return plane_.files(); }
  [[nodiscard]] const Api& api() const { return plane_.api(); }
  [[nodiscard]] const PodWatch& pods() const { return pods_; }
  [[nodiscard]] Kubelet& kubelet() { return kubelet_; }
  [[nodiscard]] Fairlead& fairlead() { return fairlead_; }
  [[nodiscard]] Process& scheduler() { return programs_.at("kube-scheduler"); }
  [[nodiscard]] FaultProxy& proxy() { return proxy_.value(); }

 private:
  void StartProgram(const std::string& name, Command command);
  [[nodiscard]] bool FairleadIsInStep(bool at_rest) const;

  const ControlPlane& plane_;
  Kubelet kubelet_;
  PodWatch pods_;
  std::set<std::string> namespaces_;
  std::optional<FaultProxy> proxy_;
  http::Address webhook_ = FreeAddress();
  Fairlead fairlead_;
  std::map<std::string, Process> programs_;  // Kubernetes' own, by name.
};

// For main(): runs `body` on a control plane of its own, reports any failure, and gives the exit
// status.
[[nodiscard]] int RunOnCluster(const std::function<void(Cluster&)>& body);

}  // namespace fairlead::rig
