#include "pkg/core/explain/limits.h"

#include <algorithm>
#include <format>
#include <functional>
#include <ranges>
#include <vector>

#include "pkg/core/explain/phrases.h"
#include "pkg/core/plan/donors.h"

namespace fairlead {
namespace {

// `asker` is "it" or "its gang".
Explanation OfLimit(const OverLimit& over, std::string_view asker) {
  const auto& [resource, used, asked, limit] = over.figures;
  const std::string& path = over.queue().path;
  const std::string where = InPool(*over.part);
  const auto amount = [&](int64_t of) { return AmountOf(resource, of); };
  const std::string excess = amount(used + asked - limit);
  Explanation explanation{.queue = path, .pool = over.part->pool, .figures = over.figures};
  if (over.cause == Cause::kUserLimit) {
    explanation.detail =
        std::format("its user holds {} in queue {}{}, and one user's limit is now {}", amount(used),
                    path, where, amount(limit));
    explanation.remedy = std::format(
        "wait for the user's pods to free {} or for other users to finish, or raise the queue's "
        "userLimits",
        excess);
  } else if (over.cause == Cause::kMasterShare) {
    explanation.detail = std::format("masters hold {}{} where they may have {}, and {} needs {}",
                                     amount(used), where, amount(limit), asker, amount(asked));
    explanation.remedy = std::format(
        "wait for applications to finish, ask for a smaller master, or raise {} maxMasterShare",
        over.queue().parent == nullptr ? "the cluster's" : "the queue's");
  } else if (over.cause == Cause::kLendingLimit) {
    explanation.detail = std::format(
        "queue {} uses {}{} of the {} that idle guarantees leave, and {} needs {}; queue {} keeps "
        "the most",
        path, amount(used), where, amount(limit), asker, amount(asked), over.lender->path);
    explanation.remedy =
        std::format("wait for borrowers to free {}, or raise the lendingLimit of queue {}", excess,
                    over.lender->path);
  } else if (asked > limit) {
    explanation.detail = std::format("the whole maximum of queue {}{} is {}, and {} needs {}", path,
                                     where, amount(limit), asker, amount(asked));
    explanation.remedy = std::format(
        "waiting will not help: ask for less, or raise the max of queue {}{}", path, where);
  } else {
    const bool promised = used > over.part->accounts->used.Get(resource);
    explanation.detail = std::format("queue {} {} {}{} against a maximum of {}, and {} needs {}",
                                     path, promised ? "uses or has set aside" : "uses",
                                     amount(used), where, amount(limit), asker, amount(asked));
    explanation.remedy = std::format("wait for pods of queue {} to free {}{}, or raise its max",
                                     path, excess, where);
  }
  return explanation;
}

// What the other leaf's protected pods hold of `resource` on the nodes of the waiting pod.
int64_t HeldByProtected(const Queue& other, std::string_view resource, const Pod& waiting,
                        const Guarantees& guarantees) {
  constexpr int64_t kMostPodsSeen = 2'000;
  const auto is_protected_in = [&](Scope scope, const Charge& charge) {
    return guarantees.StandingOf(other.In(scope), charge, *waiting.app()->queue, UsedBy) ==
           Standing::kProtected;
  };
  int64_t held = 0;
  int64_t seen = 0;
  for (auto app = other.apps.begin(); app != other.apps.end() && seen < kMostPodsSeen; ++app) {
    app->second.pods.Find([&](const Pod& pod) {
      if (pod.IsCharged() && !pod.request().others.empty() &&
          waiting.shape().node_set->Contains(*pod.node())) {
        const Charge charge = pod.Charged();
        if (is_protected_in(kWholeCluster, charge) ||
            is_protected_in(pod.node_class().pool, charge)) {
          held += charge.Get(resource);
        }
      }
      return ++seen == kMostPodsSeen;
    });
  }
  return held;
}

// The leaf whose guarantee of accelerators protects the most of `resource` beyond its own
// guarantee of that. Empty if there is none.
std::string ProtectedHolder(const Pod& pod, std::string_view resource, const QueueTree& tree,
                            const Guarantees& guarantees) {
  constexpr size_t kMostQueuesSeen = 4;
  const auto beyond = [&](const Queue* queue) {
    return queue->accounts->used.Get(resource) - queue->OverallGuarantee().Get(resource);
  };
  std::vector<const Queue*> suspects;
  tree.root().Walk([&](const Queue& queue) {
    if (!queue.apps.empty() && &queue != pod.app()->queue && !queue.accounts->used.others.empty() &&
        beyond(&queue) > 0) {
      suspects.push_back(&queue);
    }
  });
  std::ranges::stable_sort(suspects, std::greater{}, beyond);
  for (const Queue* queue : suspects | std::views::take(kMostQueuesSeen)) {
    const int64_t held = HeldByProtected(*queue, resource, pod, guarantees);
    if (held <= queue->OverallGuarantee().Get(resource)) continue;
    return std::format("pods of queue {} that its guarantee of accelerators protects hold {}",
                       queue->path, AmountOf(resource, held));
  }
  return "";
}

}  // namespace

Explanation ExplainLimit(const Pod& pod, const Diagnosis& diagnosis) {
  const OverLimit& over = *diagnosis.over;
  Explanation explanation = OfLimit(over, diagnosis.with_gang ? "its gang" : "it");
  if (over.part->scope && pod.shape().pools.size() > 1) {
    explanation.detail += diagnosis.only_where_room_is
                              ? "; its other pools have no room or quota for it"
                              : "; it is at a limit in its other pools too";
  } else if (diagnosis.only_where_room_is && over.cause == Cause::kMasterShare) {
    explanation.detail += "; the nodes that its workers cannot use have no room for it";
  } else if (diagnosis.only_where_room_is && over.figures.resource == kVcores) {
    explanation.detail +=
        " on the nodes that have room, which are faster than others that it could use";
    explanation.remedy = std::format(
        "wait for room on a slower node, or raise the limit of queue {}", explanation.queue);
  }
  return explanation;
}

void NoteLostPods(const Pod& pod, const OverLimit& over, const LostPods& lost_pods,
                  Audience audience, TimePoint now, Explanation& explanation) {
  const std::vector<const Pod*> stuck = lost_pods.StillChargedTo(*over.part);
  if (stuck.empty()) return;
  const Pod& first = *stuck.front();
  const bool named = audience == Audience::kOperator || first.ref.ns == pod.ref.ns;
  const std::string name = named ? std::format("{}/{}", first.ref.ns, first.ref.name) : "";
  explanation.until = first.gone_by();
  explanation.obstacle = {.node = first.node()->name(), .pod = name};
  explanation.detail += std::format(
      "; that counts {} terminating on unreachable nodes, of which {} on node {} stops counting in "
      "{}",
      Counted(std::ssize(stuck), "pod"), named ? name : "the first", first.node()->name(),
      TimeLeft(explanation.until.value_or(now), now));
}

void NoteGuarantee(const Pod& pod, const Settings& settings, const QueueTree& tree,
                   Explanation& explanation) {
  const Guarantees guarantees(settings, tree);
  const Queue& leaf = *pod.app()->queue;
  const Charge& charge = pod.shape().least_charge;
  std::optional<Guarantees::Cover> cover;
  leaf.ForEachPart([&](const QueuePart& part) {
    if (!cover && pod.shape().pools.Meets(PoolSet::Of(part.scope)) &&
        guarantees.ReachOf(part, charge, UsedBy)) {
      cover = guarantees.CoverOf(part, charge);
    }
  });
  if (!cover) return;
  std::string why;
  if (!tree.guaranteed_accelerators().empty() && !IsExtendedResource(cover->judged.front())) {
    for (const std::string_view resource : cover->judged) {
      if (why.empty()) why = ProtectedHolder(pod, resource, tree, guarantees);
    }
  }
  const DeviceNeeds& devices = pod.shape().key.devices;
  const auto is_exact_on = [&](const Node& node) { return devices.IsExactOn(node); };
  if (!devices.is_exact ||
      (!devices.needs.empty() && pod.shape().node_set->Scan(is_exact_on) == nullptr))
    why = "nobody is evicted for it, as Fairlead cannot tell which devices would suit it";
  if (pod.pending->info.never_preempts) why = "its preemptionPolicy is Never";
  if (why.empty() && (!settings.preemption.enabled || !leaf.rules.preemption.guarantee_timeout)) {
    why = "reclaiming that needs preemption.enabled and a guaranteeTimeout";
  }
  if (why.empty()) return;
  explanation.detail += std::format("; it is within the guarantee of queue {}{}, but {}",
                                    cover->part->queue->path, InPool(*cover->part), why);
}

void NoteProtections(const Pod& pod, TimePoint now, Explanation& explanation) {
  const Protections& met = pod.app()->protections;
  if (met.min_runtime_ends != kNever && met.min_runtime_ends > now) {
    explanation.detail +=
        std::format("; minRuntime protects pods that it could preempt, the first for another {}",
                    TimeLeft(met.min_runtime_ends, now));
  }
  if (met.disruption_budget)
    explanation.detail += "; a disruption budget protects a gang that it could preempt";
  const Queue& leaf = *pod.app()->queue;
  if (!HasLowerPriority(pod) || !leaf.WasPreempted(pod.priority(), now)) return;
  explanation.detail +=
      "; another queue has preempted its priority, so it displaces only borrowed pods unless a "
      "guarantee would protect it";
}

}  // namespace fairlead
