#pragma once

// Errors, in the form that Kubernetes clients read.

#include "pkg/api/problem.h"
#include "pkg/http/server.h"

namespace fairlead::aggregated {

using api::Answer;
using api::Refuse;

[[nodiscard]] http::Response StatusResponse(const api::Problem& problem);  // Of the kind Status.

}  // namespace fairlead::aggregated
