#include "pkg/aggregated/status.h"

#include <string_view>

#include "pkg/http/status.h"
#include "pkg/json/writer.h"

namespace fairlead::aggregated {
namespace {

std::string_view ReasonOf(int status) {
  switch (status) {
    case http::kBadRequest:
      return "BadRequest";
    case http::kUnauthorized:
      return "Unauthorized";
    case http::kForbidden:
      return "Forbidden";
    case http::kNotFound:
      return "NotFound";
    case http::kMethodNotAllowed:
      return "MethodNotAllowed";
    case http::kNotAcceptable:
      return "NotAcceptable";
    case http::kUnavailable:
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
