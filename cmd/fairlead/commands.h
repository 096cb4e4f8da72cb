#pragma once

// The subcommands. command_line.cc fills their options, and main.cc reports their errors with exit
// status 1.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/config/config.h"
#include "pkg/controller/lease.h"
#include "pkg/controller/refresh.h"
#include "pkg/controller/update_command.h"
#include "pkg/http/address.h"
#include "pkg/http/server.h"
#include "pkg/log/log.h"

namespace fairlead::cmd {

inline constexpr std::string_view kVersion = FAIRLEAD_VERSION;

enum class Output : uint8_t { kText, kJson, kCsv };  // The last is for usage alone.

struct ClusterOptions {
  std::filesystem::path kubeconfig;
  double api_qps = 0;
};

struct Listener {
  http::Address address;
  http::ServerTls tls;  // Off without a certificate.

  [[nodiscard]] bool HasTls() const { return !tls.certificate_file.empty(); }
};

struct ServeOptions {
  config::Sources config;  // No file means the default settings.
  ClusterOptions cluster;
  controller::LeaseOptions follow;  // With no identity, it is always active.
  controller::ObjectName state;     // With no name, usage is kept in memory.
  Listener extender{.address = {.port = 8888}};
  Listener api{.address = {.port = 8088}};
  Listener metrics{.address = {.port = 9464}};
  std::optional<size_t> metrics_created_queues;                      // With none, all have series.
  Listener webhook;                                                  // Served only with TLS.
  Listener kubernetes_api{.tls = {.handlers_check_clients = true}};  // Likewise.
  std::filesystem::path kubernetes_api_ca;  // Of its certificate, which is for the next name.
  std::string kubernetes_api_name;
  log::Level log_level = log::Level::kInfo;
};

[[nodiscard]] inline http::Url DefaultServer() { return {.address = ServeOptions().api.address}; }

struct ShowOptions {
  std::optional<http::Url> server;
  // These two find the active replica in a cluster. Each part of `install` may be empty.
  std::filesystem::path kubeconfig;
  controller::ObjectName install;
  http::Fields parameters;  // Of the API, which checks them.
  bool watch = false;
  bool unplaced = false;  // For apps: the pods in no queue instead.
  bool by_user = false;   // For apps: their totals instead.
};

struct CalibrateOptions {
  double seconds = 9;
  std::string node;  // To annotate; may be empty.
  std::filesystem::path kubeconfig;
  bool hold = false;
};

[[nodiscard]] Result<> Serve(const ServeOptions& options);
[[nodiscard]] Result<> Queues(const ShowOptions& options, Output output);
[[nodiscard]] Result<> Apps(const ShowOptions& options, Output output);
[[nodiscard]] Result<> Nodes(const ShowOptions& options, Output output);
[[nodiscard]] Result<> Explain(const ShowOptions& options, Output output);
[[nodiscard]] Result<> Usage(const ShowOptions& options, Output output);
[[nodiscard]] Result<> ConfigCheck(const config::Sources& sources,
                                   const std::optional<std::filesystem::path>& nodes,
                                   Output output);
[[nodiscard]] Result<> ConfigConvert(const config::Sources& sources);
[[nodiscard]] Result<> Calibrate(const CalibrateOptions& options, Output output);
[[nodiscard]] Result<> Refresh(const std::filesystem::path& kubeconfig,
                               const controller::RefreshOptions& options);
// move and set-priority.
[[nodiscard]] Result<> Update(const std::filesystem::path& kubeconfig,
                              const controller::UpdateOptions& options);
[[nodiscard]] Result<> Release(const ClusterOptions& options);

}  // namespace fairlead::cmd
