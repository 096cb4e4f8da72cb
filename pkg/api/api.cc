#include "pkg/api/api.h"

#include <format>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "pkg/api/assets.h"
#include "pkg/api/endpoints.h"
#include "pkg/api/paths.h"
#include "pkg/http/status.h"

namespace fairlead::api {
namespace {

// The page runs only its own files, talks only to its own server, and cannot turn text into markup.
constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

http::Response Respond(int status, std::string_view content_type, std::string body) {
  return {.status = status,
          .content_type = std::string(content_type),
          .body = std::move(body),
          .headers = {{"Cache-Control", "no-store"},
                      {"Content-Security-Policy", std::string(kContentSecurityPolicy)},
                      {"Referrer-Policy", "no-referrer"},
                      {"X-Content-Type-Options", "nosniff"}}};
}

http::Response ErrorResponse(const Problem& problem) {
  return Respond(problem.status, http::kJson,
                 json::Object{{"error", problem.message}}.ToString() + '\n');
}

std::string_view ContentTypeOf(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kTypes = {
      {".css", "text/css; charset=utf-8"},
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".json", http::kJson},
      {".svg", "image/svg+xml"}};
  return kTypes.at(name.substr(name.rfind('.')));
}

std::string PathOf(const Asset& asset) {
  if (asset.name == "openapi.json") return std::string(kOpenApiPath);
  if (asset.name == "web/index.html") return "/";
  return std::format("/{}", asset.name);
}

http::Response RefuseUnrouted(const http::Request& request) {
  if (request.method == "GET" || request.method == "HEAD") {
    return ErrorResponse(
        {http::kNotFound, std::format("no such path; {} lists them", kOpenApiPath)});
  }
  http::Response refusal =
      ErrorResponse({http::kMethodNotAllowed, "the API is read-only; use GET"});
  refusal.headers["Allow"] = "GET, HEAD";
  return refusal;
}

}  // namespace

void AddRoutes(http::Server& server, controller::SharedScheduler& scheduler,
               std::function<controller::Status()> check_status,
               const std::shared_ptr<Reader>& reader) {
  for (const Asset& asset : Assets()) {
    server.Route("GET", PathOf(asset), [&asset](const http::Request&) {
      return Respond(200, ContentTypeOf(asset.name), std::string(asset.content));
    });
  }

  const auto add = [&](std::string_view path,
                       Answer<json::Object> (*endpoint)(Parameters&, Reader&)) {
    server.Route("GET", path, [&scheduler, reader, endpoint](const http::Request& request) {
      if (!scheduler.synced())
        return ErrorResponse({http::kUnavailable, std::string(controller::kNotSynced)});
      Parameters parameters(request);
      const Answer<json::Object> answer = endpoint(parameters, *reader);
      return answer ? Respond(200, http::kJson, answer->ToString() + '\n')
                    : ErrorResponse(answer.error());
    });
  };
  add(kQueuesPath, ListQueues);
  add(kAppsPath, ListApps);
  add(kUsersPath, ListUsers);
  add(kPodsPath, ListPods);
  add(kUnplacedPath, ListUnplaced);
  add(kNodesPath, ListNodes);
  add(kNodePath, DescribeNode);
  add(kExplainPath, Explain);
  add(kUsagePath, Usage);
  // It answers from the start, as it may say why the lists do not end.
  server.Route("GET", kStatusPath,
               [&scheduler, check = std::move(check_status)](const http::Request& request) {
                 if (const auto checked = Parameters(request).Check(); !checked)
                   return ErrorResponse(checked.error());
                 const controller::Status status = check();
                 const json::Object reply{{"synced", scheduler.synced()},
                                          {"apiServerError", status.api_server_error},
                                          {"configError", status.config_error}};
                 return Respond(200, http::kJson, reply.ToString() + '\n');
               });
  server.RoutePrefix("/api/", RefuseUnrouted);
}

}  // namespace fairlead::api
