#pragma once

#include "test/integration/faults/api_server.h"
#include "test/integration/faults/journal.h"

namespace fairlead::faults {

// A model of kube-controller-manager's work on resource claims, a little behind the API server. It
// also deletes a bound pod that no kubelet could start, as a late bind has left it without devices.
class ClaimController {
 public:
  ClaimController(ApiServer& api, Journal& journal) : api_(api), journal_(journal) {}

  void Start();
  void Stop();

  bool is_slow = true;  // At times it falls seconds behind.

 private:
  // Each makes at most one write, and returns whether it did.
  [[nodiscard]] bool Step();
  [[nodiscard]] bool MakeClaim(const Pod& pod);
  [[nodiscard]] bool TendBound(const Pod& pod);
  [[nodiscard]] bool Release(const DeviceClaim& claim);

  [[nodiscard]] bool Exists(const std::string& uid) const;

  ApiServer& api_;
  Journal& journal_;
  bool stopped_ = false;
};

}  // namespace fairlead::faults
