#include "pkg/kube/config_maps.h"

#include <format>
#include <utility>

#include "pkg/http/client.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"
#include "pkg/kube/paths.h"

namespace fairlead::kube {
namespace {

constexpr std::chrono::seconds kPatience{5};

json::Object DataJson(const ConfigMap::Data& data) {
  json::Object object;
  for (const auto& [key, value] : data) object.Add(key, value);
  return object;
}

Result<ConfigMap> Decode(const json::Document& document) {
  const json::Value object = document.root();
  ConfigMap decoded{.version = object["metadata"]["resourceVersion"].Text()};
  for (const json::Value entry : object["data"].Members())
    decoded.data.emplace(entry.Key(), entry.View());
  // Nothing here reads them, but a ConfigMap that has any is not empty.
  for (const json::Value entry : object["binaryData"].Members())
    decoded.data.emplace(entry.Key(), "");
  return object.Checked(std::move(decoded));
}

}  // namespace

ConfigMaps::ConfigMaps(Client& client, std::string_view ns)
    : client_(&client), path_(CollectionPath("v1", ns, "configmaps")) {}

ApiResult<std::optional<ConfigMap>> ConfigMaps::Get(std::string_view name) const {
  ApiResult<ConfigMap> found = Call({.operation = "get_state"}, name);
  if (!found && found.error().kind == ApiError::Kind::kGone) return std::nullopt;
  return found;
}

ApiResult<std::string> ConfigMaps::Create(std::string_view name,
                                          const ConfigMap::Data& data) const {
  const json::Object labels{{"app.kubernetes.io/name", "fairlead"},
                            {"app.kubernetes.io/component", "state"}};
  const json::Object object{{"apiVersion", "v1"},
                            {"kind", "ConfigMap"},
                            {"metadata", json::Object{{"name", name}, {"labels", labels}}},
                            {"data", DataJson(data)}};
  return Call({.operation = "write_state", .method = "POST", .body = object.ToString()}, "")
      .transform([](ConfigMap&& made) { return std::move(made.version); });
}

ApiResult<std::string> ConfigMaps::Update(std::string_view name, const ConfigMap& changed) const {
  const json::Object patch{{"metadata", json::Object{{"resourceVersion", changed.version}}},
                           {"data", DataJson(changed.data)}};
  return Call({.operation = "write_state",
               .method = "PATCH",
               .body = patch.ToString(),
               .content_type = "application/merge-patch+json"},
              name)
      .transform([](ConfigMap&& updated) { return std::move(updated.version); });
}

ApiResult<> ConfigMaps::Delete(std::string_view name) const {
  ApiResult<ConfigMap> status = Call({.operation = "delete_state", .method = "DELETE"}, name);
  if (status || status.error().kind == ApiError::Kind::kGone) return {};
  return std::unexpected(std::move(status.error()));
}

ApiResult<ConfigMap> ConfigMaps::Call(ApiRequest request, std::string_view name) const {
  request.target = name.empty() ? path_ : std::format("{}/{}", path_, http::Escape(name));
  request.patience = kPatience;
  request.timeout = kPatience;
  return client_->Send(request).and_then([&](std::string&& body) {
    return json::Document::Parse(std::move(body), "ConfigMap")
        .and_then(Decode)
        .transform_error([&](const Error& error) {
          return ApiError{.kind = ApiError::Kind::kUnknown,
                          .status = 200,
                          .message = std::format("{}: {}", request.operation, error.message)};
        });
  });
}

}  // namespace fairlead::kube
