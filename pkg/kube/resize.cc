#include "pkg/kube/resize.h"

#include <algorithm>
#include <utility>

#include "pkg/kube/decode/pod_request.h"

namespace fairlead::kube {
namespace {

using json::Object;

std::vector<CpuSize> ReadSizes(json::Value pod) {
  const bool guaranteed = pod["status"]["qosClass"].View() == "Guaranteed";
  std::vector<CpuSize> sizes;
  const auto add = [&](json::Value container, bool sidecar) {
    if (const int64_t millicores = RequestedMillicores(container); millicores > 0) {
      sizes.push_back({container["name"].Text(), sidecar, millicores, guaranteed});
    }
  };
  for (const json::Value container : pod["spec"]["initContainers"].Items()) {
    if (IsSidecar(container)) add(container, true);
  }
  for (const json::Value container : pod["spec"]["containers"].Items()) add(container, false);
  return sizes;
}

// Takes `excess` off in proportion to what each can give, which is `spare` in all.
std::vector<CpuSize> Reduced(std::vector<CpuSize> sizes, int64_t excess, int64_t spare) {
  for (CpuSize& size : sizes) {
    if (excess == 0) break;
    const int64_t own_spare = size.millicores - 1;
    const auto cut = static_cast<int64_t>(((__int128_t{excess} * own_spare) + (spare / 2)) / spare);
    size.millicores -= cut;
    excess -= cut;
    spare -= own_spare;
  }
  return sizes;
}

}  // namespace

Result<ShrinkPlan> PlanShrink(json::Value pod, int64_t millicores) {
  const json::Value spec = pod["spec"];
  if (spec["resources"]["requests"]["cpu"].Exists()) {
    return Fail("its CPU is requested for the whole pod; request it for the containers instead");
  }
  ShrinkPlan plan{.before = ReadSizes(pod)};
  const int64_t budget = millicores - OverheadMillicores(spec);
  int64_t total = 0;
  for (const CpuSize& size : plan.before) total += size.millicores;
  // With less than the budget, the init containers must be what makes up the size.
  const int64_t start_up = StartUpMillicores(spec);
  if (budget < std::max(start_up, std::ssize(plan.before)) || budget > std::max(start_up, total)) {
    return Fail("its containers cannot be brought to {}m of CPU", budget);
  }
  plan.after =
      Reduced(plan.before, std::max<int64_t>(total - budget, 0), total - std::ssize(plan.before));
  return pod.Checked(std::move(plan));
}

Object ResizedSpec(const std::vector<CpuSize>& sizes) {
  json::Array containers;
  json::Array sidecars;
  for (const CpuSize& size : sizes) {
    const Object cpu{{"cpu", std::format("{}m", size.millicores)}};
    Object resources{{"requests", cpu}};
    if (size.sets_limit) resources.Add("limits", cpu);
    (size.sidecar ? sidecars : containers)
        .Add(Object{{"name", size.container}, {"resources", resources}});
  }
  Object spec;
  if (!sidecars.empty()) spec.Add("initContainers", sidecars);
  if (!containers.empty()) spec.Add("containers", containers);
  return spec;
}

}  // namespace fairlead::kube
