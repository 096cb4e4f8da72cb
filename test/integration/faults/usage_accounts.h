#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "pkg/core/settings.h"
#include "test/integration/faults/api_server.h"
#include "test/integration/faults/replica.h"

namespace fairlead::faults {

// Judges the stored usage by how long the API server has had each pod on a node, and binds by the
// budget. Fairlead counts a pod from when it hears of the bind until it hears of the end, so the
// replicas are asked for those two moments, and for nothing else.
class UsageAccounts {
 public:
  // With `stored` it draws whether there is history, and a budget. Those outlast reloads.
  UsageAccounts(Journal& journal, bool stored);

  void Configure(Settings& settings) const;
  void Start();
  void Stop();
  void Follow(const std::shared_ptr<Process>& process) { followed_.push_back({process, Now()}); }

  void NoteChange(const Pod& pod, bool is_deleted);
  // A slow list can show a pod that has gone. The replica may forget it again between two polls,
  // and still count it for all the time since the state was stored.
  void NoteKnown(Process& process);
  void CheckStored(const ConfigMap& state);  // Which has just been written.
  void CheckBind(const Pod& pod);

  [[nodiscard]] const std::string& budget_queue() const { return budget_queue_; }  // Or empty.
  [[nodiscard]] bool MayBeOverBudget(const Pod& pod) const;
  [[nodiscard]] std::optional<std::string> FindStale() const;

 private:
  struct Run {
    Pod pod;                           // As it was last.
    TimePoint heard_from;              // Every replica has known that it runs, from then on.
    TimePoint heard_until;             // None has known of it since.
    std::optional<TimePoint> safe_to;  // Once it has ended: how far the stored usage reached then.
  };
  struct Followed {
    std::weak_ptr<Process> process;
    TimePoint started;
    std::set<std::string> running;  // The UIDs that it has shown as such.
  };
  struct Bounds {  // In vcore-seconds.
    double least = 0;
    double most = 0;
  };

  void Poll(Process& process, Followed& followed);
  [[nodiscard]] Bounds UsedBy(const std::string& queue, TimePoint until) const;

  Journal& journal_;
  bool stored_;
  bool history_;
  std::string budget_queue_;
  double budget_ = 0;  // In vcore-seconds.

  std::map<std::string, Run> runs_;    // By UID.
  std::set<std::string> maybe_moved_;  // Applications that have had a request.
  std::list<Followed> followed_;
  std::optional<FiberId> poller_;
  TimePoint stored_until_ = kEpoch;
  TimePoint first_stored_ = kNever;  // Nothing before that need be counted.
  TimePoint spent_at_ = kNever;      // When the stored usage first showed that.
  TimePoint unreadable_at_;          // When a replica last had to do without the stored usage.
};

}  // namespace fairlead::faults
