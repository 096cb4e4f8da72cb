#include "test/integration/faults/kube_scheduler.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "pkg/json/writer.h"
#include "test/integration/faults/allocator.h"
#include "test/integration/faults/claim_writes.h"

namespace fairlead::faults {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRenewEvery = 2s;
constexpr Duration kRenewDeadline = 7s;
constexpr Duration kExtenderTimeout = 5s;
constexpr Duration kBackoff = 1s;  // podMaxBackoffSeconds, as deployed.
// In the order of Filter.
constexpr std::array kRefusals = {"unsuitable node", "volume out of reach", "port in use",
                                  "too much skew",   "anti-affinity",       "unmet affinity",
                                  "devices taken"};

std::string FirstReason(json::Value reply) {
  const json::Children full = reply["FailedNodes"].Members();
  return (*(full.empty() ? reply["FailedAndUnresolvableNodes"].Members() : full).begin()).Text();
}

}  // namespace

KubeScheduler::KubeScheduler(ApiServer& api, Replica& replica, Referee& referee, Journal& journal,
                             Options options)
    : api_(api),
      replica_(replica),
      host_(replica.host),
      referee_(referee),
      journal_(journal),
      options_(options) {}

void KubeScheduler::Start() {
  leading_ = !options_.elects;
  if (options_.elects) Spawn([self = shared_from_this()] { self->Elect(); });
  Spawn([self = shared_from_this()] { self->Schedule(); });
}

void KubeScheduler::Kill() {
  ended_ = true;
  NotifyAll(this);
  NotifyAll(&api_);
}

void KubeScheduler::Stop() {
  if (api_.lease.holder == identity_ && !host_.IsCutOff()) api_.lease.holder.clear();
  Kill();
}

void KubeScheduler::Elect() {
  Lease& lease = api_.lease;
  for (; !ended_; Wait(this, Now() + kRenewEvery)) {
    // The real one exits when it cannot renew, and comes back under another name.
    if (leading_ && Now() > host_.lease_until - Lease::kDuration + kRenewDeadline) leading_ = false;
    const bool vacant = lease.holder.empty() || Now() > lease.renewed + Lease::kDuration;
    if (host_.IsCutOff() || (!leading_ && !vacant)) continue;
    if (!std::exchange(leading_, true)) {
      identity_ = std::format("{}_{}", host_.name, Pick(1'000'000'000));
      journal_.Note(lease.renewed == TimePoint{} ? "first election" : "failover", identity_);
      attempted_.clear();
      NotifyAll(this);
    }
    lease = {.holder = identity_, .renewed = Now()};
    host_.lease_until = Now() + Lease::kDuration;
  }
}

void KubeScheduler::Schedule() {
  while (!ended_) {
    TimePoint wake_at = kNever;
    if (!leading_) {
      Wait(this);
    } else if (host_.IsCutOff()) {
      Wait(&api_, host_.cut_off_until);
    } else if (const Pod* pod = Next(wake_at)) {
      Attempt(Pod(*pod));  // Its copy goes stale meanwhile.
    } else {
      Wait(&api_, wake_at);
    }
  }
}

const Pod* KubeScheduler::Next(TimePoint& wake_at) {
  const Pod* next = nullptr;
  std::pair<int, TimePoint> next_order;
  for (const auto& [name, pod] : api_.pods()) {
    if (!pod.ours || !pod.IsWaiting() || pod.gated) continue;
    if (pod.HasDeviceClaim() && ClaimVersion(pod) == 0) continue;  // With no word of it.
    const Attempted& last = attempted_[pod.uid];
    if (!IsWoken(pod, last) || !last.assumed_node.empty()) continue;
    const std::pair order(-pod.priority, last.backoff_until);
    if (Now() < last.backoff_until) {
      wake_at = std::min(wake_at, last.backoff_until);
    } else if (next == nullptr || order < next_order) {
      next = &pod;
      next_order = order;
    }
  }
  return next;
}

// Each filter that turned a node down names the events that may change its answer.
bool KubeScheduler::IsWoken(const Pod& pod, const Attempted& last) const {
  const Changes now = ChangesSoFar();
  if (last.end == Attempted::End::kError || last.changes.openings != now.openings) return true;
  const bool by_extender = last.end == Attempted::End::kRefused;
  const auto by = [&](Filter filter) { return last.refused_by.contains(filter); };
  // The real one learns that from its periodic retry, or once the node's pods have been deleted.
  if (by(Filter::kAntiAffinity) && last.changes.node_losses != now.node_losses) return true;
  const bool devices_changed =
      last.changes.devices != now.devices || last.claim_version != ClaimVersion(pod);
  return (by(Filter::kDevices) && devices_changed) || (by_extender && last.edits != pod.edits) ||
         ((by_extender || by(Filter::kVolume)) && last.changes.volumes != now.volumes) ||
         ((by(Filter::kAffinity) || by(Filter::kSpread)) && last.changes.arrivals != now.arrivals);
}

Changes KubeScheduler::ChangesSoFar() const {
  Changes changes = api_.changes();
  changes.openings += failed_binds_;
  return changes;
}

int64_t KubeScheduler::ClaimVersion(const Pod& pod) const {
  const DeviceClaim* claim = api_.FindDeviceClaim(pod.device_claim);
  return claim == nullptr ? 0 : claim->version;
}

void KubeScheduler::Attempt(const Pod& pod) {
  DeleteExtendedClaim(api_, pod);
  attempted_[pod.uid] = {
      .changes = ChangesSoFar(), .edits = pod.edits, .claim_version = ClaimVersion(pod)};
  const Verdict verdict = Choose(pod);
  if (verdict.node.empty()) {
    const Attempted& attempt = attempted_[pod.uid];
    if (verdict.end != Attempted::End::kError && attempt.refused_by.contains(Filter::kDevices) &&
        attempt.claim_version == ClaimVersion(pod) && MayWrite()) {
      DeallocateUnused(api_, journal_, pod);
    }
    Sleep(UpTo(20ms));
    Fail(pod, verdict);
    return;
  }
  if (pod.WantsDevices() && !Reserve(pod, verdict.node)) {
    Fail(pod, {.message = "its devices could not be allocated"});
    return;
  }
  attempted_[pod.uid].assumed_node = verdict.node;
  Spawn([self = shared_from_this(), pod, node = verdict.node] { self->Bind(pod, node); });
}

KubeScheduler::Verdict KubeScheduler::Choose(const Pod& pod) {
  Layout placed = BoundPods(api_);
  const Layout nominated = AddUnbound(pod, placed);
  std::vector<std::string> feasible;
  bool some_are_full = api_.nodes().empty();
  const Allocator allocator(api_);
  for (const auto& [name, node] : api_.nodes()) {
    std::optional<Filter> refusal = FirstRefusal(api_, pod, node, placed, nominated);
    if (!refusal && !allocator.Find(pod, node, placed)) refusal = Filter::kDevices;
    const int64_t promised = node.millicores - RoomOn(node, nominated);
    if (refusal != Filter::kNode && pod.millicores > RoomOn(node, placed) - promised) {
      some_are_full = true;
    } else if (refusal) {
      journal_.Note(kRefusals.at(std::to_underlying(*refusal)), pod.name, name);
      attempted_[pod.uid].refused_by.insert(*refusal);
    } else {
      feasible.push_back(name);
    }
  }
  if (feasible.empty() && attempted_[pod.uid].refused_by.contains(Filter::kDevices)) {
    return {.end = Attempted::End::kNoNode, .message = "cannot allocate all claims"};
  }
  if (feasible.empty()) {
    return {.end = Attempted::End::kNoNode,
            .message = some_are_full ? "Insufficient cpu" : "no node matches its constraints"};
  }
  if (std::ranges::contains(feasible, pod.nominated_node)) {
    if (Verdict verdict = CallFilter(pod, {pod.nominated_node}); !verdict.node.empty())
      return verdict;
  }
  std::ranges::rotate(feasible, feasible.begin() + Pick(static_cast<int>(feasible.size())));
  feasible.resize(std::min(feasible.size(), options_.sample_size));
  return CallFilter(pod, feasible);
}

KubeScheduler::Verdict KubeScheduler::CallFilter(const Pod& pod,
                                                 const std::vector<std::string>& nodes) {
  for (const std::string& node : nodes) referee_.NoteOffer(pod, node);
  const json::Object args{{"Pod", json::Encoded::Raw(pod.json)},
                          {"NodeNames", json::Array::Of(nodes)}};
  const std::shared_ptr<Process> process = replica_.process;
  const std::optional<json::Document> reply = Call(pod, "/filter", args.ToString());
  if (!reply) return {.message = "the extender failed"};
  if (process && process == replica_.process && process->line().listed.size() < kKinds.size()) {
    journal_.Violated("filter answered before the first lists were complete");
  }
  std::vector<std::string> passed;
  for (const json::Value name : reply->root()["NodeNames"].Items()) passed.push_back(name.Text());
  if (!passed.empty()) return {.node = passed[Pick(static_cast<int>(passed.size()))]};
  return {.end = Attempted::End::kRefused, .message = FirstReason(reply->root())};
}

bool KubeScheduler::Reserve(const Pod& pod, const std::string& node) {
  Layout placed = BoundPods(api_);
  std::ignore = AddUnbound(pod, placed);
  return MayWrite() && AllocateAndReserve(api_, journal_, pod, node, placed);
}

void KubeScheduler::Bind(const Pod& pod, const std::string& node) {
  if (Pick(100) < host_.fault_percent) {
    journal_.Note("late bind", pod.name);
    Sleep(UpTo(8s));
  }
  const json::Object args{
      {"PodName", pod.name}, {"PodNamespace", pod.ns}, {"PodUID", pod.uid}, {"Node", node}};
  // The call goes on in Fairlead after its caller has given up.
  const auto bound = std::make_shared<bool>(false);
  Spawn([self = shared_from_this(), bound, pod, body = args.ToString()] {
    *bound = self->Call(pod, "/bind", body).has_value();
    NotifyAll(bound.get());
  });
  Wait(bound.get(), Now() + kExtenderTimeout);
  const Pod* stored = api_.Find(pod.name, pod.uid);
  if (*bound && stored != nullptr && stored->node != node) {
    journal_.Violated(std::format("bind said that {} is on {}, and it is not", pod.name, node));
  }
  attempted_[pod.uid].assumed_node.clear();
  if (*bound) return;
  ++failed_binds_;
  if (MayWrite()) Unreserve(api_, journal_, pod);
  Fail(pod, {.message = "the bind failed"});
  NotifyAll(&api_);
}

void KubeScheduler::Fail(const Pod& pod, const Verdict& verdict) {
  const bool error = verdict.end == Attempted::End::kError;
  Attempted& attempt = attempted_[pod.uid];
  attempt.end = verdict.end;
  attempt.backoff_until = Now() + (options_.skips_backoff && !error ? 0s : kBackoff);
  const Pod* stored = api_.Find(pod.name, pod.uid);
  if (stored == nullptr || !stored->IsWaiting() || ended_ || host_.IsCutOff()) return;
  api_.Report(*stored, error ? "SchedulerError" : "Unschedulable", verdict.message);
}

Layout KubeScheduler::AddUnbound(const Pod& pod, Layout& placed) const {
  Layout nominated;
  for (const auto& [name, other] : api_.pods()) {
    if (!other.ours || !other.node.empty() || name == pod.name) continue;
    const auto attempt = attempted_.find(other.uid);
    const bool assumed = attempt != attempted_.end() && !attempt->second.assumed_node.empty();
    const Node* node = api_.FindNode(assumed ? attempt->second.assumed_node : other.nominated_node);
    if (node == nullptr || (!assumed && other.priority < pod.priority)) continue;
    (assumed ? placed : nominated).push_back({&other, node});
  }
  return nominated;
}

// None unless a reply came, and holds no error.
std::optional<json::Document> KubeScheduler::Call(const Pod& pod, const std::string& verb,
                                                  const std::string& body) {
  const std::shared_ptr<Process> process = replica_.process;
  Sleep(UpTo(5ms));
  if (ended_ || !process) return std::nullopt;
  journal_.Note("call", verb, body);
  std::optional<std::string> text = process->Post(verb, body);
  if (text && text->contains(R"("NodeNames":[")")) referee_.NotePass(pod);
  if (!text || Pick(400) < host_.fault_percent) return std::nullopt;
  json::Document reply = json::Document::Parse(std::move(*text)).value();
  if (!reply.root()["Error"].View().empty()) return std::nullopt;
  return reply;
}

}  // namespace fairlead::faults
