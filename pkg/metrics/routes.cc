#include "pkg/metrics/routes.h"

#include <tuple>
#include <utility>

namespace fairlead::metrics {

void AddRoutes(http::Server& server, const Metrics& metrics, std::function<Snapshot()> snapshot,
               std::function<bool()> is_ready) {
  server.Route("GET", "/metrics", [&metrics, snapshot = std::move(snapshot)](const http::Request&) {
    return http::Response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                          .body = metrics.Render(snapshot())};
  });
  server.Route("GET", "/healthz", [is_ready](const http::Request&) {
    std::ignore = is_ready();  // That it returns is what counts.
    return http::Response::Text("ok\n");
  });
  server.Route("GET", "/readyz", [is_ready = std::move(is_ready)](const http::Request&) {
    return is_ready() ? http::Response::Text("ok\n")
                      : http::Response::Text("still reading the cluster\n", 503);
  });
}

}  // namespace fairlead::metrics
