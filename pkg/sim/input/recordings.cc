#include "pkg/sim/input/recordings.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <string_view>

#include "pkg/base/text.h"
#include "pkg/kube/formats.h"

namespace fairlead::sim {

std::optional<Duration> ReadMoment(json::Value field) {
  if (field.View().empty()) return std::nullopt;
  const Result<TimePoint> time = kube::ParseTime(field.View());
  if (time) return time->time_since_epoch();
  field.Reject(time.error().message);
  return std::nullopt;
}

bool SettleGang(Job& job, std::optional<Duration> started) {
  std::ranges::stable_sort(job.groups, {}, &PodGroup::submit);
  const int64_t stated = std::ranges::max(job.groups | std::views::transform(&PodGroup::gang_size));
  int64_t members = 0;
  for (PodGroup& group : job.groups) {
    if (group.gang_size < 2 || (started && members >= stated && group.submit > *started)) {
      group.gang_size = 0;
    } else {
      members += group.pods;
    }
  }
  const int64_t size = started ? std::min(stated, members) : stated;
  for (PodGroup& group : job.groups) {
    if (group.gang_size > 0) group.gang_size = size;
  }
  return members > 0 && size < stated;
}

void NoteCount(std::format_string<int64_t&> sentence, int64_t count, Assumptions& assumptions) {
  if (count > 0) assumptions.push_back(std::format(sentence, count));
}

void CompleteRecording(Workload& workload) {
  workload.has_tenants = true;
  StringMap<std::string_view> users;  // By namespace.
  std::set<std::string_view> shared;
  for (const Job& job : workload.jobs) {
    if (!job.user.empty() && users.try_emplace(job.ns, job.user).first->second != job.user) {
      shared.insert(job.ns);
    }
    for (const PodGroup& group : job.groups) {
      if (group.request.Get(kGpu) > 0) workload.usual_nodes.gpus = 8;
    }
  }
  if (shared.empty()) return;
  workload.assumptions.push_back(
      std::format("A namespace has one user, so those that had several ({}), such as {}, keep the "
                  "first.",
                  shared.size(), *shared.begin()));
}

}  // namespace fairlead::sim
