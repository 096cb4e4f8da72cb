#include "pkg/aggregated/status.h"

#include <string_view>

#include "pkg/json/writer.h"

namespace fairlead::aggregated {
namespace {

std::string_view ReasonOf(int status) {
  switch (status) {
    case api::kBadRequest:
      return "BadRequest";
    case kUnauthorized:
      return "Unauthorized";
    case kForbidden:
      return "Forbidden";
    case api::kNotFound:
      return "NotFound";
    case api::kMethodNotAllowed:
      return "MethodNotAllowed";
    case kNotAcceptable:
      return "NotAcceptable";
    case api::kUnavailable:
      return "ServiceUnavailable";
    default:
      return "InternalError";
  }
}

}  // namespace

http::Response StatusResponse(const api::Problem& problem) {
  const json::Object status{{"apiVersion", "v1"},         {"kind", "Status"},
                            {"metadata", json::Object()}, {"status", "Failure"},
                            {"message", problem.message}, {"reason", ReasonOf(problem.status)},
                            {"code", problem.status}};
  return http::Response::Json(status.ToString(), problem.status);
}

}  // namespace fairlead::aggregated
