#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pkg/core/inspection.h"
#include "pkg/core/views.h"
#include "test/integration/faults/allocator.h"
#include "test/integration/faults/api_server.h"

namespace fairlead::faults {

// What devices should cost, worked out from the API server's allocations. Of a claim's bound pods
// one pays: the oldest, among those that are not leaving if there are any.
class DeviceAccounts {
 public:
  // With `one_quota` both classes are charged as kGpu.
  DeviceAccounts(const ApiServer& api, bool one_quota) : api_(api), one_quota_(one_quota) {}

  void NoteSlicesChange(const std::string& node) { unsteady_nodes_.insert(node); }
  void NoteBind(const Pod& pod);

  // These five are in kGpu.
  [[nodiscard]] int64_t ChargeOf(const Pod& bound) const { return ChargeOf(bound, kGpu); }
  // The most that a pod could get there, if its claim is yet to be allocated.
  [[nodiscard]] int64_t MostFor(const Pod& pod, const Node& node) const;
  [[nodiscard]] int64_t ChargedTo(const std::string& queue) const;
  // The part of that which Fairlead must know of, however far its watches lag. Zero unless the pod,
  // which has just been bound, has added to it.
  [[nodiscard]] int64_t KnownAfterBind(const Pod& pod, const std::string& queue) const;
  // The most that it could add there, beside the pods that are `placed`.
  [[nodiscard]] int64_t CostOf(const Pod& pod, const Node& node, const Allocator::Devices& devices,
                               const Layout& placed) const;

  [[nodiscard]] std::optional<std::string> FindDifference(const QueueView& queue) const;
  [[nodiscard]] std::optional<std::string> FindDifference(const NodeView& node,
                                                          bool has_grants) const;

 private:
  [[nodiscard]] std::string ResourceOf(GpuClass gpu_class) const;
  [[nodiscard]] int64_t ChargedTo(const std::string& queue, const std::string& resource) const;
  [[nodiscard]] int64_t ChargeOf(const Pod& bound, const std::string& resource) const;
  [[nodiscard]] int64_t Count(const DeviceClaim& claim, const Allocation& allocation,
                              const std::string& resource) const;
  [[nodiscard]] int64_t LeastKnown(const DeviceClaim& claim) const;
  [[nodiscard]] int64_t MostOn(const Node& node, const Request& request) const;
  [[nodiscard]] const Pod* PayerOf(const std::string& claim) const;

  const ApiServer& api_;
  bool one_quota_;
  std::set<std::string> unsteady_nodes_;
  std::map<std::string, std::vector<Pod>> ever_bound_;  // By claim.
};

}  // namespace fairlead::faults
