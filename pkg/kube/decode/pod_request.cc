#include "pkg/kube/decode/pod_request.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "pkg/kube/decode/fields.h"

namespace fairlead::kube {
namespace {

constexpr std::string_view kHugePages = "hugepages-";

void AddTo(ResourceList& total, const ResourceList& more) {
  for (const auto& [name, quantity] : more) total[name] += quantity;
}

void RaiseTo(ResourceList& total, const ResourceList& floor) {
  for (const auto& [name, quantity] : floor) total[name] = std::max(total[name], quantity);
}

ResourceList Requests(json::Value holder) {
  return ReadResourceList(holder["resources"]["requests"]);
}

ResourceList Allocated(json::Value status) {
  return ReadResourceList(status["allocatedResources"]);
}

bool ResizeIsInfeasible(json::Value status) {
  const auto pending = FindItem(status["conditions"], "type", "PodResizePending");
  return pending && (*pending)["reason"].View() == "Infeasible";
}

struct InitNeeds {
  ResourceList sidecars;
  ResourceList peak;  // Of any other init container, with the sidecars that started before it.
};

InitNeeds OfInitContainers(json::Value spec, const auto& size_of) {
  InitNeeds needs;
  for (const json::Value container : spec["initContainers"].Items()) {
    if (IsSidecar(container)) {
      AddTo(needs.sidecars, size_of(container));
    } else {
      ResourceList step = size_of(container);
      AddTo(step, needs.sidecars);
      RaiseTo(needs.peak, step);
    }
  }
  return needs;
}

// What a pod's containers need together, if each needs size_of(container).
ResourceList Together(json::Value spec, const auto& size_of) {
  InitNeeds init = OfInitContainers(spec, size_of);
  ResourceList running = std::move(init.sidecars);
  for (const json::Value container : spec["containers"].Items()) AddTo(running, size_of(container));
  RaiseTo(running, init.peak);
  return running;
}

// In a pod's spec or status, which lists the two kinds of container apart.
std::optional<json::Value> FindContainer(json::Value containers, json::Value init_containers,
                                         json::Value container) {
  const std::string_view name = container["name"].View();
  return FindItem(containers, "name", name).or_else([&] {
    return FindItem(init_containers, "name", name);
  });
}

// The larger of what the node has allocated to the containers and what they run with. One of which
// it has said nothing counts for what it asks.
ResourceList HeldByContainers(json::Value spec, json::Value status) {
  bool any_reported = false;
  const auto sum = [&](auto read) {
    return Together(spec, [&](json::Value container) {
      const std::optional<json::Value> reported =
          FindContainer(status["containerStatuses"], status["initContainerStatuses"], container);
      if (!reported || !(*reported)["resources"].Exists()) return Requests(container);
      any_reported = true;
      return read(*reported);
    });
  };
  ResourceList held = sum(Requests);
  if (any_reported) RaiseTo(held, sum(Allocated));
  return held;
}

bool CanBePodLevel(std::string_view resource) {
  return resource == kCpu || resource == kMemory || resource.starts_with(kHugePages);
}

// With the default that the API server gives them, from 1.37 only after the mutating webhooks: a
// limit stands for a request that neither the pod nor its containers make.
ResourceList PodLevelRequests(json::Value spec, const ResourceList& of_containers) {
  ResourceList requests = Requests(spec);
  for (const auto& [name, limit] : ReadResourceList(spec["resources"]["limits"])) {
    if (name.starts_with(kHugePages) || !of_containers.contains(name))
      requests.emplace(name, limit);
  }
  return requests;
}

// `asked` is what the containers ask for together. During a resize a pod holds the larger of what
// it had and what it asks for, unless the node has turned the new size down.
Resources RequestOf(json::Value pod, ResourceList asked, const ResourceList& pod_level,
                    bool infeasible) {
  const json::Value spec = pod["spec"];
  const json::Value status = pod["status"];
  ResourceList total = std::move(asked);
  if (status["containerStatuses"].Exists() || status["initContainerStatuses"].Exists()) {
    if (infeasible) total.clear();
    RaiseTo(total, HeldByContainers(spec, status));
  }
  if (!pod_level.empty()) {
    const bool reported = status["resources"].Exists();
    ResourceList held = reported && infeasible ? ResourceList{} : pod_level;
    if (reported) {
      RaiseTo(held, Requests(status));
      RaiseTo(held, Allocated(status));
    }
    for (const auto& [name, quantity] : held) {
      if (pod_level.contains(name) && CanBePodLevel(name)) total[name] = quantity;
    }
  }
  AddTo(total, ReadResourceList(spec["overhead"]));

  Resources request = ToResources(total, /*margin=*/0);
  request.pods = 1;
  return request;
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
  return ToResources(OfInitContainers(spec, Requests).peak, /*margin=*/0).cpu;
}

Resources EffectiveRequest(json::Value pod, PodOrigin origin) {
  const json::Value spec = pod["spec"];
  ResourceList asked = Together(spec, Requests);
  const bool stored = origin == PodOrigin::kStored;
  const ResourceList pod_level = stored ? Requests(spec) : PodLevelRequests(spec, asked);
  // In a proposed resize, that condition is about an earlier one.
  return RequestOf(pod, std::move(asked), pod_level, stored && ResizeIsInfeasible(pod["status"]));
}

Result<Resources> DecodeResizedRequest(json::Value stored, json::Value proposed) {
  const json::Value wanted = proposed["spec"];
  const ResourceList asked = Together(stored["spec"], [&](json::Value container) {
    return Requests(FindContainer(wanted["containers"], wanted["initContainers"], container)
                        .value_or(container));
  });
  const auto with_pod_level_of = [&](json::Value spec) {
    return RequestOf(stored, asked, PodLevelRequests(spec, asked), /*infeasible=*/false);
  };
  // Whether the API server keeps new pod-level resources depends on its feature gates.
  const Resources if_dropped = with_pod_level_of(stored["spec"]);
  return proposed.Checked(if_dropped + (with_pod_level_of(wanted) - if_dropped).AtLeastZero());
}

}  // namespace fairlead::kube
