#pragma once

#include "pkg/aggregated/front_proxy.h"
#include "pkg/aggregated/query.h"
#include "pkg/aggregated/status.h"
#include "pkg/kube/client.h"

namespace fairlead::aggregated {

// Asks the API server, with a SubjectAccessReview, whether `user` may have what `query` asks for.
// The API server asks itself the same before it calls, but other proxies may share its CA.
[[nodiscard]] Answer<> Authorize(kube::Client& client, const User& user, const Query& query);

}  // namespace fairlead::aggregated
