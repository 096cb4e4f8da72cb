#include "pkg/controller/refresh.h"

#include <format>
#include <iostream>
#include <memory>

#include "cmd/fairlead/commands.h"
#include "cmd/fairlead/connect.h"

namespace fairlead::cmd {

Result<> Refresh(const std::filesystem::path& kubeconfig,
                 const controller::RefreshOptions& options) {
  return ConnectToCluster(kubeconfig)
      .and_then([&](const std::unique_ptr<kube::Client>& client) {
        return controller::Refresh(*client, options);
      })
      .transform([](size_t replicas) {
        std::cout << std::format("Ready replicas, all with that configuration: {}\n", replicas);
      });
}

}  // namespace fairlead::cmd
