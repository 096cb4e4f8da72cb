#pragma once

#include <filesystem>
#include <memory>

#include "pkg/kube/client.h"
#include "pkg/kube/connection.h"

namespace fairlead::cmd {

// A client of the cluster that kube::FindConnection finds. A `qps` of zero is unlimited.
[[nodiscard]] inline Result<std::unique_ptr<kube::Client>> ConnectToCluster(
    const std::filesystem::path& kubeconfig, double qps = 0) {
  return kube::FindConnection(kubeconfig).and_then([&](const kube::Connection& connection) {
    return kube::Client::Create(connection, {.qps = qps});
  });
}

}  // namespace fairlead::cmd
