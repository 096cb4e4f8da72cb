#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "test/integration/faults/api_server.h"
#include "test/integration/faults/journal.h"
#include "test/integration/faults/workload.h"

namespace fairlead::faults {

// Random GPUs and claims: the writes of a driver, of users, and of another scheduler.
class DeviceWorkload {
 public:
  using Later = std::function<void(Duration, std::function<void()>)>;

  DeviceWorkload(ApiServer& api, Journal& journal, Features features, Later later)
      : api_(api), journal_(journal), features_(features), later_(std::move(later)) {}

  void Install();
  // Gives the pods what they ask for. Their claim or template may come late, or never.
  void Equip(std::vector<Pod>& job);

  void Republish(const std::string& node);  // As a new generation, one slice after the other.
  void ToggleLargeClass();
  void AddForeignPod(int number);  // Bound, with a claim of its own or with one that ours use.

  // Whether Fairlead can tell only roughly which devices suit the pod.
  [[nodiscard]] bool IsObscure(const Pod& pod) const;

 private:
  void Publish(const std::string& node, int part, int64_t generation);
  void Provide(std::function<void()> create);

  ApiServer& api_;
  Journal& journal_;
  Features features_;
  Later later_;
  int64_t generation_ = 1;
};

}  // namespace fairlead::faults
