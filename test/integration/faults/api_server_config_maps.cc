// The model API server's ConfigMaps, all of one namespace.

#include <string>

#include "pkg/json/writer.h"
#include "test/integration/faults/api_server.h"

namespace fairlead::faults {
namespace {

http::Reply Show(const ConfigMap& map) {
  json::Object data;
  for (const auto& [key, value] : map.data) data.Add(key, value);
  const json::Object metadata{{"resourceVersion", std::to_string(map.version)}};
  return {.status = 200, .body = json::Object{{"metadata", metadata}, {"data", data}}.ToString()};
}

}  // namespace

void ApiServer::LabelConfigMaps() {
  for (auto& [name, map] : config_maps_) map.version = ++version_;
}

http::Reply ApiServer::HandleConfigMap(const http::Call& call) {
  if (Now() < config_maps_forbidden_until) {
    journal_.Note("forbidden state");
    return ErrorReply(403, "cannot use this resource");
  }
  const json::Document body = json::Document::Parse(call.body.empty() ? "{}" : call.body).value();
  const json::Value metadata = body.root()["metadata"];
  const bool creates = call.method == "POST";
  const std::string name =
      creates ? metadata["name"].Text() : call.target.substr(call.target.rfind('/') + 1);
  if (config_maps_.contains(name) == creates) {
    return creates ? ErrorReply(409, "it exists already") : ErrorReply(404, "no such ConfigMap");
  }
  ConfigMap& map = config_maps_[name];
  if (call.method == "GET") return Show(map);
  if (call.method == "DELETE") return Show(config_maps_.extract(name).mapped());
  if (metadata["resourceVersion"].Exists() &&
      metadata["resourceVersion"].View() != std::to_string(map.version)) {
    journal_.Note("stale write of the state");
    return ErrorReply(409, "the object has been modified");
  }
  for (const json::Value entry : body.root()["data"].Members()) {
    map.data[std::string(entry.Key())] = entry.Text();
  }
  map.version = ++version_;
  journal_.Note("stored state", name, call.body);
  on_stored(map);
  return Show(map);
}

}  // namespace fairlead::faults
