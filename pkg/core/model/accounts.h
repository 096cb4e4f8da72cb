#pragma once

#include <cstdint>

#include "pkg/core/model/node_pool.h"
#include "pkg/resource/resources.h"

namespace fairlead {

class Ledger;

// What one pod adds to the accounts: one charge, and the sums that it counts in.
struct Posting {
  Charge charge;
  int64_t used_millicores = 0;
  int64_t pending_pods = 0;
  int64_t granted_pods = 0;
  int64_t retried_pods = 0;
  int64_t running_pods = 0;
  bool used = false;
  bool pending = false;
  bool masters = false;
  bool ungated = false;
  bool ungated_unfit = false;
  bool promised = false;
  bool saved = false;

  PoolSet pools;             // That it is charged to, or while it waits, that it may use.
  PoolId set_aside_in = 0;   // Of those, the one in which it is promised or saved.
  int64_t promised_cpu = 0;  // In place of charge.cpu: what it will cost on the node kept for it.

  [[nodiscard]] Posting In(PoolId pool) const {
    if (!pools.Has(pool)) return {};
    Posting part = *this;
    if (pool != set_aside_in) part.promised = part.saved = false;
    return part;
  }
};

// Sums over pods. An application, a leaf's user and a queue each keep one, and the last two one
// more for each pool.
struct Accounts {
  int64_t used_millicores = 0;
  int64_t pending_pods = 0;
  int64_t granted_pods = 0;  // Granted or binding.
  int64_t retried_pods = 0;  // Those of them that have failed before.
  int64_t running_pods = 0;
  Charge used;     // By granted, binding and running pods.
  Charge pending;  // By pending pods that fit some node, each at its slowest speed.

  Charge masters;        // The part of `used` that masters hold.
  Charge ungated;        // The part of `pending` that kube-scheduler can see.
  Charge ungated_unfit;  // By pending pods that it can see and that fit no node, at speed 1.
  Charge promised;       // By pods that others are being preempted for, on the nodes kept.
  Charge saved;          // The part of `pending` that a starving gang is saving up.

  [[nodiscard]] int64_t LivePods() const { return granted_pods + running_pods; }
  // As users see them: a pod that keeps failing waits, also while it is being tried again.
  [[nodiscard]] int64_t StartedPods() const { return LivePods() - retried_pods; }
  [[nodiscard]] int64_t WaitingPods() const { return pending_pods + retried_pods; }
  [[nodiscard]] bool IsInUse() const { return used.pods + pending.pods > 0; }
  [[nodiscard]] int64_t MemoryDemand() const { return used.memory + pending.memory; }

  void Add(const Posting& posting, int64_t times) {
    used_millicores += posting.used_millicores * times;
    pending_pods += posting.pending_pods * times;
    granted_pods += posting.granted_pods * times;
    retried_pods += posting.retried_pods * times;
    running_pods += posting.running_pods * times;
    if (posting.used) used.Add(posting.charge, times);
    if (posting.pending) pending.Add(posting.charge, times);
    if (posting.masters) masters.Add(posting.charge, times);
    if (posting.ungated) ungated.Add(posting.charge, times);
    if (posting.ungated_unfit) ungated_unfit.Add(posting.charge, times);
    if (posting.promised) {
      promised.Add(posting.charge, times);
      promised.cpu += (posting.promised_cpu - posting.charge.cpu) * times;
    }
    if (posting.saved) saved.Add(posting.charge, times);
  }
};

}  // namespace fairlead
