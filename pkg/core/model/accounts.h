#pragma once

#include <cstdint>

#include "pkg/resource/resources.h"

namespace fairlead {

// Sums over containers. An application, a leaf's user and a queue each keep one.
struct Accounts {
  Charge used;     // By granted, binding and running containers.
  Charge masters;  // The part of `used` that masters hold.
  int64_t used_millicores = 0;

  Charge pending;        // By pending containers that fit some node, each at its slowest speed.
  Charge ungated;        // The part of `pending` that kube-scheduler can see.
  Charge ungated_unfit;  // By pending containers that it can see and that fit no node, at speed 1.
  Charge promised;       // The part of `pending` that others are being preempted for.
  Charge saved;          // The part of `pending` that a starving gang is saving up.

  int64_t pending_pods = 0;
  int64_t granted_pods = 0;  // Granted or binding.
  int64_t running_pods = 0;

  [[nodiscard]] int64_t LivePods() const { return granted_pods + running_pods; }

  void Add(const Accounts& other, int64_t times) {
    used.Add(other.used, times);
    masters.Add(other.masters, times);
    used_millicores += other.used_millicores * times;
    pending.Add(other.pending, times);
    ungated.Add(other.ungated, times);
    ungated_unfit.Add(other.ungated_unfit, times);
    promised.Add(other.promised, times);
    saved.Add(other.saved, times);
    pending_pods += other.pending_pods * times;
    granted_pods += other.granted_pods * times;
    running_pods += other.running_pods * times;
  }
};

}  // namespace fairlead
