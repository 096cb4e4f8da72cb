#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "pkg/base/boxed.h"
#include "pkg/base/intrusive_list.h"
#include "pkg/base/shared_value.h"
#include "pkg/base/timer_queue.h"
#include "pkg/core/model/node_pool.h"
#include "pkg/resource/resources.h"

namespace fairlead {

struct Application;

// The most room in one domain, for pods that did not fit in the domains that they require.
struct LargestDomain {
  struct Slices {
    std::string label;
    int64_t size = 0;
    int64_t holds = 0;  // The most pods that fit in whole slices.
  };
  std::string label;
  bool is_required = false;  // Otherwise only each slice has to share one.
  int64_t pods = 0;
  std::string name;  // Empty if no domain has room for any.
  int64_t holds = 0;
  std::optional<Slices> slices;
};

// The pods of an application that start together. Once they have, further members go alone. Only
// GangLifecycle writes it.
class Gang {
 public:
  enum class State : uint8_t {
    kGathering,  // It is tried as soon as it is complete and has its turn.
    kBlocked,    // It did not fit, and nothing has come free since.
    kReserving,  // It holds nodes, or saves up quota.
    kStarting,   // From its grant until `size` members are bound, or it is given up.
    kRunning,    // Some member holds quota.
  };
  [[nodiscard]] static bool MayBecome(State from, State to);

  // What kept a member off the nodes that had room, when the gang was last blocked.
  struct Blocker {
    std::optional<Charge> unaffordable;  // The gang's charge there, if that is over a maximum.
    std::string_view constraint;         // Its reason, if one refused.
    std::optional<LargestDomain> largest;
    bool only_topology = false;  // It would fit if it required no domain.
    bool search_ran_out = false;
  };

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool IsWaiting() const { return state_ < State::kStarting; }
  [[nodiscard]] bool IsStarting() const { return state_ == State::kStarting; }
  // A reserving gang is also blocked between a try and the next change that could help it.
  [[nodiscard]] bool IsBlocked() const { return blocked_.IsListed(); }
  [[nodiscard]] bool IsOversize() const { return oversize_.IsListed(); }  // Over a maximum alone.

  [[nodiscard]] bool HasMembers() const { return members_ && !members_->stated_sizes.empty(); }
  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] PoolSet pools() const { return pools_; }  // That it has run in since it started.
  [[nodiscard]] int64_t granted() const { return granted_; }
  [[nodiscard]] int64_t binding() const { return binding_; }
  [[nodiscard]] int64_t bound() const { return bound_; }  // Since it began to start.
  // Granted or bound, and not terminating.
  [[nodiscard]] int64_t placed() const { return granted_ + binding_ + running_; }
  // It is for no more than it started with that a running gang goes before others, or a tenant
  // could jump the queue by raising the size.
  [[nodiscard]] int64_t started_size() const { return started_size_; }
  [[nodiscard]] int64_t missing() const { return std::min(size_, started_size_) - placed(); }
  [[nodiscard]] int64_t leaving() const { return leaving_; }
  // When the oldest of those was created, masters aside, and when the first was bound.
  [[nodiscard]] std::optional<TimePoint> created() const {
    return members_ ? Earliest(members_->created) : std::nullopt;
  }
  [[nodiscard]] TimePoint bound_at() const {
    return members_ ? Earliest(members_->bound_at).value_or(TimePoint{}) : TimePoint{};
  }
  // Since when it has had a running member at every moment, as far as this process has seen.
  [[nodiscard]] TimePoint running_since() const { return running_since_; }
  [[nodiscard]] const Blocker& blocker() const { return *blocker_; }
  [[nodiscard]] TimePoint reserves_until() const { return reserving_.time(); }
  [[nodiscard]] TimePoint next_reservation() const { return next_reservation_; }

 private:
  friend class GangLifecycle;

  struct MemberCounts {
    std::map<int64_t, int64_t> stated_sizes;
    std::map<TimePoint, int64_t> created;
    std::map<TimePoint, int64_t> bound_at;
  };

  static std::optional<TimePoint> Earliest(const std::map<TimePoint, int64_t>& members) {
    return members.empty() ? std::nullopt : std::optional(members.begin()->first);
  }

  State state_ = State::kGathering;
  Boxed<MemberCounts> members_;  // From when the first joins.
  TimePoint running_since_;
  int64_t size_ = 0;
  int64_t started_size_ = 0;
  PoolSet pools_;
  int64_t granted_ = 0;
  int64_t binding_ = 0;
  int64_t running_ = 0;  // Without those that are terminating.
  int64_t leaving_ = 0;
  int64_t bound_ = 0;
  bool has_run_ = false;  // Then members that stay too few are what is left of it, and may start.
  SharedValue<Blocker> blocker_;  // Out of line, as most applications are never a blocked gang.
  int32_t reservations_given_up_ = 0;
  TimePoint next_reservation_;

  IntrusiveList<Application>::Entry listed_;
  TimerQueue<Application>::Entry lacks_members_;
  IntrusiveList<Application>::Entry oversize_;
  IntrusiveList<Application>::Entry blocked_;
  TimerQueue<Application>::Entry timeout_;
  TimerQueue<Application>::Entry reserving_;
  TimerQueue<Application>::Entry search_pause_;
};

}  // namespace fairlead
