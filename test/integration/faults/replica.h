#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "pkg/controller/controller.h"
#include "pkg/core/settings.h"
#include "pkg/http/server.h"
#include "pkg/metrics/metrics.h"
#include "test/integration/faults/network.h"

namespace fairlead::faults {

// One run of `fairlead serve`: the real controller, extender and webhook.
class Process {
 public:
  Process(ApiServer& api, Host& host, Journal& journal, Settings settings, bool follows_lease,
          bool stores_state);

  // The body of the reply. None if the call fails, or the process dies before it answers.
  [[nodiscard]] std::optional<std::string> Post(const std::string& path, std::string_view body);

  void Reload(Settings settings);
  void Stop();  // As on SIGTERM.
  void Kill();  // Returns when its threads have ended, but from the call on nothing leaves it.

  [[nodiscard]] Line& line() { return line_; }
  [[nodiscard]] controller::SharedScheduler& scheduler() { return controller_.scheduler(); }

 private:
  Line line_;
  metrics::Metrics metrics_{"simulated"};
  controller::Controller controller_;
  http::Server server_;
};

// Fairlead's half of a pod of the Deployment. Whoever calls the process holds on to it meanwhile.
struct Replica {
  Host host;
  std::shared_ptr<Process> process;  // Null while it is down.
};

}  // namespace fairlead::faults
