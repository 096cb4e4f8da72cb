#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/base/timer_queue.h"
#include "pkg/core/model/application.h"
#include "pkg/core/settings.h"

namespace fairlead {

// The state machine of a gang, and the only writer of Gang. Others report what has happened, and
// then have the ledger reindex the application.
class GangLifecycle {
 public:
  explicit GangLifecycle(const Settings& settings) : settings_(settings) {}

  // From the ledger. Count takes a member out of the sums before a change, and puts it back after.
  void Join(const Pod& member);
  static void HasStarted(Application& app, int64_t size);  // As a bound member's charge says.
  static void Leave(const Pod& member);
  static void Count(const Pod& member, int64_t times);
  static void MemberChanged(Application& app, bool newly_bound);
  static void ForgetPools(Application& app);  // Counting its members again brings them back.
  void CheckSize(Application& app);           // Against the maxima, and the members that it has.
  [[nodiscard]] const IntrusiveList<Application>& all() const { return all_; }
  [[nodiscard]] std::vector<Application*> Oversize() const { return oversize_.Items(); }

  // The next running gang that lacks members, has some waiting, and is no newer than `created`. It
  // comes again after a change to it, or after RetryMissingMembers.
  [[nodiscard]] Application* PopMissingMembers(TimePoint created);
  void RetryMissingMembers();
  [[nodiscard]] std::vector<Application*> StillMissingMembers() const { return tried_.Items(); }

  void Gather(Application& app, TimePoint now);      // A member has come.
  void MemberEnds(Application& app, TimePoint now);  // One that ran.
  // What is left of a gang that has run becomes the gang. Returns false if it has not run.
  static bool Shrink(Application& app, int64_t size);

  void Block(Application& app, Gang::Blocker blocker);
  static void Unblock(Gang& gang);
  [[nodiscard]] Application* UnblockNext();  // Null if none is blocked.
  // Whether it may have an exhaustive search now. The more gangs ask, the longer each has to wait.
  [[nodiscard]] bool TakeSearchTurn(Application& app, TimePoint now);
  void SearchRanOut(Application& app);  // That cost the most, so its next turn comes later.
  [[nodiscard]] Application* PopDueForSearch(TimePoint now);  // One that was denied a turn.

  void Start(Application& app, TimePoint now);
  static void Abort(Application& app);  // Its start. The members' grants are left to the caller.

  void Reserve(Application& app, TimePoint now);  // Also after progress, which renews its patience.
  static void EndReservation(Application& app);
  // Each time, it pauses, and then holds out twice as long.
  void GiveUpReservation(Application& app, TimePoint now) const;
  static void PutOffReservation(Application& app, TimePoint until);
  // With one that has stopped waiting, until EndReservation.
  [[nodiscard]] std::vector<Application*> Reserving() const { return reserving_.Items(); }

  // What a gang takes along when its pods go to the application of another queue.
  struct Past {
    int64_t started_size = 0;
    TimePoint running_since = kNever;
    TimePoint timeout = kNever;
    bool has_run = false;
  };
  [[nodiscard]] static Past PastOf(const Gang& gang);
  void Inherit(Application& app, const Past& past);

  void SetTimeout(Application& app, TimePoint when);
  [[nodiscard]] Application* PopTimedOut(TimePoint now) { return timeouts_.Pop(now); }
  [[nodiscard]] TimePoint NextDeadline() const {
    return std::min(timeouts_.NextTime(), denied_search_.NextTime());
  }

 private:
  static void Become(Gang& gang, Gang::State state);

  const Settings& settings_;
  IntrusiveList<Application> all_;
  TimerQueue<Application> lacking_members_;  // These two by Gang::created.
  TimerQueue<Application> tried_;
  IntrusiveList<Application> blocked_;
  IntrusiveList<Application> oversize_;
  TimerQueue<Application> timeouts_;
  TimerQueue<Application> reserving_;      // By when they give up.
  TimerQueue<Application> search_pauses_;  // These two by when the pause ends.
  TimerQueue<Application> denied_search_;

  // Gangs that have run lately, by namespace and name. An application is gone with its last pod,
  // which can be before the replacement for a failed member comes.
  struct Memory {
    std::pair<std::string, std::string> key;
    TimerQueue<Memory>::Entry expiry;
  };
  std::map<std::pair<std::string, std::string>, Memory> have_run_;
  TimerQueue<Memory> memories_;
};

}  // namespace fairlead
