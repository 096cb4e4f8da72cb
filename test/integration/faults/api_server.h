#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/http/client.h"
#include "pkg/json/reader.h"
#include "test/integration/faults/device_objects.h"
#include "test/integration/faults/journal.h"
#include "test/integration/faults/objects.h"

namespace fairlead::faults {

enum class Kind : uint8_t {
  kPods,
  kNodes,
  kNamespaces,
  kClaims,
  kVolumes,
  kStorageClasses,
  kDeviceClasses,
  kSlices,
  kDeviceClaims,
  kTemplates
};
inline constexpr std::array kKinds = {Kind::kPods,          Kind::kNodes,   Kind::kNamespaces,
                                      Kind::kClaims,        Kind::kVolumes, Kind::kStorageClasses,
                                      Kind::kDeviceClasses, Kind::kSlices,  Kind::kDeviceClaims,
                                      Kind::kTemplates};
inline constexpr std::array kDeviceKinds = {Kind::kDeviceClasses, Kind::kSlices,
                                            Kind::kDeviceClaims, Kind::kTemplates};
inline constexpr std::array kStorageKinds = {Kind::kClaims, Kind::kVolumes, Kind::kStorageClasses};

// The kind that a list or a watch is for. None for other calls.
[[nodiscard]] std::optional<Kind> KindOf(std::string_view target);
[[nodiscard]] std::string_view QueryValue(std::string_view target, std::string_view key);
[[nodiscard]] http::Reply ErrorReply(int status, std::string_view message);

struct Lease {
  static constexpr std::chrono::seconds kDuration{10};
  std::string holder;
  TimePoint renewed;
};

// Counts of the events after which kube-scheduler may try a pod again.
struct Changes {
  int64_t openings = 0;  // Room has come free, or a node has changed.
  int64_t arrivals = 0;  // A pod was bound, or a node was deleted.
  int64_t volumes = 0;
  int64_t devices = 0;  // Some have come free, or a slice or a class was written.
  int64_t node_losses = 0;
};

// A model of the API server, which answers every call rightly and at once. Faults are the
// network's. Each change notifies the server's address, and that of the kind's history.
class ApiServer {
 public:
  struct Event {
    int64_t version = 0;
    std::string line;
  };
  using Pods = std::map<std::string, Pod, std::less<>>;  // By name, whatever the namespace.

  explicit ApiServer(Journal& journal) : journal_(journal) {}

  [[nodiscard]] http::Reply Handle(const http::Call& call);  // Any of Fairlead's but a watch.

  // Writes by everybody else.
  void Put(Node node);
  void DeleteNode(const std::string& name);
  void Put(Claim claim);  // With its volume.
  void Create(Pod pod);
  void BindForeign(const Pod& pod, std::string node);
  void Delete(const Pod& pod);
  void Report(const Pod& pod, std::string reason, std::string message);
  void Request(const Pod& pod, std::string Pod::* field, std::string request);
  void Put(GpuClass gpu_class);
  void Delete(GpuClass gpu_class);
  void Put(Slice slice);
  void DeleteSlice(const std::string& name);
  void Put(ClaimTemplate claim_template);
  void Put(DeviceClaim claim);
  void DeleteDeviceClaim(const std::string& name);
  void NameClaim(const Pod& pod, std::string Pod::* field, const std::string& claim);
  void LabelConfigMaps();                      // Which changes only their versions.
  void Compact() { compacted_ = ++version_; }  // No earlier watch or list can be resumed.

  [[nodiscard]] const Pods& pods() const { return pods_; }
  [[nodiscard]] const Pod* Find(const std::string& name, const std::string& uid) const;
  [[nodiscard]] const std::map<std::string, Node>& nodes() const { return nodes_; }
  [[nodiscard]] const Node* FindNode(const std::string& name) const;
  [[nodiscard]] const std::map<std::string, Claim>& claims() const { return claims_; }  // By name.
  [[nodiscard]] const std::set<GpuClass>& gpu_classes() const { return gpu_classes_; }
  [[nodiscard]] const std::map<std::string, Slice>& slices() const { return slices_; }
  [[nodiscard]] const std::map<std::string, ClaimTemplate>& templates() const { return templates_; }
  [[nodiscard]] const std::map<std::string, DeviceClaim>& device_claims() const {
    return device_claims_;
  }
  [[nodiscard]] const DeviceClaim* FindDeviceClaim(const std::string& name) const;
  [[nodiscard]] const std::vector<std::string>& our_uids() const { return our_uids_; }  // Ever.
  [[nodiscard]] const Changes& changes() const { return changes_; }

  [[nodiscard]] const std::vector<Event>& history(Kind kind) const {
    return histories_.at(std::to_underlying(kind));
  }
  [[nodiscard]] int64_t compacted() const { return compacted_; }

  Lease lease;
  bool serves_resize = true;      // As from Kubernetes 1.33.
  bool serves_devices = false;    // As from 1.34.
  std::optional<Kind> forbidden;  // To Fairlead.
  TimePoint config_maps_forbidden_until;
  TimePoint budgets_refuse_until = kNever;   // One eviction in four.
  std::function<void(const Pod&)> on_bound;  // By Fairlead.
  std::function<void(const Pod&, bool is_deleted)> on_changed;
  std::function<void(const ConfigMap&)> on_stored;

 private:
  struct Listing {
    int64_t version = 0;
    std::vector<std::string> items;
  };

  [[nodiscard]] http::Reply HandleConfigMap(const http::Call& call);
  [[nodiscard]] http::Reply List(Kind kind, std::string_view token);
  [[nodiscard]] std::vector<std::string> Items(Kind kind) const;
  [[nodiscard]] std::vector<std::string> DeviceItems(Kind kind) const;
  [[nodiscard]] http::Reply Write(Pod& pod, std::string_view subresource, json::Value body);
  [[nodiscard]] http::Reply Bind(Pod& pod, json::Value binding);
  [[nodiscard]] http::Reply Resize(Pod& pod, json::Value patch);
  [[nodiscard]] http::Reply Evict(Pod& pod);
  void Publish(Pod& pod, std::string_view type = "MODIFIED");
  void Record(Kind kind, std::string_view type, std::string_view object);

  Journal& journal_;
  Pods pods_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Claim> claims_;
  std::set<GpuClass> gpu_classes_;
  std::map<std::string, Slice> slices_;
  std::map<std::string, ClaimTemplate> templates_;
  std::map<std::string, DeviceClaim> device_claims_;
  std::map<std::string, ConfigMap> config_maps_;
  std::vector<std::string> our_uids_;
  std::array<std::vector<Event>, kKinds.size()> histories_;
  std::vector<Listing> listings_;  // Each as it was at its first page.
  int64_t version_ = 1;
  int64_t compacted_ = 0;
  Changes changes_;
};

}  // namespace fairlead::faults
