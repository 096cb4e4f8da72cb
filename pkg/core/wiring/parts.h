#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pkg/core/inspect/listings.h"
#include "pkg/core/placement/autoscaler_view.h"
#include "pkg/core/placement/gang_timeouts.h"
#include "pkg/core/placement/reservations.h"
#include "pkg/core/preemption/preemptor.h"
#include "pkg/core/scheduler.h"
#include "pkg/core/verbs/admission.h"
#include "pkg/core/verbs/bind.h"
#include "pkg/core/verbs/filter.h"
#include "pkg/core/watch/application_updates.h"
#include "pkg/core/watch/list_sweep.h"
#include "pkg/core/watch/pod_table.h"

namespace fairlead {

// The parts of a Scheduler, each of which is given only the ones above it that it uses, and the
// steps that take several of them in turn.
struct Scheduler::Parts {
  Parts(Settings initial, WaitingEvents events)
      : settings(std::move(initial)), waiting_events(events) {}

  void Reconfigure(Settings next, TimePoint asked_at);  // In reload.cc.
  void SetActive(bool on, TimePoint now);
  [[nodiscard]] bool active() const { return outbox.IsOpen(); }
  [[nodiscard]] std::vector<Action> Advance(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const;
  // For whoever may change a running pod, whose usage counts up to `now`.
  Parts& At(TimePoint now) {
    usage.SetTime(now);
    return *this;
  }
  // For whoever reads shapes, demand or limits, which the ledger brings up to date only when asked.
  Parts& CaughtUp();

  // In watched_kinds.cc. With none, the object is gone.
  // `info` is as the node's status has it, without its devices.
  void ChangeNode(Node& node, std::optional<NodeInfo> info, TimePoint now);
  void ChangeNamespace(const std::string& name, std::optional<NamespaceInfo> info, TimePoint now);
  void WarnOfProblem(const NamespaceInfo& ns);

  void SetAvailable(Kind kind, bool available, TimePoint now);
  // In device_kinds.cc.
  void DevicesChanged(const DeviceTable::NodeNames& names, TimePoint now);
  void DeviceClassesChanged(TimePoint now);
  void UngateForUnreservedClaims();
  void ChangeClaim(const std::string& key, std::optional<ResourceClaimInfo> claim, TimePoint now);
  void NoteSeen(Kind kind, std::string_view key) {
    if (const auto list = lists.find(kind); list != lists.end()) list->second.Saw(key);
  }

  void ReassignQueues(TimePoint now);
  void PauseWhileReassigning() { allocator.SetPaused(pods.IsReassigning()); }
  bool Allocate(TimePoint now);  // With a review, if one is due. Returns whether the clock ticked.
  void Review(TimePoint now);
  void ReportBudgets();
  [[nodiscard]] TimePoint NextUsageReview() const;
  [[nodiscard]] bool NeedsReview() const;
  [[nodiscard]] std::pair<uint64_t, uint64_t> Versions() const {
    return {ledger.pod_changes(), nodes.version()};
  }

  Settings settings;
  WaitingEvents waiting_events;
  Outbox outbox;
  Cluster cluster{settings};
  NodeTable& nodes = cluster.nodes;
  QueueTree tree{settings};
  Backlog backlog{settings, tree, nodes.steps()};
  AppLimits app_limits{settings, tree, backlog};
  MasterShare masters{settings, tree};
  Quota quota{settings, tree, nodes, masters};
  Fit fit{quota, nodes, cluster.counts};
  ShapeTable shapes{settings, cluster, fit, backlog};
  GangLifecycle lifecycle{settings};
  UsageMeter usage{settings, tree};
  Ledger ledger{settings, cluster, tree, shapes, backlog, app_limits, masters, lifecycle, usage};
  RuntimeLimits runtime_limits{settings, ledger, outbox};
  LostPods lost_pods{cluster.pods, ledger};

  Parking parking{backlog, ledger};
  Handoff handoff{fit, ledger, parking, outbox};
  Gangs gangs{fit, shapes, lifecycle, ledger, parking, handoff};
  GangTimeouts gang_timeouts{settings, quota, lifecycle, ledger, handoff, outbox};
  MissingMembers missing_members{fit, lifecycle, ledger, handoff};
  Holds holds{fit, ledger, shapes, parking, gangs, missing_members, handoff};
  DelayScheduler delays{settings, nodes, ledger};
  Allocator allocator{nodes,   tree.root(), fit,   shapes,          backlog, app_limits, ledger,
                      parking, handoff,     gangs, missing_members, holds,   delays};
  Reservations reservations{settings, tree, fit, shapes, lifecycle, ledger, gangs, outbox};
  GangEvictions gang_evictions{ledger, outbox};
  Preemptor preemptor{settings, cluster, tree, fit, ledger, reservations, gang_evictions, outbox};
  AutoscalerView autoscaler_view{settings, app_limits, quota, handoff};

  Diagnoser diagnoser{cluster, app_limits, fit, parking};
  Explainer explainer{settings,  cluster,          tree,      app_limits, fit,
                      diagnoser, ledger.holders(), lost_pods, delays,     outbox};
  EventRecorder event_recorder{explainer, nodes.steps(), outbox};
  OverrideTable overrides;
  Intake intake{settings, cluster.namespaces, cluster.master_queues, tree, overrides};
  GangSizes gang_sizes{settings, outbox};
  PodTable pods{cluster,   intake,         overrides, gang_sizes, lifecycle,      ledger,
                lost_pods, runtime_limits, parking,   handoff,    event_recorder, outbox};
  ApplicationUpdates updates{settings, cluster.unassigned, tree,  quota, overrides, intake, pods,
                             ledger,   runtime_limits,     outbox};
  Listings listings{cluster, tree, quota, app_limits, ledger.holders(), pods, explainer};

  FilterVerb filter{nodes, cluster.counts, fit, diagnoser, ledger, handoff, allocator};
  BindVerb bind{nodes, fit, diagnoser, ledger, handoff, pods};
  Admission admission{nodes, cluster.unassigned,  tree,  app_limits, fit, intake,
                      pods,  cluster.label_table, shapes};

  std::map<Kind, ListSweep> lists;                  // Those under way.
  std::shared_ptr<const Settings> coming_settings;  // Of the last reload, until they take effect.
  bool queue_inputs_changed = false;
  struct {
    std::pair<uint64_t, uint64_t> versions;
    int64_t steps = 0;  // The count when it began.
    TimePoint until;
  } rest;               // Of the reviews, for as long as the versions stay.
  TimePoint last_tick;  // When a review was last due, made or not.
  TimePoint last_review;
  TimePoint review_put_off_since = kNever;
  TimePoint latest;  // The time of the last call to Advance.
};

}  // namespace fairlead
