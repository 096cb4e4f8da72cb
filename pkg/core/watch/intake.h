#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string_view>

#include "pkg/base/text.h"
#include "pkg/core/cluster/master_queues.h"
#include "pkg/core/ledger/ledger.h"
#include "pkg/core/objects.h"
#include "pkg/core/queues/queue_choice.h"
#include "pkg/core/queues/queue_tree.h"
#include "pkg/core/watch/override_table.h"

namespace fairlead {

// Finds each pod its queue, user and application.
class Intake {
 public:
  struct Choice {
    std::string queue;  // The full path. It may not exist yet.
    std::string user;
  };

  Intake(const Settings& settings, const ObjectStore<NamespaceInfo>& namespaces,
         const MasterQueues& master_queues, QueueTree& tree, const OverrideTable& overrides)
      : settings_(settings),
        namespaces_(namespaces),
        master_queues_(master_queues),
        tree_(tree),
        overrides_(overrides) {}

  [[nodiscard]] bool IsOurs(const PodInfo& pod) const;

  // For an unbound pod. MembershipFor does the first two, and may create the queue, which goes
  // again if it stays idle.
  [[nodiscard]] std::expected<Choice, Refusal> Choose(const PodInfo& pod) const;
  [[nodiscard]] static std::optional<Refusal> WhyRefusedBy(const Queue& leaf, const PodInfo& pod);
  [[nodiscard]] std::expected<Ledger::Membership, Refusal> MembershipFor(const PodInfo& pod,
                                                                         TimePoint now);
  // A bound pod is charged somewhere, whatever the rules say of it.
  [[nodiscard]] Ledger::Membership MembershipForBound(const PodInfo& pod);
  [[nodiscard]] Ledger::Membership MembershipOnRecord(std::string_view ns,
                                                      const ChargeRecord& record);
  [[nodiscard]] static bool IsUsable(std::string_view recorded_queue);

  [[nodiscard]] Submitter WhoSubmitted(
      const Pod& pod) const;  // It has the queue that the pod asks for only if that is in none.
  [[nodiscard]] Queue* FindQueue(std::string_view path) const { return tree_.Find(path); }
  [[nodiscard]] Queue& Open(std::string_view path, TimePoint now);  // Creates it if need be.

  // Revives the draining queues that the rules turn out to create, once more namespaces are known.
  void ReviewDraining();

 private:
  [[nodiscard]] const Overrides* MoveFor(const PodInfo& pod, const Submitter& submitter) const;
  [[nodiscard]] std::expected<std::string, Refusal> PathFor(const PodInfo& pod,
                                                            Submitter submitter) const;
  [[nodiscard]] const NamespaceInfo& NamespaceOrBlank(std::string_view name) const;
  [[nodiscard]] Submitter SubmitterFor(const PodInfo& pod) const;
  [[nodiscard]] bool WouldCreate(std::string_view ns, const ChargeRecord& record) const;

  const Settings& settings_;
  const ObjectStore<NamespaceInfo>& namespaces_;
  const MasterQueues& master_queues_;
  QueueTree& tree_;
  const OverrideTable& overrides_;
  NamespaceInfo blank_;
};

}  // namespace fairlead
