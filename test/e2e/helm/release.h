#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "pkg/http/client.h"
#include "test/harness/rig/control_plane.h"

namespace fairlead::rig {

inline constexpr std::string_view kDeployment =
    "/apis/apps/v1/namespaces/fairlead/deployments/fairlead";
inline constexpr std::string_view kServiceAccount = "system:serviceaccount:fairlead:fairlead";

[[nodiscard]] std::string SourcePath(std::string_view relative);
[[nodiscard]] std::string Replaced(std::string text, std::string_view from, std::string_view to);
[[nodiscard]] Command operator+(Command first, const Command& second);
std::string Succeeded(const Output& output);  // Its text; throws unless its status is 0.
// The body of a 2xx reply, and otherwise none.
[[nodiscard]] std::optional<std::string> Fetch(const http::Address& address, std::string target);

// The chart, installed as `fairlead` in a namespace of that name, which enforces the restricted Pod
// Security level. Its Service leads to loopback. It is uninstalled with the object. Installs and
// upgrades leave out the hooks, whose Jobs need a kubelet.
class Release {
 public:
  Release(const ControlPlane& plane, std::string_view values);
  ~Release();
  Release(const Release&) = delete;
  Release& operator=(const Release&) = delete;

  void Upgrade(std::string_view values, const Command& flags = {}) const;
  [[nodiscard]] Command Helm(const Command& arguments) const;

  // What a kubelet would run for a container of Fairlead's image, under that service account.
  [[nodiscard]] Command CommandOf(json::Value container, const std::string& account,
                                  const http::Address& api_server) const;
  [[nodiscard]] std::string KubeconfigOf(const std::string& account,
                                         const http::Address& api_server) const;  // Its path.

  [[nodiscard]] const ControlPlane& plane() const { return plane_; }
  [[nodiscard]] const http::Address& webhook() const { return webhook_; }
  [[nodiscard]] const http::Address& kubernetes_api() const { return kubernetes_api_; }

 private:
  const ControlPlane& plane_;
  http::Address webhook_ = FreeAddress();
  http::Address kubernetes_api_ = FreeAddress();
};

struct ReplicaOptions {
  bool behind_service = false;              // Gets the API server's calls. At most one can.
  std::optional<http::Address> api_server;  // For Fairlead, in place of the real one.
};

// Stands in for a kubelet that runs one pod of the chart's Deployment. Arguments, files and token
// are the chart's; only addresses and folders are changed.
class Replica {
 public:
  // Returns once Fairlead is ready, and kube-scheduler has been started.
  Replica(const Release& release, std::string name, const ReplicaOptions& options = {});

  void MountVolumes() const;  // Again, as a kubelet does after a change.
  void CreatePod() const;     // Its own, as running at its addresses, for those who look for it.
  void StartScheduler();
  void StopScheduler();  // With SIGTERM, as after a failed liveness probe.
  void KillFairlead() { fairlead_.reset(); }
  void Kill();

  // Whether the probe of that name passes for the container at that position.
  [[nodiscard]] bool Passes(int container, std::string_view probe) const;
  [[nodiscard]] std::string Metrics() const { return Fetch(metrics_, "/metrics").value(); }
  [[nodiscard]] bool IsActive() const { return Metrics().contains("\nfairlead_active 1\n"); }
  [[nodiscard]] std::string SchedulerLog() const;
  [[nodiscard]] const http::Address& metrics_address() const { return metrics_; }
  [[nodiscard]] const http::Address& api_address() const { return api_; }
  [[nodiscard]] const http::Address& kubernetes_api() const { return kubernetes_api_; }

 private:
  [[nodiscard]] json::Value pod() const { return deployment_.root()["spec"]["template"]["spec"]; }
  [[nodiscard]] json::Value Container(int position) const;
  [[nodiscard]] std::string Localized(std::string text) const;

  const Release& release_;
  const Workspace& files_;
  std::string name_;
  json::Document deployment_;
  http::Address extender_ = FreeAddress();
  http::Address api_ = FreeAddress();
  http::Address metrics_ = FreeAddress();
  http::Address webhook_;
  http::Address kubernetes_api_;
  std::optional<Process> fairlead_;
  std::optional<Process> scheduler_;
};

}  // namespace fairlead::rig
