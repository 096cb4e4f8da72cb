#pragma once

// What the model API server stores. It shares no decoding or accounting with Fairlead.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "pkg/base/time.h"

namespace fairlead::faults {

[[nodiscard]] std::string Timestamp(TimePoint time);  // In whole seconds, as Kubernetes writes it.

enum class Topology : uint8_t { kHost, kZone };

[[nodiscard]] std::string_view KeyOf(Topology topology);
// A node's label for it, which goes with its name. Empty for a node that is in no zone.
[[nodiscard]] std::string_view DomainOf(const std::string& node, Topology topology);

inline constexpr std::string_view kHardwareLabel = "example.com/hardware";

struct Node {
  std::string name;
  int64_t millicores = 0;
  int64_t speed = 1'000;  // In thousandths. It goes with the name.
  bool cordoned = false;
  int gpus = 0;          // That it advertises. It then has no slices.
  std::string hardware;  // The label by which pools are declared.

  [[nodiscard]] std::string ToJson(int64_t version) const;
};

struct Volume {
  Topology topology = Topology::kZone;
  std::string domain;
  bool by_label = false;  // It has a zone label in place of node affinity.
};

struct Claim {
  std::string ns;
  std::string name;  // Its volume has the same.
  bool waits_for_first_consumer = false;
  std::optional<Volume> volume;  // Once it is bound.

  [[nodiscard]] std::string ToJson(int64_t version) const;
  [[nodiscard]] std::string VolumeToJson(int64_t version) const;
};

[[nodiscard]] std::string StorageClassToJson(bool waits_for_first_consumer);

struct ConfigMap {
  int64_t version = 0;
  std::map<std::string, std::string> data;
};

struct Pod;

// The pods that an affinity or a spread constraint is about, and its topology key.
struct Term {
  enum class Label : uint8_t { kApplication, kTier, kWorkerOf };
  Label label = Label::kApplication;
  std::string value;
  Topology topology = Topology::kHost;
  bool in_any_namespace = false;

  [[nodiscard]] bool Selects(const Pod& owner, const Pod& pod) const;
};

struct Pod {
  std::string ns;
  std::string name;
  std::string uid;
  std::string created;
  bool ours = true;
  std::string queue;        // The full path: by its label, or as its charge or its overrides say.
  std::string named_queue;  // Its label, if it has been moved.
  std::string application;
  int64_t millicores = 0;
  int priority = 0;
  int gang_size = 0;
  bool master = false;
  int64_t vcores = 0;  // If set, it is to be right-sized to that many.
  bool has_soft_preferences = false;
  std::string preferred_node;
  std::string shunned_node;  // For a reason that only kube-scheduler knows, such as a device.

  std::string tier;  // A label.
  int host_port = 0;
  std::optional<Term> affinity;
  std::optional<Term> anti_affinity;
  std::optional<Term> spread;
  int max_skew = 1;
  int min_domains = 1;
  std::string claim;

  std::string hardware;                     // Its node selector, if any.
  std::optional<Topology> required_domain;  // These two are of its gang.
  std::optional<Topology> preferred_domain;

  int gpus = 0;  // As an extended resource.
  std::string claim_template;
  std::string device_claim;    // With a template it is in the status, and empty at first.
  std::string extended_claim;  // The last that kube-scheduler made for `gpus`.

  bool gated = false;
  bool terminating = false;
  TimePoint grace_ends;  // If so.
  std::string node;
  TimePoint bound_at = kNever;
  std::string pool;  // As its charge says.
  std::string nominated_node;
  std::string reason;  // These two are of the PodScheduled condition.
  std::string message;
  std::string charge;  // These three are Fairlead's annotations.
  std::string woken_at;
  std::string preempt_at;
  std::string overrides;  // These two are the messages of conditions.
  std::string administrators_request;
  std::string request;  // An annotation.

  int64_t version = 0;
  int64_t edits = 0;  // Of the metadata and the spec.
  std::string json;   // As of `version`.

  [[nodiscard]] bool IsWaiting() const { return node.empty() && !terminating; }
  [[nodiscard]] bool HasDeviceClaim() const {
    return !device_claim.empty() || !claim_template.empty();
  }
  [[nodiscard]] bool WantsDevices() const { return gpus > 0 || HasDeviceClaim(); }
  [[nodiscard]] std::string MovedTo() const;                   // By its overrides; or empty.
  [[nodiscard]] bool IsIn(const std::string& ancestor) const;  // Or in that very queue.
  [[nodiscard]] bool IsChargedTo(const std::string& ancestor) const {
    return ours && !node.empty() && IsIn(ancestor);
  }
  [[nodiscard]] int64_t Microvcores() const;               // On its node.
  [[nodiscard]] int64_t RightSizeAt(int64_t speed) const;  // In millicores.
  [[nodiscard]] bool ReachesItsVcoresAt(int64_t speed) const;
  [[nodiscard]] Pod Successor(int number) const;  // As its owner would create it again.
  [[nodiscard]] std::string ToJson() const;
};

inline constexpr int64_t kTopSpeed = 2'000;
[[nodiscard]] int64_t SpeedOf(const std::string& node);
// Through a device plugin, which one node has beside the driver, or else all but one.
[[nodiscard]] int AdvertisedGpus(const std::string& node, bool has_driver);

}  // namespace fairlead::faults
