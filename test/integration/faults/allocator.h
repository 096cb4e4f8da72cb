#pragma once

// kube-scheduler's choice of devices, written naively and sharing nothing with the core.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "test/integration/faults/api_server.h"
#include "test/integration/faults/filters.h"

namespace fairlead::faults {

// Those of the newest generation of its pool.
[[nodiscard]] std::vector<Gpu> GpusOn(const ApiServer& api, const std::string& node);

// The API server's allocations, and those that a search adds to its copy.
class Allocator {
 public:
  // What a pod is newly allocated.
  struct Devices {
    std::optional<Allocation> for_claim;
    std::optional<Allocation> for_extended_resource;
  };

  explicit Allocator(const ApiServer& api);

  // None if the pod cannot have its devices there, or if its claim or a class is missing.
  [[nodiscard]] std::optional<Devices> Find(const Pod& pod, const Node& node,
                                            const Layout& placed) const;
  void Take(const Pod& pod, const Devices& devices);
  void Release(const DeviceClaim& claim);

  [[nodiscard]] const std::set<Gpu>& taken() const { return taken_; }
  [[nodiscard]] bool HasItsClasses(const Requests& requests) const;

 private:
  const ApiServer* api_;
  std::set<Gpu> taken_;
  std::map<std::string, std::string> node_of_claim_;
};

[[nodiscard]] Requests RequestsForExtendedResource(const Pod& pod);

}  // namespace fairlead::faults
