#include "test/integration/faults/replica.h"

#include <utility>

#include "pkg/controller/reload.h"
#include "pkg/extender/extender.h"
#include "pkg/webhook/webhook.h"

namespace fairlead::faults {

Process::Process(ApiServer& api, Host& host, Journal& journal, Settings settings,
                 bool follows_lease, bool stores_state)
    : line_(api, host, journal),
      controller_(std::move(settings),
                  {.connection = {.server = {.address = line_.address()}}, .instance = host.name},
                  metrics_),
      server_({.address = line_.address()}) {
  extender::AddRoutes(server_, controller_, metrics_);
  webhook::AddRoutes(server_, controller_.scheduler(), metrics_);
  const controller::LeaseOptions lease{.lease = {"kube-system", "fairlead"}, .identity = host.name};
  const controller::ObjectName state{"kube-system", "fairlead-state"};
  controller_
      .Start(follows_lease ? std::optional(lease) : std::nullopt,
             stores_state ? std::optional(state) : std::nullopt)
      .value();
}

std::optional<std::string> Process::Post(const std::string& path, std::string_view body) {
  if (line_.dead) return std::nullopt;
  http::Response response = line_.routes.at(path)({.method = "POST", .path = path, .body = body});
  if (line_.dead) return std::nullopt;
  line_.journal.Note("answer", path, response.body);
  line_.on_step();
  if (response.status != 200) return std::nullopt;
  return std::move(response.body);
}

void Process::Reload(Settings settings) {
  controller::Reload(config::Config{.settings = std::move(settings)}, scheduler(), metrics_);
  line_.on_step();
}

void Process::Stop() {
  controller_.Stop();
  line_.dead = true;
}

void Process::Kill() {
  line_.dead = true;
  controller_.Stop();
}

}  // namespace fairlead::faults
