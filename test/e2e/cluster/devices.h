#pragma once

// A fake driver of devices, which needs no hardware.

#include <format>
#include <string>

#include "test/harness/rig/cluster.h"

namespace fairlead::rig {

inline const std::string kDeviceApi = "/apis/resource.k8s.io/v1/";
inline const std::string kDriver = "gpu.example.com";  // And the name of its class.

[[nodiscard]] inline json::Array Cel(std::string_view expression) {
  return {json::Object{{"cel", json::Object{{"expression", expression}}}}};
}

inline void AddDeviceClass(const Api& api, json::Object spec = {}) {
  spec.Add("selectors", Cel(std::format("device.driver == '{}'", kDriver)));
  api.Create(kDeviceApi + "deviceclasses",
             {{"metadata", json::Object{{"name", kDriver}}}, {"spec", spec}});
}

// Gives the node a device of each of those models.
inline void AddSlice(const Api& api, std::string_view node,
                     const std::vector<std::string>& models) {
  using json::Object;
  json::Array devices;
  for (size_t i = 0; i < models.size(); ++i) {
    devices.Add(Object{{"name", std::format("gpu-{}", i)},
                       {"attributes", Object{{"model", Object{{"string", models[i]}}}}}});
  }
  const Object spec{{"driver", kDriver},
                    {"nodeName", node},
                    {"pool", Object{{"name", node}, {"generation", 1}, {"resourceSliceCount", 1}}},
                    {"devices", devices}};
  api.Create(kDeviceApi + "resourceslices", {{"metadata", Object{{"name", node}}}, {"spec", spec}});
}

// The spec of a claim with one request, which has these fields beside its class.
[[nodiscard]] inline json::Object Exactly(json::Object fields) {
  const json::Object request{{"name", "gpu"}, {"exactly", fields.Add("deviceClassName", kDriver)}};
  return {{"devices", json::Object{{"requests", json::Array{request}}}}};
}

inline void AddResourceClaim(const Api& api, std::string_view ns, std::string_view name,
                             const json::Object& spec) {
  api.Create(std::format("{}namespaces/{}/resourceclaims", kDeviceApi, ns),
             {{"metadata", json::Object{{"name", name}}}, {"spec", spec}});
}

[[nodiscard]] inline Pod Claiming(Pod pod, std::string_view name,
                                  std::string_view field = "resourceClaimName") {
  return pod.Spec("resourceClaims", json::Array{json::Object{{"name", "gpu"}, {field, name}}});
}

}  // namespace fairlead::rig
