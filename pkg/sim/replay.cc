#include "pkg/sim/replay.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <map>
#include <queue>
#include <ranges>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <variant>

#include "pkg/base/number.h"
#include "pkg/base/wording.h"
#include "pkg/core/names.h"
#include "pkg/core/scheduler.h"
#include "pkg/sim/demand.h"
#include "pkg/sim/gang_recorder.h"
#include "pkg/sim/pace.h"
#include "pkg/sim/pool_recorders.h"
#include "pkg/sim/recorder.h"
#include "pkg/sim/tasks.h"

namespace fairlead::sim {
namespace {

using Ending = Recorder::Ending;
using PodId = uint64_t;

constexpr TimePoint kStart = std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);
constexpr std::chrono::years kLongestRun(100);
constexpr int kMostEvictions = 100;  // Of one task. Without a limit, two queues could take turns.
constexpr int64_t kStepsPerReport = 1'024;

// Of equal length, so that they sort as the pods were created.
std::string UidOf(PodId id) { return std::format("{:012}", id); }

PodId IdOf(std::string_view uid) { return ParseNumber<PodId>(uid).value(); }

struct Pod {
  Task task;
  TimePoint created;
  std::optional<TimePoint> started;
  Speed speed;
  Recorder* pool = nullptr;  // Of the pool that it runs in, if any is declared.
};

struct JobState {
  size_t next_group = 0;
  int64_t pods = 0;
  int64_t pods_left = 0;
  int64_t pods_left_in_stage = 0;
  std::string queue;  // As the core placed it.
  std::optional<TimePoint> submitted;
  std::optional<Duration> wait;
  std::optional<Duration> completion;
  bool has_overrun = false;
};

template <class... Fields>
using Timetable =
    std::priority_queue<std::tuple<TimePoint, Fields...>,
                        std::vector<std::tuple<TimePoint, Fields...>>, std::greater<>>;

TimePoint NextIn(const auto& timetable) {
  return timetable.empty() ? kNever : std::get<TimePoint>(timetable.top());
}

// A gang's refusal speaks only of room. Its detail names the constraint that takes the room away.
std::optional<Refusal> WhyStuck(const ExplainedPod& explained, const PodGroup& group) {
  std::optional<Refusal> why = explained.pod.why;
  if (why && why->cause == Cause::kGang &&
      (group.listed || group.host_port != 0 || !group.topology.IsEmpty() ||
       !group.domains.IsEmpty())) {
    why->text += ": " + explained.explanation->detail;
  }
  return why;
}

class World {
 public:
  explicit World(const Scenario& scenario);
  Outcome Run(const ProgressListener& listener) &&;

 private:
  [[nodiscard]] TimePoint NextStep();
  void Step(TimePoint now);
  void Perform(const Action& action);

  void OpenStage(size_t job);
  void Create(const Task& task);
  void Bind(const std::string& uid);
  void Finish(PodId id);
  void Evict(PodId id, bool has_overrun);
  void End(PodId id, Ending ending);

  [[nodiscard]] std::vector<UnfinishedApp> Unfinished();

  const Scenario& scenario_;
  Pace pace_;
  DemandLimiter demand_;
  Scheduler scheduler_;
  Recorder recorder_;
  PoolRecorders pools_;
  GangRecorder gangs_;
  Tasks tasks_;

  TimePoint now_ = kStart;
  TimePoint last_change_ = kStart;   // When a pod was last created, started or ended.
  std::optional<ClusterView> view_;  // Since then.
  std::vector<JobState> jobs_;
  std::unordered_map<PodId, Pod> pods_;
  PodId next_id_ = 0;
  Timetable<size_t, size_t> arrivals_;  // Of a job's group.
  Timetable<PodId> endings_;            // Evicted pods stay listed.
  Progress progress_;
};

World::World(const Scenario& scenario)
    : scenario_(scenario),
      pace_(scenario),
      demand_(scenario),
      scheduler_(scenario.settings, Scheduler::WaitingEvents::kOff),
      tasks_(scenario),
      jobs_(scenario.jobs.size()) {
  for (const NodeInfo& node : scenario.nodes) scheduler_.UpsertNode(node, now_);
  for (const NamespaceInfo& ns : scenario.namespaces) scheduler_.UpsertNamespace(ns, now_);
  for (size_t job = 0; job < jobs_.size(); ++job) {
    for (const PodGroup& group : scenario.jobs[job].groups) jobs_[job].pods += group.pods;
    jobs_[job].pods_left = jobs_[job].pods;
    progress_.pods += jobs_[job].pods;
  }
  scheduler_.SetActive(true, now_);
  for (size_t job = 0; job < jobs_.size(); ++job) OpenStage(job);
}

Outcome World::Run(const ProgressListener& listener) && {
  int64_t steps = 0;
  for (TimePoint now = kStart; now <= kStart + kLongestRun; now = NextStep()) {
    Step(now);
    progress_.elapsed = now - kStart;
    if (listener && ++steps % kStepsPerReport == 0) listener(progress_);
  }
  std::vector<UnfinishedApp> unfinished = Unfinished();
  for (const JobState& job : jobs_) {
    recorder_.Add({job.queue, job.pods, job.pods_left, job.wait, job.completion});
  }
  now_ = last_change_;
  for (; !endings_.empty(); endings_.pop()) {
    if (const PodId id = std::get<PodId>(endings_.top()); pods_.contains(id)) {
      End(id, Ending::kCutOff);
    }
  }
  const ClusterView last = scheduler_.ViewWithoutAccelerators();
  Outcome outcome = std::move(recorder_).Finish(last, last_change_ - kStart);
  outcome.pools = std::move(pools_).Finish(last, last_change_ - kStart);
  for (const NodeWarning& warning : last.warnings)
    outcome.warnings.push_back(Printable(warning.text));
  outcome.unfinished = std::move(unfinished);
  outcome.gangs = std::move(gangs_).Finish();
  return outcome;
}

TimePoint World::NextStep() {
  while (!endings_.empty() && !pods_.contains(std::get<PodId>(endings_.top()))) endings_.pop();
  const TimePoint event = std::min(NextIn(arrivals_), NextIn(endings_));
  const Duration quiet = now_ - last_change_;
  if (event == kNever && (pods_.empty() || pace_.IsAtRest(quiet))) return kNever;
  return std::min(event, std::max(scheduler_.NextDeadline(), now_ + pace_.LeastStep(quiet)));
}

void World::Step(TimePoint now) {
  now_ = now;
  const bool observe = recorder_.Needs(now - kStart);
  if (observe && !view_) view_ = demand_.Limited(scheduler_.ViewWithoutAccelerators());

  while (NextIn(endings_) <= now) {
    const PodId id = std::get<PodId>(endings_.top());
    endings_.pop();
    if (pods_.contains(id)) Finish(id);
  }
  for (; NextIn(arrivals_) <= now; arrivals_.pop()) {
    const auto [time, job, position] = arrivals_.top();
    const PodGroup& group = scenario_.jobs[job].groups[position];
    for (int64_t i = 0; i < group.pods; ++i) Create({job, &group, i});
  }
  // Under contention the core hands out a window of grants at a time, and long work goes in slices.
  for (auto actions = scheduler_.Advance(now); !actions.empty() || scheduler_.NextDeadline() <= now;
       actions = scheduler_.Advance(now)) {
    for (const Action& action : actions) Perform(action);
  }

  if (last_change_ != now) return;
  gangs_.NoteDomains(scheduler_, now);
  if (observe) {
    recorder_.Observe(*view_, now - kStart);
    pools_.Observe(*view_, now - kStart);
  }
  view_.reset();
}

// The other actions write what only people or kube-scheduler read.
void World::Perform(const Action& action) {
  if (std::holds_alternative<action::Log>(action.what)) return;
  const std::string& uid = action.pod.uid;
  const PodId id = IdOf(uid);
  const auto pod = pods_.find(id);
  if (pod == pods_.end()) return;
  if (std::holds_alternative<action::Ungate>(action.what) ||
      std::holds_alternative<action::Wake>(action.what)) {
    scheduler_.Announced(uid, now_);
    Bind(uid);
  } else if (const auto* eviction = std::get_if<action::Evict>(&action.what)) {
    Evict(id, eviction->has_overrun);
  } else if (std::holds_alternative<action::Verify>(action.what)) {
    scheduler_.Verified(uid, tasks_.PodFor(pod->second.task, uid, pod->second.created), now_);
  }
}

void World::OpenStage(size_t job) {
  const std::vector<PodGroup>& groups = scenario_.jobs[job].groups;
  JobState& state = jobs_[job];
  const int64_t stage = groups[state.next_group].stage;
  for (size_t& at = state.next_group; at < groups.size() && groups[at].stage == stage; ++at) {
    const PodGroup& group = groups[at];
    state.pods_left_in_stage += group.pods;
    if (kStart + group.submit > now_) {
      arrivals_.emplace(kStart + group.submit, job, at);
      continue;
    }
    for (int64_t i = 0; i < group.pods; ++i) Create({job, &group, i});
  }
}

void World::Create(const Task& task) {
  const PodId id = next_id_++;
  pods_[id] = {.task = task, .created = now_};
  if (!jobs_[task.job].submitted) jobs_[task.job].submitted = now_;
  scheduler_.UpsertPod(tasks_.PodFor(task, UidOf(id), now_), now_);
  last_change_ = now_;
}

void World::Bind(const std::string& uid) {
  const std::optional<std::string_view> planned = scheduler_.PlannedNode(uid);
  if (!planned) return;  // An earlier action has cost it its grant.
  const std::string node(*planned);
  const std::expected<BindPermit, Refusal> permit = scheduler_.BeginBind(uid, node, now_);
  if (!permit) return;
  scheduler_.FinishBind(uid, BindOutcome::kBound, now_);

  const PodId id = IdOf(uid);
  Pod& pod = pods_.at(id);
  pod.started = last_change_ = now_;
  pod.speed = permit->charge->speed;
  pod.pool = pools_.Of(permit->charge->pool);
  const Duration work = std::min(pod.task.group->duration, kLongestPod);
  endings_.emplace(now_ + work * Speed{}.thousandths / pod.speed.thousandths, id);

  JobState& job = jobs_[pod.task.job];
  job.queue = permit->charge->queue;
  if (!job.wait) job.wait = now_ - *job.submitted;
  recorder_.PodStarted(job.queue, now_ - pod.created, tasks_.LocalityOn(node, pod.task));
  gangs_.PodStarted(pod.task, scenario_.jobs[pod.task.job], job.queue, now_ - kStart,
                    now_ - pod.created);
  if (pod.pool != nullptr) pod.pool->PodStarted(job.queue, now_ - pod.created, std::nullopt);
}

// Here and in Evict, new pods come before the old one goes, so that the application keeps its age.
void World::Finish(PodId id) {
  const size_t position = pods_.at(id).task.job;
  JobState& job = jobs_[position];
  --job.pods_left_in_stage;
  if (--job.pods_left == 0) job.completion = now_ - *job.submitted;
  if (job.pods_left > 0 && job.pods_left_in_stage == 0) OpenStage(position);
  End(id, Ending::kFinished);
  ++progress_.pods_finished;
}

// One that has overrun would only do so again.
void World::Evict(PodId id, bool has_overrun) {
  Task task = pods_.at(id).task;
  if (has_overrun) jobs_[task.job].has_overrun = true;
  if (!has_overrun && ++task.evictions < kMostEvictions) Create(task);
  End(id, Ending::kEvicted);
}

void World::End(PodId id, Ending ending) {
  const Pod pod = pods_.extract(id).mapped();
  const std::string& queue = jobs_[pod.task.job].queue;
  const Charge charge = ChargeFor(pod.task.group->request, pod.speed);
  const Duration ran = now_ - pod.started.value_or(now_);
  recorder_.PodEnded(queue, charge, ran, ending);
  if (pod.pool != nullptr) pod.pool->PodEnded(queue, charge, ran, ending);
  gangs_.PodEnded(pod.task, ending == Ending::kEvicted);
  scheduler_.RemovePod(UidOf(id), now_);
  last_change_ = now_;
}

// This also finds the queues of the jobs that never started.
std::vector<UnfinishedApp> World::Unfinished() {
  const bool out_of_time = !arrivals_.empty() || !endings_.empty();
  std::map<size_t, PodId> oldest;  // By job.
  for (const auto& [id, pod] : pods_) {
    PodId& first = oldest.try_emplace(pod.task.job, id).first->second;
    first = std::min(first, id);
  }
  std::vector<UnfinishedApp> unfinished;
  for (size_t i = 0; i < jobs_.size(); ++i) {
    if (jobs_[i].pods_left == 0) continue;
    const Job& job = scenario_.jobs[i];
    std::optional<Refusal> why;
    if (const auto pod = oldest.find(i); pod != oldest.end()) {
      ExplainedPod explained = scheduler_.Explain(job.ns, UidOf(pod->second), now_).value();
      if (jobs_[i].queue.empty()) jobs_[i].queue = std::move(explained.pod.queue);
      why = WhyStuck(explained, *pods_.at(pod->second).task.group);
    }
    UnfinishedApp& app =
        unfinished.emplace_back(job.ns, job.name, jobs_[i].queue, jobs_[i].pods_left);
    if (jobs_[i].has_overrun) {
      app.cause = "max_runtime";
      app.reason = "one of its pods was ended by its queue's maxRuntime";
    } else if (why) {
      app.cause = CauseName(why->cause);
      app.reason = Printable(why->text);
    } else if (out_of_time) {
      app.cause = "out_of_time";
      app.reason = std::format("a run covers at most {} years", kLongestRun.count());
    } else {
      app.cause = "evicted";
      app.reason = std::format("one of its pods was evicted {} times", kMostEvictions);
    }
  }
  return unfinished;
}

}  // namespace

Outcome Replay(const Scenario& scenario, const ProgressListener& listener) {
  Outcome outcome = World(scenario).Run(listener);
  outcome.assumptions = scenario.assumptions;
  outcome.assumptions.insert(
      outcome.assumptions.end(),
      {"Durations are on the reference CPU: a pod runs for its duration divided by its node's "
       "speed, whether or not its data is near.",
       "kube-scheduler follows every plan, and pods start and stop in no time. One that is refused "
       "or over a limit waits.",
       "A preempted pod is replaced at once, and its work starts over.",
       "While no pod comes or goes, the scheduler is woken ever more rarely: a timeout can end 1% "
       "late, and a stalled reservation can move 50% late."});
  if (UsesTime(scenario.settings)) {
    outcome.assumptions.emplace_back(
        "It starts at midnight on a Saturday that is the first of a month, with no past usage. "
        "A pod that reaches its maxRuntime is not replaced.");
  }
  return outcome;
}

}  // namespace fairlead::sim
