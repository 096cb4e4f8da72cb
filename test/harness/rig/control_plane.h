#pragma once

#include <optional>
#include <string>

#include "pkg/http/address.h"
#include "pkg/json/writer.h"
#include "pkg/kube/connection.h"
#include "test/harness/rig/api.h"
#include "test/harness/rig/process.h"
#include "test/harness/rig/workspace.h"
#include "test/harness/support/certificates.h"

namespace fairlead::rig {

// A real etcd and kube-apiserver on loopback. They take seconds to start, so one Cluster after
// another may use them. The workspace holds `kubeconfig`, for an administrator; `ca.crt`, which
// vouches for servers and clients alike; and `server.crt` and `server.key`, for 127.0.0.1.
class ControlPlane {
 public:
  ControlPlane();

  // Deletes all webhooks, Jobs, ReplicaSets, pods, storage, devices and nodes. Namespaces and the
  // like stay.
  void Clear() const;

  // Starts one more API server on the same etcd, and waits until it is ready.
  void StartApiServer(std::optional<Process>& process, const http::Address& address,
                      const Command& flags = {}) const;

  [[nodiscard]] Output Kubectl(Command arguments) const;

  // The text of a kubeconfig. `user` is its entry of that name; empty is the administrator.
  [[nodiscard]] std::string Kubeconfig(const http::Address& server,
                                       const json::Object& user = {}) const;

  [[nodiscard]] const Workspace& files() const { return files_; }
  [[nodiscard]] const Api& api() const { return api_; }
  [[nodiscard]] const kube::Connection& connection() const { return connection_; }
  [[nodiscard]] const test::Certificate& authority() const { return authority_; }
  // Of the certificate, named "front-proxy", with which the API server calls an aggregated API.
  [[nodiscard]] const test::Certificate& proxy_authority() const { return proxy_authority_; }

 private:
  void WriteCredentials() const;
  void Start();

  Workspace files_;
  test::Certificate authority_;
  test::Certificate proxy_authority_ = test::MakeAuthority("front-proxy-ca");
  kube::Connection connection_;
  Api api_;
  std::string etcd_url_ = "http://" + FreeAddress().ToString();
  std::optional<Process> etcd_;
  std::optional<Process> api_server_;
};

}  // namespace fairlead::rig
