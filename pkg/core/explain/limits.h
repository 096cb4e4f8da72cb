#pragma once

// Explanations that turn on a queue's limits and guarantees.

#include "pkg/core/explain/nodes.h"
#include "pkg/core/ledger/lost_pods.h"
#include "pkg/core/plan/guarantees.h"

namespace fairlead {

// For a diagnosis that has a limit.
[[nodiscard]] Explanation ExplainLimit(const Pod& pod, const Diagnosis& diagnosis);

// Adds the pods on unreachable nodes that still count against that limit, if there are any.
void NoteLostPods(const Pod& pod, const OverLimit& over, const LostPods& lost_pods,
                  Audience audience, TimePoint now, Explanation& explanation);

// Adds what keeps a pod that its queue's guarantee covers from taking room, if that can be told.
void NoteGuarantee(const Pod& pod, const Settings& settings, const QueueTree& tree,
                   Explanation& explanation);

// Adds what protects the pods that it might otherwise preempt or displace.
void NoteProtections(const Pod& pod, TimePoint now, Explanation& explanation);

}  // namespace fairlead
