#include "test/integration/faults/device_objects.h"

#include <array>
#include <format>
#include <utility>

#include "pkg/json/writer.h"

namespace fairlead::faults {
namespace {

using json::Array;
using json::Object;

constexpr std::string_view kDriver = "gpu.example.com";

Object Metadata(const std::string& ns, const std::string& name, int64_t version) {
  Object metadata{{"name", name}, {"resourceVersion", std::to_string(version)}};
  if (!ns.empty()) metadata.Add("namespace", ns);
  return metadata;
}

Object Cel(std::string_view expression) { return {{"cel", Object{{"expression", expression}}}}; }

Object Encode(Choice::Selector selector) {
  constexpr std::array kExpressions = {
      "true", "device.attributes['gpu.example.com'].model == 'small'",
      "device.capacity['gpu.example.com'].memory.compareTo(quantity('40Gi')) >= 0",
      "device.attributes['gpu.example.com'].model.startsWith('l')"};
  return Cel(kExpressions.at(std::to_underlying(selector)));
}

Object Encode(const Choice& choice) {
  Object encoded{{"deviceClassName", NameOf(choice.gpu_class)},
                 {"allocationMode", choice.all ? "All" : "ExactCount"}};
  if (!choice.all) encoded.Add("count", choice.count);
  if (choice.admin) encoded.Add("adminAccess", true);
  if (choice.selector != Choice::Selector::kNone) {
    encoded.Add("selectors", Array{Encode(choice.selector)});
  }
  return encoded;
}

Object Spec(const Requests& requests) {
  Array encoded;
  for (size_t i = 0; i < requests.size(); ++i) {
    Object request{{"name", std::format("r{}", i)}};
    if (requests[i].size() == 1) {
      encoded.Add(request.Add("exactly", Encode(requests[i].front())));
      continue;
    }
    Array choices;
    for (size_t j = 0; j < requests[i].size(); ++j) {
      choices.Add(Encode(requests[i][j]).Add("name", std::format("c{}", j)));
    }
    encoded.Add(request.Add("firstAvailable", choices));
  }
  return {{"devices", Object{{"requests", encoded}}}};
}

std::string NameOf(const Gpu& gpu) { return std::format("gpu-{}", gpu.index); }

Object Encode(const DeviceClaim& claim, const Allocation& allocation) {
  const Array results = Array::Of(allocation.results, [&](const Allocation::Result& result) {
    std::string request = std::format("r{}", result.request);
    if (claim.requests.at(result.request).size() > 1) request += std::format("/c{}", result.choice);
    return Object{{"request", request},
                  {"driver", kDriver},
                  {"pool", result.gpu.node},
                  {"device", NameOf(result.gpu)},
                  {"adminAccess", claim.ChoiceOf(result).admin}};
  });
  const Object in{{"key", "metadata.name"}, {"operator", "In"}, {"values", Array{allocation.node}}};
  const Array terms{Object{{"matchFields", Array{in}}}};
  return {{"devices", Object{{"results", results}}},
          {"nodeSelector", Object{{"nodeSelectorTerms", terms}}}};
}

}  // namespace

std::string NameOf(GpuClass gpu_class) { return gpu_class == GpuClass::kAny ? "any" : "large"; }

std::string ToJson(GpuClass gpu_class, int64_t version) {
  Array selectors{Cel("device.driver == 'gpu.example.com'")};
  Object spec;
  if (gpu_class == GpuClass::kAny) {
    spec.Add("extendedResourceName", kGpu);
  } else {
    selectors.Add(Encode(Choice::Selector::kLarge));
  }
  return Object{{"metadata", Metadata("", NameOf(gpu_class), version)},
                {"spec", spec.Add("selectors", selectors)}}
      .ToString();
}

bool Gpu::IsLarge() const {
  const int kind = node.back() % 3;
  return kind == 2 || (kind == 1 && index % 2 == 0);
}

std::string Slice::ToJson(int64_t version) const {
  const Array devices = Array::Of(gpus, [](const Gpu& gpu) {
    const Object model{{"string", gpu.IsLarge() ? "large" : "small"}};
    const Object memory{{"value", gpu.IsLarge() ? "80Gi" : "16Gi"}};
    return Object{{"name", NameOf(gpu)},
                  {"attributes", Object{{"model", model}}},
                  {"capacity", Object{{"memory", memory}}}};
  });
  const Object spec{{"driver", kDriver},
                    {"nodeName", node},
                    {"pool", Object{{"name", node}, {"generation", generation}}},
                    {"devices", devices}};
  return Object{{"metadata", Metadata("", name, version)}, {"spec", spec}}.ToString();
}

bool Choice::Selects(const Gpu& gpu) const {
  if (gpu_class == GpuClass::kLarge && !gpu.IsLarge()) return false;
  return selector == Selector::kNone || gpu.IsLarge() == (selector != Selector::kSmall);
}

std::string ClaimTemplate::ToJson(int64_t version) const {
  return Object{{"metadata", Metadata(ns, name, version)},
                {"spec", Object{{"spec", Spec(requests)}}}}
      .ToString();
}

void DeviceClaim::Deallocate() {
  if (allocation) earlier.push_back(std::move(*allocation));
  allocation.reset();
  reserved_for.clear();
}

std::string DeviceClaim::ToJson() const {
  Object metadata = Metadata(ns, name, version);
  if (!owner.empty()) {
    metadata.Add("ownerReferences", Array{Object{{"kind", "Pod"}, {"uid", owner}}});
    metadata.Add("annotations",
                 for_extended_resource
                     ? Object{{"resource.kubernetes.io/extended-resource-claim", "true"}}
                     : Object{{"resource.kubernetes.io/pod-claim-name", kPodClaimName}});
  }
  Object status{{"reservedFor", Array::Of(reserved_for, [](const std::string& uid) {
                   return Object{{"resource", "pods"}, {"uid", uid}};
                 })}};
  if (allocation) status.Add("allocation", Encode(*this, *allocation));
  return Object{{"metadata", metadata}, {"spec", Spec(requests)}, {"status", status}}.ToString();
}

}  // namespace fairlead::faults
