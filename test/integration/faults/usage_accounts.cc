#include "test/integration/faults/usage_accounts.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>
#include <vector>

#include "test/integration/faults/eras.h"

namespace fairlead::faults {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPollEvery = 500ms;
constexpr Duration kSaveEvery = 20s;
constexpr double kRounding = 1e-3;
// The queues that no reload removes.
constexpr std::array kQueues = {"root", "root.p", "root.p.a", "root.p.b", "root.d"};

double Seconds(Duration duration) {
  return std::max(std::chrono::duration<double>(duration).count(), 0.0);
}

// Such as "2026-01-01T00:01:02.500000Z". Every run ends on its first day.
TimePoint ReadTime(const std::string& text) {
  const auto number = [&](size_t at, size_t size) { return std::stol(text.substr(at, size)); };
  return kEpoch + (number(11, 2) * 1h) + (number(14, 2) * 1min) + (number(17, 2) * 1s) +
         (number(20, 6) * 1us);
}

double StoredVcoreSeconds(json::Value usage, const std::string& queue) {
  std::vector<bool> is_in;
  for (const json::Value key : usage["keys"].Items()) {
    is_in.push_back(Pod{.queue = (*key.Items().begin()).Text()}.IsIn(queue));
  }
  double sum = 0;
  for (const json::Value row : usage["days"]["2026-01-01"].Items()) {
    auto item = row.Items().begin();
    if (is_in.at((*item++).Int())) sum += (*item).Number();
  }
  return sum;
}

}  // namespace

UsageAccounts::UsageAccounts(Journal& journal, bool stored)
    : journal_(journal), stored_(stored), history_(stored && OneIn(2)) {
  if (!stored || OneIn(2)) return;
  budget_queue_ = OneIn(2) ? "root.p" : "root.p.a";
  budget_ = 2 + Pick(40);
}

void UsageAccounts::Configure(Settings& settings) const {
  if (history_) settings.history = {.enabled = true, .half_life = 2min};
  if (budget_queue_.empty()) return;
  QueueSettings& parent = settings.root.children.front();
  QueueSettings& queue = budget_queue_ == "root.p" ? parent : parent.children.front();
  queue.rules.budget = {.period = BudgetPeriod::kDay, .hours = {{"vcores", budget_ / 3'600}}};
}

void UsageAccounts::Start() {
  if (!stored_) return;
  poller_ = Spawn([this] {
    while (!Wait(this, Now() + kPollEvery) && poller_) {
      for (Followed& followed : followed_) {
        const std::shared_ptr<Process> process = followed.process.lock();
        if (process && !process->line().dead) Poll(*process, followed);
      }
    }
  });
}

void UsageAccounts::Stop() {
  const std::optional<FiberId> poller = std::exchange(poller_, std::nullopt);
  NotifyAll(this);
  if (poller) Join(*poller);
}

void UsageAccounts::Poll(Process& process, Followed& followed) {
  NoteKnown(process);
  const bool synced = process.scheduler().synced();
  process.scheduler().Read([&](Scheduler& core) {
    if (core.IsAwaitingUsage()) unreadable_at_ = Now();
    for (auto& [uid, run] : runs_) {
      const bool will_list = !synced && run.pod.bound_at < followed.started;
      if (will_list || run.safe_to || followed.running.contains(uid)) continue;
      const auto found = core.Explain(run.pod.ns, run.pod.name, Now());
      if (found && found->pod.ref.uid == uid && found->pod.state == PodState::kRunning) {
        followed.running.insert(uid);
      } else {
        run.heard_from = Now();
      }
    }
  });
}

void UsageAccounts::NoteKnown(Process& process) {
  if (!stored_ || process.line().dead) return;
  process.scheduler().Read([&](const Scheduler& core) {
    for (auto& [uid, run] : runs_) {
      if (core.Knows(uid)) run.heard_until = Now();
    }
  });
}

void UsageAccounts::NoteChange(const Pod& pod, bool is_deleted) {
  if (!pod.named_queue.empty()) maybe_moved_.insert(pod.application);
  if (!stored_ || !pod.ours || pod.node.empty()) return;
  Run& run = runs_.try_emplace(pod.uid, Run{.heard_from = Now()}).first->second;
  run.pod = pod;
  run.heard_until = Now();
  if (is_deleted) run.safe_to = stored_until_;
}

// What a pod used after the last write before its end may be lost. A pod that was moved may have
// been in any queue. Kubernetes gives the time of a bind in whole seconds.
UsageAccounts::Bounds UsageAccounts::UsedBy(const std::string& queue, TimePoint until) const {
  Bounds bounds;
  for (const auto& [uid, run] : runs_) {
    const Pod& pod = run.pod;
    const bool is_unsure = maybe_moved_.contains(pod.application) && queue != "root";
    if (!is_unsure && !pod.IsIn(queue)) continue;
    const double vcores = static_cast<double>(pod.Microvcores()) / 1e6;
    const TimePoint end = run.safe_to ? std::min(run.heard_until + kPollEvery, until) : until;
    bounds.most += vcores * Seconds(end - std::chrono::floor<std::chrono::seconds>(pod.bound_at));
    if (is_unsure) continue;
    bounds.least += vcores * Seconds(std::min(run.safe_to.value_or(until), until) -
                                     std::max(run.heard_from + kPollEvery, first_stored_));
  }
  return bounds;
}

void UsageAccounts::CheckStored(const ConfigMap& state) {
  stored_until_ = ReadTime(state.data.at("time"));
  first_stored_ = std::min(first_stored_, stored_until_);
  const json::Document usage = json::Document::Parse(state.data.at("usage")).value();
  for (const char* queue : kQueues) {
    const double stored = StoredVcoreSeconds(usage.root(), queue);
    const auto [least, most] = UsedBy(queue, stored_until_);
    if (stored < least - kRounding || stored > most + kRounding) {
      journal_.Violated(
          std::format("{:.1f} vcore-seconds are stored for {}, which has used {:.1f} to {:.1f}",
                      stored, queue, least, most));
    }
    if (queue == budget_queue_ && stored >= budget_ + kRounding && spent_at_ == kNever) {
      journal_.Note("spent budget", queue);
      spent_at_ = Now();
    }
  }
}

// Work that has begun may finish, and no budget holds while the state cannot be read.
void UsageAccounts::CheckBind(const Pod& pod) {
  if (budget_queue_.empty() || !pod.IsIn(budget_queue_)) return;
  const bool has_begun = std::ranges::any_of(runs_, [&](const auto& entry) {
    const Pod& other = entry.second.pod;
    return other.application == pod.application && other.uid != pod.uid &&
           (other.master || other.gang_size > 0);
  });
  if (!has_begun && Now() - kBindGrace > std::max(spent_at_, unreadable_at_)) {
    journal_.Violated(
        std::format("{} is bound, though {} has spent its budget", pod.name, budget_queue_));
  }
}

bool UsageAccounts::MayBeOverBudget(const Pod& pod) const {
  return !budget_queue_.empty() && pod.IsIn(budget_queue_) &&
         UsedBy(budget_queue_, Now()).most >= budget_;
}

std::optional<std::string> UsageAccounts::FindStale() const {
  if (Now() - stored_until_ <= kSaveEvery + 1s) return std::nullopt;
  return std::format("the stored usage is {} s old", (Now() - stored_until_) / 1s);
}

}  // namespace fairlead::faults
