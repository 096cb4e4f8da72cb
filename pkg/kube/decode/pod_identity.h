#pragma once

// Which queue and application a pod belongs to, by our keys or by those that frameworks and
// other schedulers put on it.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "pkg/core/objects.h"
#include "pkg/json/reader.h"
#include "pkg/kube/decode/pod_keys.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {

inline constexpr int64_t kLargestGang = 100'000;

[[nodiscard]] std::string_view FirstGiven(std::initializer_list<std::string_view> values);

// Its controller. All are empty if it has none.
struct Owner {
  std::string_view kind;
  std::string_view name;
  std::string_view api_version;
  std::string_view uid;

  [[nodiscard]] OwnerRef ToRef() const {
    return {std::string(api_version), std::string(kind), std::string(name), std::string(uid)};
  }
};
[[nodiscard]] Owner ReadOwner(json::Value metadata);

// The keys that name a pod's queue, in order of precedence. The bare label "queue" comes last.
struct QueueKey {
  std::string_view key;
  std::string_view (PodKeys::*read)(std::string_view key) const;
};
inline constexpr auto kQueueKeys = std::to_array<QueueKey>({
    {keys::kQueue, &PodKeys::Label},
    {"yunikorn.apache.org/queue", &PodKeys::LabelOrAnnotation},
    {"kueue.x-k8s.io/queue-name", &PodKeys::Label},
    {"scheduling.volcano.sh/queue-name", &PodKeys::Annotation},
    {"volcano.sh/queue-name", &PodKeys::LabelOrAnnotation},
});

// Whose rules to read a pod by. Release 0.1 knew fewer frameworks.
enum class Release : uint8_t { kFirst, kThis };

[[nodiscard]] std::string ReadQueue(const PodKeys& pod);
[[nodiscard]] std::string ReadApplication(PodKeys& pod, const Owner& owner, json::Value metadata,
                                          json::Value spec, Release release = Release::kThis);
[[nodiscard]] bool ReadIsMaster(PodKeys& pod, Release release = Release::kThis);

// Whether KubeRay makes the pod only after its cluster has started or ended: a RayJob's submitter,
// or the pod that cleans up Redis. Both can inherit the keys of the cluster's gang.
[[nodiscard]] bool IsRayHelper(const PodKeys& pod, json::Value spec);

// For a gang member: renames a Deployment's ReplicaSet to the Deployment. The one new pod of a
// rolling update then joins the running gang, where alone it would wait for ever.
void JoinReplicaSets(const PodKeys& pod, std::string& application);

}  // namespace fairlead::kube
