#pragma once

// What the model API server stores of resource.k8s.io. One driver publishes a pool for each node.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace fairlead::faults {

inline constexpr const char* kGpu = "example.com/gpu";  // The extended resource of the first class.

enum class GpuClass : uint8_t { kAny, kLarge };
[[nodiscard]] std::string NameOf(GpuClass gpu_class);
[[nodiscard]] std::string ToJson(GpuClass gpu_class, int64_t version);

struct Gpu {
  std::string node;
  int index = 0;

  [[nodiscard]] bool IsLarge() const;  // A node's are all small, all large, or mixed.
  friend auto operator<=>(const Gpu&, const Gpu&) = default;
};

struct Slice {
  std::string name;
  std::string node;
  int64_t generation = 0;
  std::vector<Gpu> gpus;

  [[nodiscard]] std::string ToJson(int64_t version) const;
};

struct Choice {
  // The last selects large ones, in CEL that Fairlead cannot read.
  enum class Selector : uint8_t { kNone, kSmall, kLarge, kObscure };
  GpuClass gpu_class = GpuClass::kAny;
  Selector selector = Selector::kNone;
  int count = 1;
  bool all = false;
  bool admin = false;

  [[nodiscard]] bool Selects(const Gpu& gpu) const;
};
using Request = std::vector<Choice>;  // Several are a firstAvailable.
using Requests = std::vector<Request>;

struct Allocation {
  struct Result {
    Gpu gpu;
    size_t request = 0;
    size_t choice = 0;
  };
  std::string node;
  std::vector<Result> results;
};

struct ClaimTemplate {
  std::string ns;
  std::string name;
  Requests requests;

  [[nodiscard]] std::string ToJson(int64_t version) const;
};

struct DeviceClaim {
  std::string ns;
  std::string name;
  Requests requests;
  std::string owner;  // The UID of the pod that it was made for, if any.
  bool for_extended_resource = false;

  std::optional<Allocation> allocation;
  std::set<std::string> reserved_for;  // UIDs.
  std::vector<Allocation> earlier;     // Not shown to anyone but the referee.
  int64_t version = 0;

  [[nodiscard]] const Choice& ChoiceOf(const Allocation::Result& result) const {
    return requests.at(result.request).at(result.choice);
  }
  [[nodiscard]] bool IsAllocatedOn(const std::string& node) const {
    return allocation && allocation->node == node;
  }
  void Deallocate();
  [[nodiscard]] std::string ToJson() const;
};

inline constexpr std::string_view kPodClaimName = "gpus";  // In every pod's spec.resourceClaims.

}  // namespace fairlead::faults
