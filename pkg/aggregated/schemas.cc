#include "pkg/aggregated/schemas.h"

#include <algorithm>
#include <string>

#include "pkg/api/assets.h"
#include "pkg/base/number.h"
#include "pkg/resource/resources.h"

namespace fairlead::aggregated {
namespace {

json::Document JsonApiDescription() {
  const auto asset = std::ranges::find(api::Assets(), "openapi.json", &api::Asset::name);
  return json::Document::Parse(std::string(asset->content)).value();
}

// Empty if it is not one type.
std::string_view TypeOf(json::Value schema) {
  return schema["type"].IsString() ? schema["type"].View() : "";
}

std::string Quantity(json::Value number) {
  const std::optional<int64_t> whole = ParseNumber<int64_t>(number.Scalar());
  if (whole && number.Key() == kMemory) return FormatAmount(kMemory, *whole);
  return std::string(number.Scalar());
}

}  // namespace

Schemas::Schemas() : document_(JsonApiDescription()) {}

json::Encoded Schemas::Status(const Kind& kind, json::Value status) const {
  return Converted(status, Named(kind.status_schema));
}

json::Object Schemas::StatusSchema(const Kind& kind) const {
  return ConvertedSchema(Named(kind.status_schema));
}

json::Value Schemas::Named(std::string_view name) const {
  return document_.root()["components"]["schemas"][name];
}

json::Value Schemas::Resolved(json::Value schema) const {
  if (const std::string_view path = schema["$ref"].View(); !path.empty()) {
    return Resolved(Named(path.substr(path.rfind('/') + 1)));
  }
  for (const json::Value choice : schema["oneOf"].Items()) {
    if (TypeOf(choice) != "null") return Resolved(choice);
  }
  return schema;
}

json::Encoded Schemas::Converted(json::Value value, json::Value declared) const {
  const json::Value schema = Resolved(declared);
  const std::string_view type = TypeOf(schema);
  if (type == "number") return Quantity(value);
  if (type == "array") {
    return json::Array::Of(value.Items(),
                           [&](json::Value item) { return Converted(item, schema["items"]); });
  }
  if (type != "object") return json::Encoded::Raw(value.ToJson());
  json::Object object;
  for (const json::Value member : value.Members()) {
    if (!member.Exists()) continue;
    const json::Value property = schema["properties"][member.Key()];
    object.Add(member.Key(),
               Converted(member, property.Exists() ? property : schema["additionalProperties"]));
  }
  return object;
}

json::Object Schemas::ConvertedSchema(json::Value declared) const {
  const json::Value schema = Resolved(declared);
  const std::string_view type = TypeOf(schema);
  json::Object converted;
  if (!type.empty()) converted.Add("type", type == "number" ? "string" : type);
  const json::Value described = declared["description"].Exists() ? declared : schema;
  if (described["description"].Exists()) {
    converted.Add("description", described["description"].View());
  }
  for (const std::string_view key : {"enum", "format"}) {
    if (schema[key].Exists()) converted.Add(key, json::Encoded::Raw(schema[key].ToJson()));
  }
  for (const std::string_view key : {"items", "additionalProperties"}) {
    if (schema[key].IsObject()) converted.Add(key, ConvertedSchema(schema[key]));
  }
  json::Object properties;
  for (const json::Value property : schema["properties"].Members()) {
    properties.Add(property.Key(), ConvertedSchema(property));
  }
  if (!properties.empty()) converted.Add("properties", properties);
  return converted;
}

}  // namespace fairlead::aggregated
