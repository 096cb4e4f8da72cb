#include "pkg/sim/gang_recorder.h"

namespace fairlead::sim {

void GangRecorder::PodStarted(const Task& task, const Job& job, const std::string& queue,
                              Duration at, Duration waited) {
  if (task.group->gang_size < 2) return;
  Running& running = running_[task.job];
  if (running.pods++ > 0) return;
  running.start = starts_.size();
  starts_.push_back({.ns = job.ns,
                     .name = job.name,
                     .queue = queue,
                     .size = task.group->gang_size,
                     .start_seconds = InSeconds(at),
                     .wait_seconds = InSeconds(waited)});
}

void GangRecorder::PodEnded(const Task& task, bool evicted) {
  const auto running = running_.find(task.job);
  if (task.group->gang_size < 2 || running == running_.end() || --running->second.pods > 0) return;
  starts_[running->second.start].was_preempted = evicted;
  running_.erase(running);
}

void GangRecorder::NoteDomains(Scheduler& core, TimePoint now) {
  for (; with_domains_ < starts_.size(); ++with_domains_) {
    GangStart& start = starts_[with_domains_];
    for (const ApplicationView& app :
         core.Applications({.queue = start.queue, .ns = start.ns, .name = start.name}, now).items) {
      if (app.gang) start.domains = app.gang->domains;
    }
  }
}

}  // namespace fairlead::sim
