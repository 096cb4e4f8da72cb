#include "test/integration/faults/device_workload.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "test/integration/faults/claim_writes.h"

namespace fairlead::faults {
namespace {

using namespace std::chrono_literals;
using enum Choice::Selector;

constexpr int kGpusPerSlice = 2;

Choice DrawChoice() {
  Choice choice{.count = OneIn(3) ? 2 : 1};
  if (OneIn(6)) {
    choice.gpu_class = GpuClass::kLarge;
  } else if (OneIn(3)) {
    choice.selector = static_cast<Choice::Selector>(1 + Pick(3));
  }
  return choice;
}

Requests DrawRequests() {
  Choice choice = DrawChoice();
  switch (Pick(10)) {
    case 0:
      choice.all = true;
      return {{choice}};
    case 1:
      choice.all = OneIn(2);
      choice.admin = true;
      return {{choice}};
    case 2:
    case 3:
      return {{choice, DrawChoice()}};
    case 4:
      return {{DrawChoice()}, {choice}};
    default:
      return {{choice}};
  }
}

// The one claim of its namespace that pods of any job and queue use.
std::string CommonClaim(const std::string& ns) { return "common-" + ns; }

}  // namespace

void DeviceWorkload::Install() {
  if (!api_.serves_devices) return;
  api_.Put(GpuClass::kAny);
  if (!OneIn(6)) api_.Put(GpuClass::kLarge);
  for (int i = 0; i < features_.NodeCount(); ++i) {
    for (const int part : {0, 1}) Publish(std::format("n{}", i), part, generation_);
  }
  for (const char* ns : {"x", "y"}) {
    api_.Put(DeviceClaim{.ns = ns, .name = CommonClaim(ns), .requests = DrawRequests()});
  }
}

void DeviceWorkload::Equip(std::vector<Pod>& job) {
  const std::string ns = job.front().ns;
  const std::string name = job.front().application;
  if (!job.front().node.empty() || OneIn(5)) return;
  // A master that starts with its workers is planned as if each had the claim to itself.
  const bool may_share = !job.front().master || !job.front().affinity;
  const int dice = api_.serves_devices ? Pick(may_share ? 10 : 7) : 0;
  const int gpus = dice < 2 || OneIn(12) ? 1 + Pick(2) : 0;
  for (Pod& pod : job) {
    pod.gpus = gpus;
    if (dice >= 2 && dice < 7) pod.claim_template = name;
    if (dice == 7) pod.device_claim = name;
    if (dice > 7) pod.device_claim = CommonClaim(ns);
  }
  if (!job.front().claim_template.empty()) {
    Provide([this, made = ClaimTemplate{ns, name, DrawRequests()}] { api_.Put(made); });
  } else if (job.front().device_claim == name) {
    Provide([this, made = DeviceClaim{ns, name, DrawRequests()}] { api_.Put(made); });
  }
}

void DeviceWorkload::Provide(std::function<void()> create) {
  if (!OneIn(4)) {
    create();
  } else if (!OneIn(4)) {
    later_(UpTo(15s), [this, create = std::move(create)] {
      journal_.Note("late claim or template");
      create();
    });
  }
}

void DeviceWorkload::Republish(const std::string& node) {
  journal_.Note("new slices", node);
  const int64_t generation = ++generation_;
  const int first = Pick(2);
  Publish(node, first, generation);
  later_(UpTo(3s), [this, node, first, generation] { Publish(node, 1 - first, generation); });
}

void DeviceWorkload::Publish(const std::string& node, int part, int64_t generation) {
  if (AdvertisedGpus(node, api_.serves_devices) > 0) return;
  Slice slice{.name = std::format("{}-{}", node, part), .node = node, .generation = generation};
  for (int i = OneIn(2) ? kGpusPerSlice : Pick(kGpusPerSlice); i > 0; --i) {
    slice.gpus.push_back({node, (part * kGpusPerSlice) + kGpusPerSlice - i});
  }
  if (slice.gpus.empty()) {
    api_.DeleteSlice(slice.name);
  } else {
    api_.Put(std::move(slice));
  }
}

void DeviceWorkload::ToggleLargeClass() {
  if (api_.gpu_classes().contains(GpuClass::kLarge)) {
    api_.Delete(GpuClass::kLarge);
  } else {
    api_.Put(GpuClass::kLarge);
  }
}

void DeviceWorkload::AddForeignPod(int number) {
  Pod pod = DrawForeignPod(number, {});
  const std::string node = DrawNodeName(features_);
  pod.node = pod.nominated_node = "";
  pod.device_claim = OneIn(4) ? CommonClaim(pod.ns) : pod.name;
  if (pod.device_claim == pod.name) {
    api_.Put(DeviceClaim{.ns = pod.ns, .name = pod.name, .requests = DrawRequests()});
  }
  api_.Create(pod);
  if (!AllocateAndReserve(api_, journal_, pod, node, {})) {
    api_.Delete(pod);
    return;
  }
  journal_.Note("foreign allocation", pod.name);
  later_(UpTo(2s), [this, pod, node] {
    if (api_.Find(pod.name, pod.uid) != nullptr) api_.BindForeign(pod, node);
  });
}

bool DeviceWorkload::IsObscure(const Pod& pod) const {
  const auto is_obscure = [](const auto& objects, const std::string& name) {
    const auto found = objects.find(name);
    return found != objects.end() &&
           std::ranges::contains(found->second.requests | std::views::join, kObscure,
                                 &Choice::selector);
  };
  return is_obscure(api_.device_claims(), pod.device_claim) ||
         is_obscure(api_.templates(), pod.claim_template);
}

}  // namespace fairlead::faults
