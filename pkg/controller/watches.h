#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pkg/controller/shared_scheduler.h"
#include "pkg/kube/client.h"
#include "pkg/metrics/metrics.h"

namespace fairlead::controller {

// A watch of each of kube::WatchedKinds, which feeds the core from construction to destruction.
// Thread-safe. `client` and `scheduler` must outlive it.
class Watches {
 public:
  Watches(kube::Client& client, SharedScheduler& scheduler);
  ~Watches();
  Watches(const Watches&) = delete;
  Watches& operator=(const Watches&) = delete;

  void Relist();  // As kube::Watch::Relist.

  // Whether the cluster refuses a kind that is not optional.
  [[nodiscard]] bool LacksRequiredKind() const;
  // Names such a kind, or one whose watch has been silent for too long. Empty if there is none.
  [[nodiscard]] std::string Fault() const;
  [[nodiscard]] std::vector<metrics::WatchHealth> Health() const;

 private:
  class KindWatch;
  std::vector<std::unique_ptr<KindWatch>> watches_;
};

}  // namespace fairlead::controller
