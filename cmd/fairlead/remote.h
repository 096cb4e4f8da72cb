#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "cmd/fairlead/commands.h"
#include "pkg/json/reader.h"
#include "pkg/kube/client.h"

namespace fairlead::cmd {

// The running Fairlead that a command shows: the one at --server; or else whatever listens at the
// default address; or else the active replica in the kubeconfig's cluster. It keeps to its first
// choice, but follows a failover.
class Remote {
 public:
  explicit Remote(const ShowOptions& options) : options_(options) {}  // Which must outlive this.

  [[nodiscard]] Result<json::Document> Fetch(std::string_view path);

 private:
  [[nodiscard]] Result<> Choose();
  [[nodiscard]] Result<> FindInstall();
  [[nodiscard]] Result<json::Document> FetchFromActiveReplica(std::string_view path);

  const ShowOptions& options_;
  std::optional<http::Url> server_;
  // These two if there is no server_.
  std::unique_ptr<kube::Client> cluster_;
  controller::ObjectName lease_;
};

}  // namespace fairlead::cmd
