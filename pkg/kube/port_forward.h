#pragma once

// HTTP to a port on a pod's loopback, as through `kubectl port-forward`, but with no local listener
// that others on this machine could use.

#include <cstdint>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/http/client.h"
#include "pkg/kube/client.h"

namespace fairlead::kube {

struct PodPort {
  std::string ns;
  std::string pod;
  uint16_t port = 0;
};

// One GET of `target`, which is escaped already. The pod's reply must state its length, and is
// returned without its headers. It takes the right to pods/portforward.
[[nodiscard]] ApiResult<http::Reply> GetThroughPortForward(Client& client, const PodPort& to,
                                                           std::string_view target);

// The same on a port-forward's open WebSocket.
[[nodiscard]] Result<http::Reply> GetOverWebSocket(const http::Duplex& connection, uint16_t port,
                                                   std::string_view target);

}  // namespace fairlead::kube
