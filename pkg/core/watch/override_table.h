#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "pkg/base/timer_queue.h"
#include "pkg/core/model/pod.h"

namespace fairlead {

// The overrides that are in force, what each pod has on record of them, and the requests for more.
// It changes no account: ApplicationUpdates does that.
class OverrideTable {
 public:
  using Key = std::pair<std::string, std::string>;  // A namespace and an application's name.

  struct Entry {
    Key key;
    std::shared_ptr<const Overrides> in_force;
    std::shared_ptr<const Overrides> recorded;  // The newest that any pod was seen to have.
    int64_t members = 0;
    size_t last_controller_hash = 0;  // Of the member that went last.
    TimerQueue<Entry>::Entry expiry;
  };
  // A pod of such an application, as the API server has it.
  struct Member {
    Pod* pod = nullptr;
    Entry* entry = nullptr;
    int32_t own_priority = 0;
    std::string charged_queue;  // Empty until its charge is seen.
    size_t controller_hash = 0;
    std::shared_ptr<const Overrides> recorded;
    std::shared_ptr<const Overrides> being_written;
    bool writes_charge = false;  // That write does.
    uint64_t written_over = 0;   // The pod's version when it was asked for.
    TimerQueue<Member>::Entry unchecked;
  };
  struct Request {
    Pod* pod = nullptr;
    std::shared_ptr<const UpdateRequest> request;
    TimerQueue<Request>::Entry unanswered;
  };

  // Each is null if there are none. The second is for a pod that may be new.
  [[nodiscard]] const Overrides* Find(const Key& key) const;
  [[nodiscard]] const Overrides* For(const PodInfo& pod) const;

  [[nodiscard]] Member* MemberFor(const Pod& pod);  // Or null.

  // Takes in news of a pod of ours, and gives `info` the priority and the charge that are in force.
  void Observe(Pod& pod, PodInfo& info, TimePoint now);
  void Forget(const Pod& pod, TimePoint now);

  void Put(const Key& key, Overrides overrides);
  // For a pod of an application that has overrides, before they are applied to it.
  Member& Enlist(Pod& pod, TimePoint now);
  // Writes that were asked for may never be made. So a replica that stops being active goes back to
  // what is on record, and one that starts looks at every pod and request again.
  void SetActive(bool active);

  // The work that has built up.
  [[nodiscard]] std::set<Key> TakeChanged() { return std::exchange(changed_, {}); }
  [[nodiscard]] Member* PopUnchecked() { return unchecked_.Pop(); }
  [[nodiscard]] Request* PopUnanswered(TimePoint now);
  [[nodiscard]] TimePoint NextRequestDue() const { return unanswered_.NextTime(); }
  void PutOff(Request& request, TimePoint until) {
    unanswered_.Add(request, request.unanswered, until);
  }
  void Pause(const std::string& ns, TimePoint until) { pauses_[ns] = until; }  // Its requests.

  void RunTimers(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const { return without_members_.NextTime(); }

 private:
  [[nodiscard]] static bool Covers(const Entry& entry, const PodInfo& pod);
  void NoteRequest(Pod& pod, const PodInfo& info);
  void Learn(const Key& key, const std::shared_ptr<const Overrides>& seen);
  void Join(Member& member, Pod& pod, Entry& entry);
  void LeaveOther(const Pod& pod, const Key& key, TimePoint now);
  void Leave(const Pod& pod, TimePoint now);

  bool active_ = false;
  std::map<Key, Entry> entries_;
  std::map<std::string_view, Member> members_;  // These two are by UID.
  std::map<std::string_view, Request> requests_;
  std::map<std::string, TimePoint> pauses_;
  std::set<Key> changed_;
  TimerQueue<Member> unchecked_;
  TimerQueue<Request> unanswered_;
  TimerQueue<Entry> without_members_;
};

// Of a pod of ours, whether it is in a queue or not.
[[nodiscard]] OverrideTable::Key KeyOf(const Pod& pod);

// Where a pod that is charged to `queue` belongs.
[[nodiscard]] std::string QueueAfterMoves(const Overrides& overrides, const std::string& queue);

}  // namespace fairlead
