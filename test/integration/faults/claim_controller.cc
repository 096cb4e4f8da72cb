#include "test/integration/faults/claim_controller.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace fairlead::faults {

using namespace std::chrono_literals;

void ClaimController::Start() {
  Spawn([this] {
    while (!stopped_) {
      if (!Step()) Wait(&api_);
      Sleep(is_slow && OneIn(20) ? UpTo(4s) : UpTo(20ms));
    }
  });
}

void ClaimController::Stop() {
  stopped_ = true;
  NotifyAll(&api_);
}

bool ClaimController::Step() {
  return std::ranges::any_of(std::views::values(api_.pods()),
                             [&](const Pod& pod) { return MakeClaim(pod) || TendBound(pod); }) ||
         std::ranges::any_of(std::views::values(api_.device_claims()),
                             [&](const DeviceClaim& claim) { return Release(claim); });
}

// The claim comes first, and then the pod's status that names it.
bool ClaimController::MakeClaim(const Pod& pod) {
  if (!pod.device_claim.empty()) return false;
  const auto source = api_.templates().find(pod.claim_template);
  if (source == api_.templates().end()) return false;
  const std::string name = pod.uid + "-gpus";
  if (api_.FindDeviceClaim(name) != nullptr) {
    api_.NameClaim(pod, &Pod::device_claim, name);
  } else {
    api_.Put(DeviceClaim{
        .ns = pod.ns, .name = name, .requests = source->second.requests, .owner = pod.uid});
  }
  return true;
}

bool ClaimController::TendBound(const Pod& pod) {
  if (pod.node.empty() || !pod.WantsDevices()) return false;
  const auto is_here = [&](const DeviceClaim* claim) {
    return claim != nullptr && claim->IsAllocatedOn(pod.node);
  };
  const DeviceClaim* claim = api_.FindDeviceClaim(pod.device_claim);
  const DeviceClaim* extended = api_.FindDeviceClaim(pod.extended_claim);
  const bool needs_extended =
      extended != nullptr || (pod.gpus > 0 && AdvertisedGpus(pod.node, api_.serves_devices) == 0);
  if ((pod.HasDeviceClaim() && !is_here(claim)) || (needs_extended && !is_here(extended))) {
    journal_.Note("bound without its devices", pod.name);
    api_.Delete(pod);
    return true;
  }
  if (claim == nullptr || claim->reserved_for.contains(pod.uid)) return false;
  DeviceClaim reserved = *claim;
  reserved.reserved_for.insert(pod.uid);
  api_.Put(std::move(reserved));
  return true;
}

// A claim that nobody has reserved stays allocated.
bool ClaimController::Release(const DeviceClaim& claim) {
  const auto is_gone = [&](const std::string& uid) { return !Exists(uid); };
  if (std::ranges::any_of(claim.reserved_for, is_gone)) {
    DeviceClaim released = claim;
    std::erase_if(released.reserved_for, is_gone);
    if (released.reserved_for.empty()) released.Deallocate();
    api_.Put(std::move(released));
    return true;
  }
  if (claim.owner.empty() || Exists(claim.owner)) return false;
  api_.DeleteDeviceClaim(claim.name);
  return true;
}

bool ClaimController::Exists(const std::string& uid) const {
  return std::ranges::contains(std::views::values(api_.pods()), uid, &Pod::uid);
}

}  // namespace fairlead::faults
