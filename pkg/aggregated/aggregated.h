#pragma once

// The group fairlead.io of the Kubernetes API, which the API server's aggregation layer sends here.

#include <memory>

#include "pkg/aggregated/replicas.h"
#include "pkg/api/reader.h"
#include "pkg/http/server.h"
#include "pkg/kube/client.h"

namespace fairlead::aggregated {

// Takes every path of `server`, whose TLS must have handlers_check_clients. `client` must outlive
// the server.
void AddRoutes(http::Server& server, std::shared_ptr<api::Reader> reader, kube::Client& client,
               ReplicaOptions options);

}  // namespace fairlead::aggregated
