#include "pkg/sim/recorder.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "pkg/base/tree_order.h"

namespace fairlead::sim {
namespace {

constexpr auto kLargestOfSize = std::to_array<int64_t>({2, 10, 100, kMostPods});
constexpr int64_t kMostSteps = 240;

// A view costs time for each queue. Once this many have been seen, views are taken at intervals of
// a small part of the time so far, which is larger the more queues there are.
constexpr int64_t kExactQueueViews = 100'000;

int64_t IntervalsSoFar(int64_t queues) {
  return std::clamp<int64_t>(kExactQueueViews / queues, kMostSteps, 4'000);
}

double Fraction(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// Among the resources that it has a share of: under the `fair` policy that is memory alone.
std::string_view DominantResource(const Charge& demand, const Charge& share, const Charge& whole) {
  std::string_view dominant = kMemory;
  std::pair<bool, double> most;
  demand.ForEach([&](std::string_view resource, int64_t amount) {
    const std::pair part(share.Get(resource) > 0, Fraction(amount, whole.Get(resource)));
    if (resource == kPods || part <= most) return;
    most = part;
    dominant = resource;
  });
  return dominant;
}

Levels LevelsOf(const QueueView& queue, const Charge& capacity) {
  const auto part = [&](const Charge& charge, std::string_view resource) {
    return Fraction(charge.Get(resource), capacity.Get(resource));
  };
  const Charge demand = queue.used + queue.pending;
  const std::string_view dominant = DominantResource(demand, queue.fair_share, capacity);
  const double received = part(queue.used, dominant);
  const double due = std::min({part(queue.fair_share, dominant), part(demand, dominant), 1.0});
  return {.received = received,
          .due = due,
          .missed = std::max(due - received, 0.0),
          .vcores = InBaseUnits(kVcores, queue.used.cpu),
          .running_pods = static_cast<double>(queue.running_pods),
          .waiting_pods = static_cast<double>(queue.pending_pods),
          .vcore_share = part(queue.used, kVcores),
          .memory_share = part(queue.used, kMemory),
          .gpu_share = part(queue.used, kGpu)};
}

Levels MeanOf(const Levels& sum, Duration time) {
  Levels mean;
  if (time > Duration::zero()) mean.Add(sum, 1 / InSeconds(time));
  return mean;
}

}  // namespace

void Recorder::AppTimes::Add(const AppOutcome& app) {
  ++submitted;
  if (app.wait) waits.push_back(*app.wait);
  if (app.completion) completions.push_back(*app.completion);
}

AppFigures Recorder::AppTimes::Figures() {
  return {submitted, PercentilesOf(waits), PercentilesOf(completions)};
}

Recorder::Recorder() : by_size_(kLargestOfSize.size()) { RecordOf("root").outcome.leaf = false; }

Recorder::Record& Recorder::RecordOf(std::string_view queue) {
  if (const auto known = records_.find(queue); known != records_.end()) return known->second;
  Record& record = records_[std::string(queue)];
  record.outcome.path = queue;
  if (const size_t dot = queue.rfind('.'); dot != std::string_view::npos) {
    record.parent = &RecordOf(queue.substr(0, dot));
    record.parent->outcome.leaf = false;
  }
  return record;
}

void Recorder::PodStarted(std::string_view queue, Duration wait, std::optional<Locality> locality) {
  for (Record* record = &RecordOf(queue); record != nullptr; record = record->parent) {
    record->pod_waits.push_back(wait);
    if (locality) ++record->outcome.starts_by_locality.at(std::to_underlying(*locality));
  }
}

void Recorder::PodEnded(std::string_view queue, const Charge& charge, Duration ran, Ending ending) {
  const double vcore_seconds = InBaseUnits(kVcores, charge.cpu) * InSeconds(ran);
  for (Record* record = &RecordOf(queue); record != nullptr; record = record->parent) {
    QueueOutcome& outcome = record->outcome;
    outcome.vcore_seconds += vcore_seconds;
    charge.ForEach([&](std::string_view resource, int64_t amount) {
      outcome.utilization[std::string(resource)] += static_cast<double>(amount) * InSeconds(ran);
    });
    if (ending == Ending::kFinished) ++outcome.pods_finished;
    if (ending != Ending::kEvicted) continue;
    ++outcome.evictions;
    outcome.lost_vcore_seconds += vcore_seconds;
  }
}

void Recorder::Add(AppOutcome app) {
  Record* record = &RecordOf(app.queue.empty() ? "root" : app.queue);
  for (; record != nullptr; record = record->parent) {
    record->apps.Add(app);
    record->outcome.pods_unfinished += app.pods_left;
  }
  by_size_.at(std::ranges::lower_bound(kLargestOfSize, app.pods) - kLargestOfSize.begin()).Add(app);
  apps_.push_back(std::move(app));
}

void Recorder::Observe(const ClusterView& view, Duration now) {
  const Duration from = observed_until_;
  queue_views_ += std::ssize(view.queues);
  observed_until_ = now;
  if (queue_views_ > kExactQueueViews) {
    observed_until_ = std::max(now, from + from / IntervalsSoFar(std::ssize(view.queues)));
  }
  FitTimeline(observed_until_);
  for (const QueueView& queue : view.queues) {
    Spread(LevelsOf(queue, view.capacity), from, observed_until_, RecordOf(queue.path).outcome);
  }
}

// Doubles the step until the timeline reaches `end`.
void Recorder::FitTimeline(Duration end) {
  for (; end > step_ * kMostSteps; step_ *= 2) {
    for (auto& [path, record] : records_) {
      std::vector<Levels>& timeline = record.outcome.timeline;
      std::vector<Levels> merged((timeline.size() + 1) / 2);
      for (size_t i = 0; i < timeline.size(); ++i) merged[i / 2].Add(timeline[i], 1);
      timeline = std::move(merged);
    }
  }
}

void Recorder::Spread(const Levels& levels, Duration from, Duration to, QueueOutcome& queue) const {
  queue.mean.Add(levels, InSeconds(to - from));
  while (from < to) {
    const int64_t step = from / step_;
    const Duration until = std::min(to, step_ * (step + 1));
    if (step >= std::ssize(queue.timeline)) queue.timeline.resize(step + 1);
    queue.timeline[step].Add(levels, InSeconds(until - from));
    from = until;
  }
}

QueueOutcome Recorder::Close(Record& record, const Charge& capacity, Duration end) const {
  QueueOutcome queue = std::move(record.outcome);
  queue.apps = record.apps.Figures();
  queue.pod_wait = PercentilesOf(record.pod_waits);

  ByName<double> held = std::exchange(queue.utilization, {});
  for (const std::string_view resource : {kVcores, kMemory, kGpu}) {
    const double offered = static_cast<double>(capacity.Get(resource)) * InSeconds(end);
    if (resource == kGpu && capacity.Get(resource) == 0) continue;
    const std::string name(resource);
    queue.utilization[name] = offered > 0 ? held[name] / offered : 0;
  }

  queue.mean = MeanOf(queue.mean, observed_until_);
  queue.timeline.resize((end + step_ - Duration(1)) / step_);
  Duration from{};
  for (Levels& levels : queue.timeline) {
    levels = MeanOf(levels, std::min(step_, observed_until_ - from));
    from += step_;
  }
  return queue;
}

Outcome Recorder::Finish(const ClusterView& last, Duration end) && {
  for (const QueueView& queue : last.queues) RecordOf(queue.path).outcome.leaf &= queue.leaf;
  Outcome outcome{.nodes = last.nodes,
                  .capacity = last.capacity,
                  .seconds = InSeconds(end),
                  .window_seconds = InSeconds(end),
                  .step_seconds = InSeconds(step_),
                  .apps = std::move(apps_)};
  for (auto& [path, record] : records_) outcome.queues.push_back(Close(record, last.capacity, end));
  std::ranges::sort(outcome.queues, IsEarlierInTree, &QueueOutcome::path);
  for (size_t i = 0; i < by_size_.size(); ++i) {
    outcome.sizes.push_back({.least_pods = i == 0 ? 1 : kLargestOfSize.at(i - 1) + 1,
                             .most_pods = kLargestOfSize.at(i),
                             .apps = by_size_[i].Figures()});
  }
  return outcome;
}

}  // namespace fairlead::sim
