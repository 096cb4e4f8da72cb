#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {

inline const std::string kDeviceClass = "gpu.example.com";
inline const std::string kDevice = "example.com/gpu";  // As which that class is charged.

// So many devices of that class, and of that model if one is given.
DeviceChoice Devices(int64_t count, const std::string& model = "");
DeviceChoice AllDevices();
PodEdit Claiming(std::string claim);

// Gives a ModelCluster a driver, kube-scheduler's allocation of devices, and the controller that
// frees a claim's devices after its last pod.
class ModelDevices {
 public:
  explicit ModelDevices(ModelCluster& cluster);

  void AddClass(const DeviceClassInfo& device_class);
  // A node with a device of each of those models.
  void AddNode(const std::string& name, const std::vector<std::string>& models, Labels labels = {});
  void AddClaim(const std::string& name, std::vector<DeviceRequest> requests);
  // As ModelCluster::AddJob. Each pod has a claim of its own name.
  void AddJob(const std::string& name, const std::string& queue, int pods,
              const DeviceRequest& request, const PodEdit& edit = {});
  void Allocate(const std::string& claim, const std::string& node);
  void FreeUnused();

  [[nodiscard]] int64_t Used(const std::string& queue = "root") {
    return cluster_.Queue(queue).used.Get(kDevice);
  }

  bool frees_at_once = true;
  std::string partitions_on;  // That node's devices are published as partitions.

 private:
  [[nodiscard]] std::optional<DeviceAllocation> Plan(const ResourceClaimInfo& claim,
                                                     const std::string& node) const;
  [[nodiscard]] bool IsTaken(const std::string& node, const std::string& device) const;
  void Publish(const ResourceClaimInfo& claim);

  ModelCluster& cluster_;
  std::vector<DeviceClassInfo> classes_;
  std::map<std::string, ResourceSliceInfo> slices_;  // Each is named like its node, and its pool.
  std::map<std::string, ResourceClaimInfo> claims_;
};

}  // namespace fairlead
