#include <iostream>
#include <memory>

#include "cmd/fairlead/commands.h"
#include "cmd/fairlead/connect.h"
#include "pkg/base/wording.h"

namespace fairlead::cmd {

Result<> Update(const std::filesystem::path& kubeconfig, const controller::UpdateOptions& options) {
  return ConnectToCluster(kubeconfig)
      .and_then([&](const std::unique_ptr<kube::Client>& client) {
        return controller::UpdateApplication(*client, options);
      })
      .transform([](const std::string& done) { std::cout << Printable(done) << '\n'; })
      .transform_error([](const Error& error) { return Error{Printable(error.message)}; });
}

}  // namespace fairlead::cmd
