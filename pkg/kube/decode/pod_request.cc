#include "pkg/kube/decode/pod_request.h"

#include <algorithm>

#include "pkg/kube/decode/fields.h"

namespace fairlead::kube {
namespace {

void AddTo(ResourceList& total, const ResourceList& more) {
  for (const auto& [name, quantity] : more) total[name] += quantity;
}

void RaiseTo(ResourceList& total, const ResourceList& floor) {
  for (const auto& [name, quantity] : floor) total[name] = std::max(total[name], quantity);
}

ResourceList Requests(json::Value holder) {
  return ReadResourceList(holder["resources"]["requests"]);
}

bool ResizeIsInfeasible(json::Value status) {
  const auto pending = FindItem(status["conditions"], "type", "PodResizePending");
  return pending && (*pending)["reason"].View() == "Infeasible";
}

// During a resize, a container or a pod holds the larger of what it had and what it asks for,
// unless the node has turned the new size down.
ResourceList Held(json::Value spec, std::optional<json::Value> status, bool infeasible) {
  if (!status || !(*status)["resources"].Exists()) return Requests(spec);
  ResourceList held = Requests(*status);
  RaiseTo(held, ReadResourceList((*status)["allocatedResources"]));
  if (!infeasible) RaiseTo(held, Requests(spec));
  return held;
}

ResourceList ContainersRequest(json::Value spec, json::Value status, bool infeasible) {
  const auto held = [&](json::Value container, std::string_view statuses) {
    return Held(container, FindItem(status[statuses], "name", container["name"].View()),
                infeasible);
  };
  ResourceList running;
  ResourceList start_up_peak;
  for (const json::Value container : spec["initContainers"].Items()) {
    if (IsSidecar(container)) {
      AddTo(running, held(container, "initContainerStatuses"));
    } else {
      ResourceList step = Requests(container);
      AddTo(step, running);
      RaiseTo(start_up_peak, step);
    }
  }
  for (const json::Value container : spec["containers"].Items()) {
    AddTo(running, held(container, "containerStatuses"));
  }
  RaiseTo(running, start_up_peak);
  return running;
}

bool CanBePodLevel(std::string_view resource) {
  return resource == kCpu || resource == kMemory || resource.starts_with("hugepages-");
}

}  // namespace

bool IsSidecar(json::Value init_container) {
  return init_container["restartPolicy"].View() == "Always";
}

int64_t RequestedMillicores(json::Value container) {
  return ToResources(Requests(container), /*margin=*/0).cpu;
}

int64_t OverheadMillicores(json::Value spec) {
  return ToResources(ReadResourceList(spec["overhead"]), /*margin=*/0).cpu;
}

int64_t StartUpMillicores(json::Value spec) {
  int64_t sidecars = 0;
  int64_t peak = 0;
  for (const json::Value container : spec["initContainers"].Items()) {
    if (IsSidecar(container)) {
      sidecars += RequestedMillicores(container);
    } else {
      peak = std::max(peak, sidecars + RequestedMillicores(container));
    }
  }
  return peak;
}

Resources EffectiveRequest(json::Value pod, PodOrigin origin) {
  const json::Value spec = pod["spec"];
  const json::Value status = pod["status"];
  // In a proposed resize, that condition is about an earlier one.
  const bool infeasible = origin == PodOrigin::kStored && ResizeIsInfeasible(status);

  ResourceList total = ContainersRequest(spec, status, infeasible);
  if (const ResourceList pod_level = Requests(spec); !pod_level.empty()) {
    for (const auto& [name, quantity] : Held(spec, status, infeasible)) {
      if (pod_level.contains(name) && CanBePodLevel(name)) total[name] = quantity;
    }
  }
  AddTo(total, ReadResourceList(spec["overhead"]));

  Resources request = ToResources(total, /*margin=*/0);
  request.pods = 1;
  return request;
}

}  // namespace fairlead::kube
