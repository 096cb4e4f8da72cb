#include "test/integration/faults/claim_writes.h"

#include <format>
#include <utility>

#include "test/integration/faults/allocator.h"

namespace fairlead::faults {
namespace {

void NoteAllocation(Journal& journal, const DeviceClaim& claim, const Allocation& allocation) {
  const Allocation::Result& first = allocation.results.front();
  if (first.choice > 0) journal.Note("later choice", claim.name);
  if (claim.ChoiceOf(first).all) journal.Note("all devices", claim.name);
  if (claim.ChoiceOf(first).admin) journal.Note("admin access", claim.name);
}

}  // namespace

bool AllocateAndReserve(ApiServer& api, Journal& journal, const Pod& pod, const std::string& node,
                        const Layout& placed) {
  const Pod* stored = api.Find(pod.name, pod.uid);
  if (stored == nullptr || !stored->node.empty() || api.FindNode(node) == nullptr) return false;
  const auto devices = Allocator(api).Find(pod, *api.FindNode(node), placed);
  if (!devices) return false;
  if (pod.HasDeviceClaim()) {
    DeviceClaim claim = *api.FindDeviceClaim(pod.device_claim);
    if (devices->for_claim) {
      claim.allocation = devices->for_claim;
      NoteAllocation(journal, claim, *devices->for_claim);
    }
    claim.reserved_for.insert(pod.uid);
    if (claim.reserved_for.size() > 1) journal.Note("shared claim", claim.name);
    api.Put(std::move(claim));
  }
  if (devices->for_extended_resource) {
    const std::string name = std::format("{}-extended-{}", pod.name, stored->version);
    journal.Note("extended resource", name);
    api.Put(DeviceClaim{.ns = pod.ns,
                        .name = name,
                        .requests = RequestsForExtendedResource(pod),
                        .owner = pod.uid,
                        .for_extended_resource = true,
                        .allocation = devices->for_extended_resource,
                        .reserved_for = {pod.uid}});
    api.NameClaim(pod, &Pod::extended_claim, name);
  }
  return true;
}

void Unreserve(ApiServer& api, Journal& journal, const Pod& pod) {
  DeleteExtendedClaim(api, pod);
  const DeviceClaim* stored = api.FindDeviceClaim(pod.device_claim);
  if (stored == nullptr || !stored->reserved_for.contains(pod.uid)) return;
  journal.Note("left allocated", stored->name);
  DeviceClaim claim = *stored;
  claim.reserved_for.erase(pod.uid);
  api.Put(std::move(claim));
}

void DeleteExtendedClaim(ApiServer& api, const Pod& pod) {
  if (const Pod* stored = api.Find(pod.name, pod.uid))
    api.DeleteDeviceClaim(stored->extended_claim);
}

bool MayDeallocate(const DeviceClaim& claim, const Pod& pod) {
  return claim.allocation && claim.reserved_for.size() == claim.reserved_for.count(pod.uid);
}

void DeallocateUnused(ApiServer& api, Journal& journal, const Pod& pod) {
  const DeviceClaim* stored = api.FindDeviceClaim(pod.device_claim);
  if (stored == nullptr || !MayDeallocate(*stored, pod)) return;
  journal.Note("deallocation", stored->name);
  DeviceClaim claim = *stored;
  claim.Deallocate();
  api.Put(std::move(claim));
}

}  // namespace fairlead::faults
