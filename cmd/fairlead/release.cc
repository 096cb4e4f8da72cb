#include "pkg/controller/release.h"

#include <format>
#include <iostream>
#include <memory>

#include "cmd/fairlead/commands.h"
#include "cmd/fairlead/connect.h"
#include "pkg/kube/client.h"

namespace fairlead::cmd {

Result<> Release(const ClusterOptions& options) {
  const Result<controller::Released> released =
      ConnectToCluster(options.kubeconfig, options.api_qps)
          .and_then([](const std::unique_ptr<kube::Client>& client) {
            return controller::ReleaseAll(*client);
          });
  if (!released) return std::unexpected(released.error());

  std::cout << std::format("Pods released: {}\n", released->pods);
  if (released->failures.empty()) return {};
  for (const Error& failure : released->failures) std::cerr << failure.message << '\n';
  return Fail("pods that may still be gated: {}", released->failures.size());
}

}  // namespace fairlead::cmd
