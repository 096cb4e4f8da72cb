#include "pkg/aggregated/discovery.h"

#include <format>

#include "pkg/aggregated/kinds.h"
#include "pkg/aggregated/schemas.h"
#include "pkg/http/sha256.h"

namespace fairlead::aggregated {
namespace {

using json::Array;
using json::Object;

constexpr std::string_view kKindExtension = "x-kubernetes-group-version-kind";

Object Group() {
  const Object version{{"groupVersion", kGroupVersion}, {"version", kVersion}};
  return {{"apiVersion", "v1"},
          {"kind", "APIGroup"},
          {"name", kGroup},
          {"versions", Array{version}},
          {"preferredVersion", version}};
}

// The garbage collector and the deletion of a namespace pass over what has no verb "delete".
Object Resources() {
  const auto resource = [](const Kind* kind) {
    return Object{{"name", kind->resource},
                  {"singularName", Lowercase(kind->name)},
                  {"namespaced", kind->namespaced},
                  {"kind", kind->name},
                  {"verbs", Array{"get", "list"}}};
  };
  return {{"apiVersion", "v1"},
          {"kind", "APIResourceList"},
          {"groupVersion", kGroupVersion},
          {"resources", Array::Of(Kinds(), resource)}};
}

Object Typed(std::string_view type, std::string_view description) {
  return {{"type", type}, {"description", description}};
}

Object GroupVersionKind(const Kind& kind) {
  return {{"group", kGroup}, {"version", kVersion}, {"kind", kind.name}};
}

Object SchemaOf(const Kind& kind) {
  const Object properties{{"apiVersion", Typed("string", kGroupVersion)},
                          {"kind", Typed("string", kind.name)},
                          {"metadata", Typed("object", "The standard metadata of an object.")},
                          {"status", Schemas().StatusSchema(kind)}};
  return Typed("object", kind.description)
      .Add("properties", properties)
      .Add(kKindExtension, Array{GroupVersionKind(kind)});
}

// `kubectl explain` finds a resource's kind by this path.
void AddPath(Object& paths, const Kind& kind, std::string_view schema) {
  const auto parameter = [](std::string_view name) {
    return Object{
        {"name", name}, {"in", "path"}, {"required", true}, {"schema", Object{{"type", "string"}}}};
  };
  Array parameters{parameter("name")};
  if (kind.namespaced) parameters.Add(parameter("namespace"));
  const Object reference{{"$ref", std::format("#/components/schemas/{}", schema)}};
  const Object found{{"description", "OK"},
                     {"content", Object{{"application/json", Object{{"schema", reference}}}}}};
  const Object get{{"responses", Object{{"200", found}}},
                   {"x-kubernetes-action", "get"},
                   {kKindExtension, GroupVersionKind(kind)}};
  paths.Add(std::format("/apis/{}{}/{}/{{name}}", kGroupVersion,
                        kind.namespaced ? "/namespaces/{namespace}" : "", kind.resource),
            Object{{"parameters", parameters}, {"get", get}});
}

Object Info() { return {{"title", "Fairlead"}, {"version", kVersion}}; }

// Clients read version 3, but the API server logs errors for as long as there is none of version 2.
Object EmptySwagger() { return {{"swagger", "2.0"}, {"info", Info()}, {"paths", Object()}}; }

Object OpenApi() {
  Object paths;
  Object schemas;
  for (const Kind* kind : Kinds()) {
    const std::string schema = std::format("io.fairlead.{}.{}", kVersion, kind->name);
    AddPath(paths, *kind, schema);
    schemas.Add(schema, SchemaOf(*kind));
  }
  return {{"openapi", "3.0.0"},
          {"info", Info()},
          {"paths", paths},
          {"components", Object{{"schemas", schemas}}}};
}

}  // namespace

StringMap<std::string> DiscoveryDocuments() {
  const std::string version_path = std::format("apis/{}", kGroupVersion);
  const std::string open_api_path = "/openapi/v3/" + version_path;
  const std::string open_api = OpenApi().ToString();
  const Object link{
      {"serverRelativeURL", std::format("{}?hash={}", open_api_path, http::Sha256(open_api))}};
  return {{std::format("/apis/{}", kGroup), Group().ToString()},
          {'/' + version_path, Resources().ToString()},
          {"/openapi/v2", EmptySwagger().ToString()},
          {"/openapi/v3", Object{{"paths", Object{{version_path, link}}}}.ToString()},
          {open_api_path, open_api}};
}

}  // namespace fairlead::aggregated
