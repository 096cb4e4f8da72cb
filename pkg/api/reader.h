#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <iterator>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/controller/shared_scheduler.h"

namespace fairlead::api {

// As Controller::LookUpPod.
using PodLookUp =
    std::function<Result<std::optional<PodInfo>>(std::string_view ns, std::string_view name)>;

// The API's one way into the core. Thread-safe. However many requests come, only one at a time
// competes for the core's lock, and together they hold it for at most a tenth of the time.
class Reader {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr int kRestPerWork = 9;
  // A thread that lost its CPU while it read should not silence the API for long.
  static constexpr Clock::duration kLongestRest = std::chrono::seconds(1);

  explicit Reader(controller::SharedScheduler& scheduler, PodLookUp look_up_pod = {})
      : scheduler_(scheduler), look_up_pod_(std::move(look_up_pod)) {}

  [[nodiscard]] TimePoint Now() const { return scheduler_.Now(); }

  [[nodiscard]] bool IsActive() const { return scheduler_.active(); }
  [[nodiscard]] bool ExpectsUsage() const { return scheduler_.expects_usage(); }

  [[nodiscard]] Result<std::optional<PodInfo>> LookUpPod(std::string_view ns,
                                                         std::string_view name) const {
    if (!look_up_pod_) return std::nullopt;
    return look_up_pod_(ns, name);
  }

  // Returns read(core, now), whose work must be bounded.
  auto Read(const auto& read) {
    const std::scoped_lock turn(turn_);
    std::this_thread::sleep_until(rest_until_);
    return scheduler_.Read([&](Scheduler& core) {
      const Clock::time_point start = Clock::now();
      auto result = read(core, Now());
      const Clock::time_point end = Clock::now();
      rest_until_ = end + std::min((end - start) * kRestPerWork, kLongestRest);
      return result;
    });
  }

  // Up to query.limit items from read(core, query, now), a small page in each turn. The result is
  // short only if it is the last.
  template <class Query>
  auto Gather(Query query, const auto& read) {
    const size_t wanted = query.limit;
    decltype(read(std::declval<Scheduler&>(), query, TimePoint())) all;
    do {
      query.limit = std::min(wanted - all.items.size(), kDefaultPageSize);
      auto page = Read([&](Scheduler& core, TimePoint now) { return read(core, query, now); });
      std::ranges::move(page.items, std::back_inserter(all.items));
      all.next = query.after = std::move(page.next);
    } while (all.next && all.items.size() < wanted);
    return all;
  }

  [[nodiscard]] Page<ApplicationView, ApplicationKey> Apps(const ApplicationQuery& query) {
    return Gather(query, [](Scheduler& core, const ApplicationQuery& page, TimePoint now) {
      return core.Applications(page, now);
    });
  }

  // Brief views of all that match, whatever page the query asks for.
  [[nodiscard]] std::vector<ApplicationView> AllAppsInBrief(ApplicationQuery query) {
    query.after.reset();
    query.limit = std::numeric_limits<size_t>::max();
    query.brief = true;
    return Apps(query).items;
  }

  // The queues as they were at `asked` or later. Callers that wait together share one copy.
  [[nodiscard]] std::shared_ptr<const ClusterView> Cluster(Clock::time_point asked = Clock::now()) {
    const std::scoped_lock lock(cluster_mutex_);
    if (!cluster_ || cluster_read_ < asked) {
      cluster_ = std::make_shared<const ClusterView>(Read([&](Scheduler& core, TimePoint now) {
        cluster_read_ = Clock::now();
        core.CountUsage(now);
        return core.View();
      }));
    }
    return cluster_;
  }

 private:
  controller::SharedScheduler& scheduler_;
  PodLookUp look_up_pod_;

  std::mutex cluster_mutex_;  // Taken before turn_. Guards the next two.
  std::shared_ptr<const ClusterView> cluster_;
  Clock::time_point cluster_read_;

  std::mutex turn_;  // Guards rest_until_.
  Clock::time_point rest_until_;
};

}  // namespace fairlead::api
