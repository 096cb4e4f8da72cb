#include "pkg/core/watch/application_updates.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <iterator>
#include <memory>
#include <ranges>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/core/queues/queue_move.h"

namespace fairlead {
namespace {

// Each can take a look at every queue, and any tenant can make requests.
constexpr Duration kPauseBetweenAnswers = std::chrono::milliseconds(50);
// A change costs a write for each pod, so a namespace's next request waits in proportion.
constexpr Duration kPausePerPod = std::chrono::milliseconds(10);
constexpr Duration kLongestPauseOfNamespace = std::chrono::seconds(10);
constexpr int kRecordsPerSlice = 2'000;
// These two bound the record that each pod gets.
constexpr size_t kMostFormerQueues = 100;
constexpr size_t kLongestQueueName = 253;

// Its other members would lose the room that has been set aside for them.
bool IsInPartlyBoundGang(const Pod* pod) {
  if (pod->app() == nullptr) return false;
  const Gang& gang = pod->app()->gang;
  return gang.IsStarting() && gang.bound() + gang.binding() > 0;
}

}  // namespace

void ApplicationUpdates::Run(TimePoint now) {
  if (pods_.IsReloading()) return;  // Its pods may be in no queue for now.
  table_.RunTimers(now);
  CatchUp(now);
  if (!outbox_.IsOpen() || now < next_answer_) return;
  OverrideTable::Request* asked = table_.PopUnanswered(now);
  if (asked == nullptr) return;
  next_answer_ = now + kPauseBetweenAnswers;
  const Key key = KeyOf(*asked->pod);
  const std::vector<Pod*> pods = PodsOf({key}).at(key);
  if (std::ranges::any_of(pods, IsInPartlyBoundGang)) {
    table_.PutOff(*asked, now + (5 * kPauseBetweenAnswers));
    return;
  }
  table_.Pause(key.first,
               now + std::min(kPausePerPod * std::ssize(pods), kLongestPauseOfNamespace));
  Answer(*asked->pod, pods, *asked->request, now);
}

TimePoint ApplicationUpdates::NextDeadline() const {
  return std::min({next_slice_, table_.NextDeadline(),
                   outbox_.IsOpen() ? std::max(next_answer_, table_.NextRequestDue()) : kNever});
}

// Oldest first.
std::map<OverrideTable::Key, std::vector<Pod*>> ApplicationUpdates::PodsOf(
    const std::set<Key>& keys) const {
  std::map<Key, std::vector<Pod*>> found;
  for (const Key& key : keys) {
    std::vector<Pod*>& pods = found[key] = unassigned_.All(key);
    for (const Application* app : ledger_.ApplicationsNamed(key))
      std::ranges::copy(app->pods.Items(), std::back_inserter(pods));
    std::ranges::sort(pods, IsOlder);
  }
  return found;
}

void ApplicationUpdates::Answer(Pod& pod, std::span<Pod* const> pods, const UpdateRequest& request,
                                TimePoint now) {
  const Key key = KeyOf(pod);
  const auto* move = std::get_if<UpdateRequest::Move>(&request.what);
  const Result<std::string> done =
      move != nullptr
          ? Move(key, pods, move->queue, request.by_administrator, now)
          : SetPriority(key, pods, std::get<UpdateRequest::SetPriority>(request.what).priority,
                        request.by_administrator);
  CatchUp(now);
  // So that the pod has the record before it has the answer.
  if (Member* member = table_.MemberFor(pod)) Record(*member);
  const std::string& text = done ? *done : done.error().message;
  outbox_.Send(pod, action::Answer{{request.id, done.has_value(), text, InForce(key).generation},
                                   request.by_administrator});
  const std::string reason = move != nullptr ? "Move" : "SetPriority";
  outbox_.Send(pod, action::Notify{reason + (done ? "Done" : "Refused"), text, /*warning=*/!done});
}

Result<std::string> ApplicationUpdates::Move(const Key& key, std::span<Pod* const> pods,
                                             const std::string& queue, bool by_administrator,
                                             TimePoint now) {
  std::string path;
  std::set<std::string> users;
  std::set<std::string> left;
  for (const Pod* pod : pods) {
    Submitter submitter = intake_.WhoSubmitted(*pod);
    if (pod->app() != nullptr) {
      left.insert(pod->app()->queue->path);
    } else if (submitter.queue.size() <= kLongestQueueName) {
      left.insert(
          intake_.Choose(pod->pending->info).value_or(Intake::Choice{submitter.queue}).queue);
    }
    if (!users.insert(submitter.user).second) continue;
    submitter.queue = queue;
    const std::expected<std::string, Refusal> chosen =
        ChooseNamedQueue(submitter, by_administrator, tree_, settings_);
    if (!chosen) return Fail("{}", chosen.error().text);
    path = *chosen;
  }
  left.erase(path);
  Overrides overrides = InForce(key);

  if (std::ranges::all_of(pods, &Pod::app) && left.empty() &&
      (overrides.queue.empty() || overrides.queue == path)) {
    return std::format("application {} is in queue {} already", key.second, path);
  }
  const Queue& leaf = intake_.Open(path, now);
  ledger_.CatchUp(Ledger::Precision::kExact);
  ledger_.ReviewUsage();
  if (const std::optional<std::string> why = WhyNotMove(pods, leaf, quota_, settings_))
    return Fail("{}", *why);

  std::vector<std::string> sources(left.begin(), left.end());
  std::erase(sources, "");
  left.insert(overrides.former_queues.begin(), overrides.former_queues.end());
  if (!overrides.queue.empty()) left.insert(overrides.queue);
  left.erase(path);
  if (left.size() > kMostFormerQueues)
    return Fail("application {} has had more than {} queues", key.second, kMostFormerQueues);
  overrides.former_queues.assign(left.begin(), left.end());
  overrides.queue = path;
  overrides.moved_by_administrator = by_administrator;
  table_.Put(key, std::move(overrides));
  return std::format("application {} is moved {}to queue {}", key.second,
                     sources.empty() ? "" : std::format("from {} ", Join(sources, " and ")), path);
}

// Lowering is only a ceiling. Otherwise one pod of a high priority would lift all the others.
Result<std::string> ApplicationUpdates::SetPriority(const Key& key, std::span<Pod* const> pods,
                                                    int32_t priority, bool by_administrator) {
  const int32_t present = std::ranges::max(
      pods | std::views::transform([](const Pod* pod) { return PriorityOf(*pod); }));
  if (priority > present && !by_administrator) {
    return Fail("application {} has the priority {}, and only an administrator may raise it",
                key.second, present);
  }
  Overrides overrides = InForce(key);
  overrides.most_priority = priority;
  overrides.least_priority =
      priority > present ? priority : std::min(overrides.least_priority, priority);
  if (overrides != InForce(key)) table_.Put(key, std::move(overrides));
  return std::format("application {} has the priority {}; it had {}", key.second, priority,
                     present);
}

Overrides ApplicationUpdates::InForce(const Key& key) const {
  const Overrides* overrides = table_.Find(key);
  return overrides != nullptr ? *overrides : Overrides{};
}

void ApplicationUpdates::CatchUp(TimePoint now) {
  for (const auto& [key, pods] : PodsOf(table_.TakeChanged())) {
    if (table_.Find(key) != nullptr) Apply(pods, now);
  }
  next_slice_ = kNever;
  for (int i = 0; i < kRecordsPerSlice; ++i) {
    Member* member = table_.PopUnchecked();
    if (member == nullptr) return;
    if (member->pod->IsBindingOrRunning()) ApplyPriority(*member);
    Record(*member);
  }
  next_slice_ = now;
}

// The bound pods go first, so that the others find their master and their gang running.
void ApplicationUpdates::Apply(std::span<Pod* const> pods, TimePoint now) {
  std::vector<const Member*> members;
  members.reserve(pods.size());
  for (Pod* pod : pods) members.push_back(&table_.Enlist(*pod, now));
  std::ranges::stable_partition(members, &Pod::IsBindingOrRunning, &Member::pod);

  const Ledger::Batch batch(ledger_);
  std::set<const Application*> seen;
  std::vector<std::pair<const Pod*, Ledger::Past>> pasts;
  for (const Member* member : members) {
    Application* app = member->pod->app();
    if (app != nullptr && seen.insert(app).second)
      pasts.emplace_back(member->pod, Ledger::TakePast(*app));
  }
  std::vector<Pod*> displaced;
  for (const Member* member : members) {
    if (member->pod->IsBindingOrRunning()) {
      ApplyToBound(*member, now);
    } else if (ApplyToUnbound(*member)) {
      displaced.push_back(member->pod);
    }
  }
  pods_.AssignQueues(displaced, now);
  for (const auto& [pod, past] : pasts) {
    if (pod->app() != nullptr) ledger_.Inherit(*pod->app(), past);
  }
  for (Pod* pod : pods) runtime_limits_.FollowAgain(*pod, /*warn_again=*/false, now);
}

void ApplicationUpdates::ApplyToBound(const Member& member, TimePoint now) {
  ApplyPriority(member);
  Pod& pod = *member.pod;
  const std::string path = QueueAfterMoves(*member.entry->in_force, member.charged_queue);
  if (path == pod.app()->queue->path) return;
  ChargeRecord record = RecordOf(pod);
  record.queue = path;
  if (pod.state() == Pod::State::kBinding) ledger_.Unqueue(pod);
  ledger_.Transfer(pod, intake_.MembershipOnRecord(pod.ref.ns, record), now);
}

// Returns whether the pod needs another place in line.
bool ApplicationUpdates::ApplyToUnbound(const Member& member) {
  Pod& pod = *member.pod;
  PodInfo& info = pod.pending->info;
  info.priority = member.entry->in_force->PriorityFor(member.own_priority);
  if (pod.app() == nullptr || pod.priority() != info.priority) return true;
  const std::expected<Intake::Choice, Refusal> choice = intake_.Choose(info);
  return !choice || choice->queue != pod.app()->queue->path;
}

void ApplicationUpdates::ApplyPriority(const Member& member) {
  Pod& pod = *member.pod;
  const int32_t priority = member.entry->in_force->PriorityFor(member.own_priority);
  if (pod.pending) pod.pending->info.priority = priority;
  if (pod.priority() == priority) return;
  if (pod.state() == Pod::State::kBinding) ledger_.Unqueue(pod);
  ledger_.SetPriority(pod, priority);
}

// A pod that was being bound meanwhile comes here again, with its charge for the old queue.
void ApplicationUpdates::Record(Member& member) {
  const Pod& pod = *member.pod;
  const std::shared_ptr<const Overrides>& in_force = member.entry->in_force;
  const bool has_old_charge = pod.state() == Pod::State::kRunning && !pod.pending &&
                              !member.charged_queue.empty() &&
                              member.charged_queue != pod.app()->queue->path;
  const bool has_record =
      member.recorded ? *member.recorded == *in_force : in_force->generation == 0;
  if (!outbox_.IsOpen() || (has_record && !has_old_charge)) {
    member.being_written.reset();
    return;
  }
  // Newer news may be from after the write, and show that an earlier one landed late and undid it.
  const bool is_under_way = member.being_written == in_force &&
                            member.written_over == pod.version &&
                            (member.writes_charge || !has_old_charge);
  if (is_under_way) return;
  member.being_written = in_force;
  member.written_over = pod.version;
  member.writes_charge = has_old_charge;
  outbox_.Send(pod,
               action::RecordOverrides{
                   in_force,
                   has_old_charge ? std::make_shared<const ChargeRecord>(RecordOf(pod)) : nullptr});
}

}  // namespace fairlead
