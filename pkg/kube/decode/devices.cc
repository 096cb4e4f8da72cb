#include <algorithm>
#include <format>
#include <ranges>

#include "pkg/kube/decode.h"
#include "pkg/kube/decode/device_selectors.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/decode/selectors.h"

namespace fairlead::kube {
namespace {

// Far above the 32 that a claim can be allocated, and low enough for any sum.
constexpr int64_t kLargestCount = 1'000'000;

// A name with no domain is of its driver's.
std::string Qualified(std::string_view name, std::string_view driver) {
  return name.contains('/') ? std::string(name) : std::format("{}/{}", driver, name);
}

std::string ReadAttribute(json::Value attribute) {
  if (attribute["bool"].Exists()) return attribute["bool"].Bool() ? "true" : "false";
  if (attribute["int"].Exists()) return std::to_string(attribute["int"].Int());
  return attribute[attribute["version"].Exists() ? "version" : "string"].Text();
}

DeviceInfo ReadDevice(json::Value device, json::Value slice) {
  const std::string_view driver = slice["driver"].View();
  DeviceInfo info{.name = device["name"].Required().Text(),
                  .attributes = {{std::string(kDriverAttribute), std::string(driver)}},
                  .node = (device["nodeName"].Exists() ? device : slice)["nodeName"].Text(),
                  .is_shareable = device["allowMultipleAllocations"].Bool(),
                  .is_partition = !device["consumesCounters"].Items().empty()};
  for (const json::Value attribute : device["attributes"].Members()) {
    info.attributes[Qualified(attribute.Key(), driver)] = ReadAttribute(attribute);
  }
  for (const json::Value capacity : device["capacity"].Members()) {
    if (const Result<Quantity> amount = Quantity::Parse(capacity["value"].Scalar())) {
      info.attributes[CapacityAttribute(Qualified(capacity.Key(), driver))] =
          std::to_string(amount->Whole());
    }
  }
  return info;
}

bool IsTainted(json::Value device) {
  return FindItem(device["taints"], "effect", "NoSchedule") ||
         FindItem(device["taints"], "effect", "NoExecute");
}

DeviceChoice ReadChoice(json::Value choice, std::string name) {
  const std::string_view mode = choice["allocationMode"].View();
  DeviceChoice read{.name = std::move(name),
                    .device_class = choice["deviceClassName"].Required().Text(),
                    .selector = ReadDeviceSelectors(choice["selectors"]),
                    .count = std::clamp<int64_t>(choice["count"].Int(1), 1, kLargestCount),
                    .takes_all = mode == "All",
                    .is_admin = choice["adminAccess"].Bool(),
                    .has_tolerations = !choice["tolerations"].Items().empty()};
  if (choice["capacity"].Exists()) read.selector.is_exact = false;
  return read;
}

std::vector<DeviceRequest> ReadRequests(json::Value devices) {
  std::vector<DeviceRequest> requests;
  for (const json::Value item : devices["requests"].Items()) {
    DeviceRequest& request = requests.emplace_back();
    const std::string name = item["name"].Required().Text();
    if (item["exactly"].Exists()) request.push_back(ReadChoice(item["exactly"], name));
    for (const json::Value choice : item["firstAvailable"].Items()) {
      request.push_back(ReadChoice(choice, std::format("{}/{}", name, choice["name"].View())));
    }
  }
  if (devices["constraints"].Items().empty()) return requests;
  for (DeviceChoice& choice : requests | std::views::join) choice.selector.is_exact = false;
  return requests;
}

DeviceAllocation ReadAllocation(json::Value allocation,
                                const std::vector<DeviceRequest>& requests) {
  DeviceAllocation read{.nodes = ReadNodeSelector(allocation["nodeSelector"])};
  auto choices = requests | std::views::join;
  for (const json::Value result : allocation["devices"]["results"].Items()) {
    if (result["adminAccess"].Bool()) continue;
    const auto choice = std::ranges::find(choices, result["request"].View(), &DeviceChoice::name);
    if (choice == choices.end()) {
      result["request"].Reject("the claim has no such request");
      continue;
    }
    read.devices.push_back({std::format("{}/{}", result["driver"].View(), result["pool"].View()),
                            result["device"].Text(), choice->device_class});
  }
  return read;
}

void ReadOwningPod(json::Value metadata, ResourceClaimInfo& claim) {
  const json::Value annotations = metadata["annotations"];
  claim.pod_claim = annotations["resource.kubernetes.io/pod-claim-name"].Text();
  const std::optional<json::Value> pod = FindItem(metadata["ownerReferences"], "kind", "Pod");
  if (pod && (!claim.pod_claim.empty() ||
              annotations["resource.kubernetes.io/extended-resource-claim"].View() == "true")) {
    claim.pod_uid = (*pod)["uid"].Text();
  }
}

}  // namespace

Result<DeviceClassInfo> DecodeDeviceClass(json::Value device_class) {
  return device_class.Checked(DeviceClassInfo{
      .name = device_class["metadata"]["name"].Required().Text(),
      .created = ReadTime(device_class["metadata"]["creationTimestamp"]).value_or(TimePoint{}),
      .selector = ReadDeviceSelectors(device_class["spec"]["selectors"]),
      .extended_resource = device_class["spec"]["extendedResourceName"].Text(),
  });
}

Result<ResourceSliceInfo> DecodeResourceSlice(json::Value slice) {
  const json::Value spec = slice["spec"];
  ResourceSliceInfo info{.name = slice["metadata"]["name"].Required().Text(),
                         .pool = std::format("{}/{}", spec["driver"].Required().View(),
                                             spec["pool"]["name"].Required().View()),
                         .generation = spec["pool"]["generation"].Int()};
  for (const json::Value device : spec["devices"].Items()) {
    if (!IsTainted(device)) info.devices.push_back(ReadDevice(device, spec));
  }
  return slice.Checked(std::move(info));
}

Result<ResourceClaimInfo> DecodeResourceClaim(json::Value claim) {
  const json::Value metadata = claim["metadata"];
  ResourceClaimInfo info{.ns = metadata["namespace"].Required().Text(),
                         .name = metadata["name"].Required().Text(),
                         .requests = ReadRequests(claim["spec"]["devices"]),
                         .terminating = metadata["deletionTimestamp"].Exists()};
  if (const json::Value allocation = claim["status"]["allocation"]; allocation.Exists()) {
    info.allocation = ReadAllocation(allocation, info.requests);
  }
  for (const json::Value user : claim["status"]["reservedFor"].Items()) {
    if (user["resource"].View() == "pods") info.reserved_for.push_back(user["uid"].Text());
  }
  ReadOwningPod(metadata, info);
  return claim.Checked(std::move(info));
}

Result<ClaimTemplateInfo> DecodeClaimTemplate(json::Value claim_template) {
  return claim_template.Checked(ClaimTemplateInfo{
      .ns = claim_template["metadata"]["namespace"].Required().Text(),
      .name = claim_template["metadata"]["name"].Required().Text(),
      .requests = ReadRequests(claim_template["spec"]["spec"]["devices"]),
  });
}

}  // namespace fairlead::kube
