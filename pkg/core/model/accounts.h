#pragma once

#include <cstdint>

#include "pkg/resource/resources.h"

namespace fairlead {

// Sums over containers. An application, a leaf's user and a queue each keep one.
struct Accounts {
  // What every grant changes comes first, in few cache lines.
  Charge used;     // By granted, binding and running containers.
  Charge pending;  // By pending containers that fit some node, each at its slowest speed.
  int64_t used_millicores = 0;
  int64_t pending_pods = 0;
  int64_t granted_pods = 0;  // Granted or binding.
  int64_t running_pods = 0;

  Charge masters;        // The part of `used` that masters hold.
  Charge ungated;        // The part of `pending` that kube-scheduler can see.
  Charge ungated_unfit;  // By pending containers that it can see and that fit no node, at speed 1.
  Charge promised;       // The part of `pending` that others are being preempted for.
  Charge saved;          // The part of `pending` that a starving gang is saving up.

  [[nodiscard]] int64_t LivePods() const { return granted_pods + running_pods; }

  void Add(const Accounts& other, int64_t times) {
    used.Add(other.used, times);
    pending.Add(other.pending, times);
    used_millicores += other.used_millicores * times;
    pending_pods += other.pending_pods * times;
    granted_pods += other.granted_pods * times;
    running_pods += other.running_pods * times;
    for (const auto part : {&Accounts::masters, &Accounts::ungated, &Accounts::ungated_unfit,
                            &Accounts::promised, &Accounts::saved}) {
      if (!(other.*part).IsZero()) (this->*part).Add(other.*part, times);
    }
  }
};

}  // namespace fairlead
