#include "test/integration/faults/scenario.h"

#include <algorithm>
#include <array>
#include <deque>
#include <format>
#include <functional>
#include <memory>
#include <ranges>
#include <tuple>
#include <utility>

#include "pkg/json/writer.h"
#include "test/integration/faults/claim_controller.h"
#include "test/integration/faults/device_workload.h"
#include "test/integration/faults/kube_scheduler.h"
#include "test/integration/faults/workload.h"

namespace fairlead::faults {
namespace {

using namespace std::chrono_literals;

constexpr int kMoves = 24;
constexpr Duration kShortestRestart = 2s;
// A pod gets an excluded node back after backoffs of 1 s doubling to 2 minutes, 247 s in all.
constexpr Duration kTimeToRecover = 300s;
constexpr Duration kTimeToCatchUp = 45s;  // For a watch, after its longest stall or backoff.
constexpr Duration kTimeToStart = 10s;  // With no faults, and no obstacle that Fairlead cannot see.
constexpr Duration kLongestPauseOfRetries = 120s;
constexpr Duration kTimeToFreeDevices = 500ms;
constexpr Duration kTimeToEvict = 15s;  // Ample for a timeout, a warning and a grace period.
constexpr int kPromptTurns = 4;

Kind DrawStorageKind() { return kStorageKinds.at(Pick(kStorageKinds.size())); }

Features DrawFeatures() {
  Features features{.rich = OneIn(2), .constrained = OneIn(2), .gpus = OneIn(2)};
  features.driver = features.gpus && !OneIn(8);
  features.one_quota = features.driver && OneIn(2);
  features.pools = OneIn(3);
  features.topology = features.rich && OneIn(2);
  features.stored = OneIn(3);
  return features;
}

class Scenario {
 public:
  explicit Scenario(Journal& journal) : journal_(journal) {
    api_.on_bound = [this](const Pod& pod) {
      referee_.CheckBind(pod);
      usage_.CheckBind(pod);
    };
    api_.on_changed = [this](const Pod& pod, bool is_deleted) {
      usage_.NoteChange(pod, is_deleted);
      if (is_deleted && pod.terminating && replaces_victims_) victims_.push_back(pod);
    };
    api_.on_stored = [this](const ConfigMap& state) { usage_.CheckStored(state); };
  }

  void Run() {
    Begin();
    for (int move = 0; move < kMoves && !journal_.violation; ++move) {
      Sleep(OneIn(2) ? UpTo(30ms) : UpTo(2s));
      Move();
    }
    Heal();
    if (features_.driver) AwaitSameAccountsAfterRestart();
    if (features_.stored) AwaitStoredUsage();
    if (features_.rich) {
      if (OneIn(3)) AwaitGuarantees();
      AwaitEveryTurn();
    } else {
      AwaitNone([&] { return FindStarved().or_else([&] { return FindDifference(); }); });
      if (features_.constrained || features_.gpus) AwaitPromptTurns();
    }
    AwaitNone([&] { return FindDifference(); });
    while (!api_.pods().empty()) api_.Delete(api_.pods().begin()->second);
    AwaitNone([&] { return FindDifference(); });
    if (features_.pools) AwaitFirstChoice();
    End();
  }

 private:
  struct Member {
    Replica replica;
    std::shared_ptr<KubeScheduler> scheduler;  // Null while it is down.
  };

  void Begin() {
    api_.serves_resize = !OneIn(8);
    api_.serves_devices = features_.driver;
    devices_.Install();
    if (features_.driver) claim_controller_.Start();
    usage_.Start();
    Reconfigure();
    for (int i = 0; i < features_.NodeCount(); ++i) api_.Put(DrawNode(features_));
    if (OneIn(8)) api_.forbidden = DrawStorageKind();
    for (int i = Pick(3); i > 0; --i) AddForeignPod();
    referee_.NoteStart();
    constexpr std::array kFaultPercents = {0, 5, 15, 30};
    const int fault_percent = kFaultPercents.at(Pick(kFaultPercents.size()));
    for (int i = 0; i < (options_.elects ? 2 : 1); ++i) {
      Member& member = members_.emplace_back();
      member.replica.host = {.name = std::format("host{}", i), .fault_percent = fault_percent};
      StartFairlead(member);
      StartScheduler(member);
    }
    if (options_.elects) Sleep(UpTo(4s));
  }

  void Move() {
    if (features_.driver && OneIn(6)) MoveDevices();
    if (features_.stored && OneIn(10)) DisturbState();
    struct Choice {
      int weight;
      void (Scenario::*move)();
    };
    constexpr auto kChoices = std::to_array<Choice>({{28, &Scenario::Submit},
                                                     {22, &Scenario::Finish},
                                                     {4, &Scenario::Replace},
                                                     {5, &Scenario::UpdateApplication},
                                                     {4, &Scenario::AddForeignPod},
                                                     {6, &Scenario::ChangeNode},
                                                     {3, &Scenario::LoseNode},
                                                     {4, &Scenario::Reconfigure},
                                                     {6, &Scenario::StallWatch},
                                                     {4, &Scenario::Compact},
                                                     {2, &Scenario::Partition},
                                                     {1, &Scenario::KillApiServer},
                                                     {2, &Scenario::KillFairlead},
                                                     {1, &Scenario::KillScheduler},
                                                     {1, &Scenario::RollAny},
                                                     {2, &Scenario::HandOverToALaggard}});
    int total = 0;
    for (const Choice& choice : kChoices) total += choice.weight;
    int dice = Pick(total);
    const auto* choice = std::ranges::find_if(
        kChoices, [&](const Choice& next) { return (dice -= next.weight) < 0; });
    (this->*choice->move)();
  }

  void MoveDevices() {
    const int dice = Pick(10);
    if (dice < 4) {
      Host& host = AnyMember().replica.host;
      journal_.Note("stalled watch of devices", host.name);
      const Kind kind = OneIn(3) ? Kind::kDeviceClaims : kDeviceKinds.at(Pick(kDeviceKinds.size()));
      host.stalled_until[kind] = Now() + UpTo(15s);
    } else if (dice < 7) {
      devices_.AddForeignPod(++serial_);
    } else if (dice < 9) {
      const std::string node = DrawNodeName(features_);
      referee_.NoteSlicesChange(node);
      devices_.Republish(node);
    } else {
      devices_.ToggleLargeClass();
    }
  }

  void DisturbState() {
    if (OneIn(3)) api_.LabelConfigMaps();
    if (OneIn(3)) api_.config_maps_forbidden_until = Now() + UpTo(15s);
    if (OneIn(3)) RollAny();
  }

  void Submit() {
    std::string claim;
    std::vector<Pod> job = DrawJob(++serial_, features_);
    if (features_.gpus) devices_.Equip(job);
    for (Pod& pod : job) {
      if (std::exchange(claim, pod.claim) != pod.claim) Provide({.ns = pod.ns, .name = claim});
      Admit(std::move(pod));
    }
  }

  // A claim is bound from the start, or waits for its pod, or is missing or unbound: for a while or
  // for good.
  void Provide(Claim claim) {
    const int dice = Pick(8);
    claim.waits_for_first_consumer = dice == 0;
    if (dice < 3) api_.Put(claim);
    if (dice == 0 || (dice < 5 && OneIn(4))) return;
    claim.volume = DrawVolume(features_);
    if (dice >= 5) {
      api_.Put(std::move(claim));
      return;
    }
    Later(UpTo(15s), [this, claim] {
      journal_.Note("late volume", claim.name);
      api_.Put(claim);
    });
  }

  // A nominated one is bound when its victims have gone, which may be never.
  void AddForeignPod() {
    if (!features_.constrained) return;
    const Pod pod = DrawForeignPod(++serial_, features_);
    api_.Create(pod);
    if (!pod.node.empty() || OneIn(3)) return;
    Later(UpTo(20s), [this, pod] {
      if (api_.Find(pod.name, pod.uid) != nullptr) api_.BindForeign(pod, pod.nominated_node);
    });
  }

  // A pod passes if the webhook is down. The only patch that these pods can get is the gate.
  void Admit(Pod pod) {
    const std::shared_ptr<Process> process = AnyMember().replica.process;
    if (webhook_ && process && pod.node.empty()) {
      const std::string reply =
          process
              ->Post("/mutate", std::format(R"({{"request":{{"uid":"review","operation":"CREATE",)"
                                            R"("namespace":"{}","object":{}}}}})",
                                            pod.ns, pod.ToJson()))
              .value_or("");
      if (reply.contains(R"("allowed":false)")) return;
      pod.gated = reply.contains(R"("patch")");
      if (pod.gated) journal_.Note("gate", pod.name);
    }
    api_.Create(std::move(pod));
  }

  void Finish() {
    const Pod* pod = AnyPod();
    if (pod != nullptr && pod->node.empty()) pod = AnyPod();
    if (pod != nullptr) api_.Delete(*pod);
  }

  // As a StatefulSet does: the same name, with another UID.
  void Replace() {
    const Pod* pod = AnyPod();
    if (pod == nullptr) return;
    Pod successor = DrawJob(++serial_, {}).front();
    successor.ns = pod->ns;
    successor.name = pod->name;
    api_.Delete(*pod);
    Admit(std::move(successor));
  }

  // As `fairlead move` or `fairlead set-priority` does, run by a tenant or an administrator.
  void UpdateApplication() {
    const Pod* pod = AnyPod();
    if (pod == nullptr || !pod->ours) return;
    json::Object request{{"id", std::to_string(++serial_)}};
    if (OneIn(3)) {
      request.Add("priority", Pick(3));
    } else {
      request.Add("queue", DrawLeaf());
    }
    api_.Request(*pod, OneIn(2) ? &Pod::request : &Pod::administrators_request, request.ToString());
  }

  void ChangeNode() {
    const Node node = DrawNode(features_);
    api_.Put(node);
    referee_.NoteNode(node.name);
  }

  // Its pods stay, as they do until the garbage collector gets to them.
  void LoseNode() {
    const std::string name = DrawNodeName(features_);
    journal_.Note("node loss", name);
    api_.DeleteNode(name);
    referee_.NoteNode(name);
  }

  void Reconfigure() {
    Configuration drawn = DrawConfiguration(features_);
    for (const auto& [queue, maximum] : drawn.maxima) {
      journal_.Note("maximum", queue, std::to_string(maximum.microvcores));
    }
    settings_ = std::move(drawn.settings);
    usage_.Configure(settings_);
    referee_.Configure(std::move(drawn.maxima), std::move(drawn.guarantees),
                       std::move(drawn.pools));
    for (Member& member : members_) {
      Later(UpTo(2s), [this, &member] {
        journal_.Note("reload", member.replica.host.name);
        if (const auto process = member.replica.process) process->Reload(settings_);
      });
    }
  }

  void StallWatch() {
    Host& host = AnyMember().replica.host;
    journal_.Note("stalled watch", host.name);
    const Kind other = features_.constrained && OneIn(2) ? DrawStorageKind() : Kind::kNodes;
    host.stalled_until[OneIn(3) ? other : Kind::kPods] = Now() + UpTo(15s);
  }

  // The events that a watch has not delivered yet are lost.
  void Compact() {
    api_.Compact();
    CutWatches(AnyMember().replica.host);
  }

  void Partition() {
    Host& host = AnyMember().replica.host;
    journal_.Note("partition", host.name);
    CutOff(host, UpTo(16s));
  }

  void KillApiServer() {
    journal_.Note("crash of the API server");
    api_.Compact();
    const Duration outage = UpTo(6s);
    for (Member& member : members_) CutOff(member.replica.host, outage);
  }

  void KillFairlead() {
    Member& member = AnyMember();
    const std::shared_ptr<Process> process = std::exchange(member.replica.process, nullptr);
    if (!process) return;
    journal_.Note("crash of Fairlead", member.replica.host.name);
    Later(0s, [process] { process->Kill(); });
    Later(kShortestRestart + UpTo(2s), [this, &member] { StartFairlead(member); });
  }

  void KillScheduler() {
    Member& member = AnyMember();
    if (!member.scheduler) return;
    journal_.Note("crash of kube-scheduler", member.replica.host.name);
    std::exchange(member.scheduler, nullptr)->Kill();
    Later(kShortestRestart + UpTo(2s), [this, &member] { StartScheduler(member); });
  }

  void RollAny() { Roll(AnyMember()); }

  // The standby misses the leader's last binds. Chance alone seldom brings that about.
  void HandOverToALaggard() {
    for (Member& member : members_) {
      Host& host = member.replica.host;
      if (api_.lease.holder.starts_with(host.name)) {
        Later(UpTo(2s), [this, &member] { Roll(member); });
      } else {
        host.stalled_until[Kind::kPods] = Now() + 15s;
      }
    }
    Submit();
  }

  // Both containers get SIGTERM, as in a rolling update.
  void Roll(Member& member) {
    if (!member.scheduler || !member.replica.process) return;
    journal_.Note("rolling update", member.replica.host.name);
    std::exchange(member.scheduler, nullptr)->Stop();
    Later(0s, [this, &member, process = std::exchange(member.replica.process, nullptr)] {
      process->Stop();
      Sleep(kShortestRestart);
      StartFairlead(member);
      StartScheduler(member);
    });
  }

  void StartFairlead(Member& member) {
    Host& host = member.replica.host;
    journal_.Note("start", host.name);
    const auto process = std::make_shared<Process>(api_, host, journal_, settings_, options_.elects,
                                                   features_.stored);
    usage_.Follow(process);
    process->line().on_news = [this, &self = *process] { usage_.NoteKnown(self); };
    process->line().on_step = [this, &self = *process] {
      usage_.NoteKnown(self);
      referee_.CheckAccounts(self);
    };
    process->line().on_write = [this, &host] {
      if (options_.elects && Now() > host.lease_until) {
        journal_.Violated(host.name + " wrote while its kube-scheduler did not hold the Lease");
      }
    };
    member.replica.process = process;
  }

  void StartScheduler(Member& member) {
    member.scheduler =
        std::make_shared<KubeScheduler>(api_, member.replica, referee_, journal_, options_);
    member.scheduler->Start();
  }

  void CutWatches(Host& host) {
    ++host.watch_cuts;
    WakeWatches();
  }

  void CutOff(Host& host, Duration outage) {
    host.cut_off_until = std::max(host.cut_off_until, Now() + outage);
    CutWatches(host);
  }

  void WakeWatches() {
    for (const Kind kind : kKinds) NotifyAll(&api_.history(kind));
  }

  // Outages and stalls run their course.
  void Heal() {
    journal_.Note("end of the faults");
    for (Member& member : members_) member.replica.host.fault_percent = 0;
    claim_controller_.is_slow = false;
    AwaitChores();
  }

  void AwaitChores() {
    for (; !chores_.empty(); chores_.pop_front()) Join(chores_.front());  // Which may add more.
  }

  // No device is in a pod's charge annotation, so a new process has only the claims to go by.
  void AwaitSameAccountsAfterRestart() {
    AwaitNone([&] { return FindDifference(); });
    if (!OneIn(3)) return;
    RollAny();
    AwaitChores();
    AwaitNone([&] { return FindDifference(); });
  }

  // The usage is stored on time, and outlasts a crash. So does a spent budget.
  void AwaitStoredUsage() {
    AwaitNone([&] { return usage_.FindStale(); });
    if (OneIn(2)) return;
    KillFairlead();
    AwaitChores();
    Sleep(kBindGrace);
    if (!usage_.budget_queue().empty()) Admit(PlainPod(++serial_, "root.p.a", 500));
    AwaitNone([&] { return usage_.FindStale(); });
  }

  // One to three queues borrow what is free.
  void Borrow() {
    std::vector<std::string> borrowers = {kUnlimitedLeaf};
    for (int i = Pick(3); i > 0; --i) borrowers.push_back(DrawLeaf());
    const auto borrower = [&] { return borrowers[Pick(static_cast<int>(borrowers.size()))]; };
    const Layout bound = BoundPods(api_);
    int64_t free = 0;
    for (const auto& [name, node] : api_.nodes()) {
      free += std::max<int64_t>(RoomOn(node, bound), 0);
      for (int64_t i = node.gpus + std::ssize(GpusOn(api_, name)); i > 0; --i, free -= 500) {
        Admit(GpuPod(++serial_, borrower()));
      }
    }
    for (; free >= 1'000; free -= 1'000) Admit(PlainPod(++serial_, borrower(), 1'000));
  }

  // Some queues borrow, and then all ask. Each victim is created again, as by a Job, so evictions
  // end only if no victim can claim its room back.
  void AwaitGuarantees() {
    Sleep(kTimeToCatchUp);  // A pod that is sent to room which has gone may claim no more.
    AwaitNone([&] { return FindDifference(); });
    Borrow();
    Sleep(3s);
    replaces_victims_ = true;
    // Each refusal spares a victim for a minute, and chance could repeat it past any patience.
    api_.budgets_refuse_until = Now() + kTimeToEvict;
    for (const char* leaf : kLeaves) {
      Admit(PlainPod(++serial_, leaf, 1'000));
      if (features_.gpus) Admit(GpuPod(++serial_, leaf));
    }
    std::ignore = referee_.FindUnmetGuarantee();  // For the tally.
    TimePoint last_eviction = Now();
    AwaitNone([&]() -> std::optional<std::string> {
      for (const Pod& victim : std::exchange(victims_, {})) {
        journal_.Note("victim created again", victim.name);
        last_eviction = Now();
        Admit(victim.Successor(++serial_));
      }
      if (Now() < last_eviction + kTimeToEvict) return "evictions go on";
      return referee_.FindUnmetGuarantee();
    });
    replaces_victims_ = false;
  }

  // In an empty cluster, a pod goes to the first pool of its queue's order that can take it.
  void AwaitFirstChoice() {
    const Pod pod = PlainPod(++serial_, kUnlimitedLeaf, 500);
    const std::string first = referee_.pools().FirstChoice(pod);
    if (first.empty() || !OneIn(2)) return;
    Sleep(kTimeToCatchUp);
    Admit(pod);
    AwaitNone([&] { return FindStarved(); });
    const Pod* bound = api_.Find(pod.name, pod.uid);
    journal_.Note("first choice of pool", first);
    if (bound != nullptr && bound->pool != first) {
      journal_.Violated(
          std::format("{} is bound in {}, though {} comes first", pod.name, bound->pool, first));
    }
  }

  // Each running pod of ours ends at once, so that every other gets its turn whatever the policy.
  void AwaitEveryTurn() {
    AwaitNone([&] {
      const auto runs = [](const Pod& pod) { return pod.ours && !pod.node.empty(); };
      while (const Pod* pod = FindPod(runs)) {
        api_.Delete(*pod);
        last_progress_ = Now();
      }
      return FindStarved();
    });
  }

  // Given minutes, trial and error would place a pod too. Here pods end one by one, and Fairlead
  // must grant at once what that makes possible, and nothing else.
  void AwaitPromptTurns() {
    if (api_.forbidden || !api_.serves_resize || !usage_.budget_queue().empty()) return;
    const auto has_hidden_obstacle = [&](const Pod& pod) {
      return pod.IsWaiting() && (!pod.shunned_node.empty() || devices_.IsObscure(pod));
    };
    while (const Pod* pod = FindPod(has_hidden_obstacle)) api_.Delete(*pod);
    if (FindPod([](const Pod& pod) { return pod.ours && pod.IsWaiting(); }) == nullptr) return;
    Sleep(kTimeToCatchUp);
    // One whose bind has failed or never come can be a retry, and those pause after a failure.
    if (FindPod([&](const Pod& pod) { return referee_.HasPassedInVain(pod); }) != nullptr) {
      Sleep(kLongestPauseOfRetries);
    }
    AwaitNone([&] { return FindStarved(); });
    for (int turn = 0; turn < kPromptTurns; ++turn) {
      Sleep(1s);
      for (const Member& member : members_) referee_.CheckNoGrants(*member.replica.process);
      const Pod* bound = FindPod([](const Pod& pod) { return !pod.node.empty() && OneIn(2); });
      if (bound == nullptr) continue;
      journal_.Note("prompt turn", bound->name);
      api_.Delete(*bound);
      if (features_.driver) Sleep(kTimeToFreeDevices);
      AwaitNone([&] { return FindStarved(); }, kTimeToStart);
    }
  }

  void AwaitNone(const std::function<std::optional<std::string>()>& find_problem,
                 Duration patience = kTimeToRecover) {
    last_progress_ = Now();
    while (!journal_.violation) {
      const std::optional<std::string> problem = find_problem();
      if (!problem) return;
      if (Now() > last_progress_ + patience) {
        NoteCauses();
        journal_.Violated(std::format("after {} s, {}", patience / 1s, *problem));
      }
      Sleep(300ms);
    }
  }

  // What each replica says of the waiting pods, for whoever replays the seed.
  void NoteCauses() {
    for (const Member& member : members_) {
      for (const Pod& pod : std::views::values(api_.pods())) {
        const auto found = member.replica.process->scheduler().Read(
            [&](Scheduler& core) { return core.Explain(pod.ns, pod.name, Now()); });
        if (!found || !found->pod.why) continue;
        journal_.Note("cause", member.replica.host.name,
                      std::format("{}: {} ({})", pod.name, found->pod.why->text,
                                  found->explanation.value_or(Explanation{}).detail));
      }
    }
  }

  [[nodiscard]] std::optional<std::string> FindStarved() const { return referee_.FindStarved(); }

  [[nodiscard]] std::optional<std::string> FindDifference() const {
    for (const Member& member : members_) {
      if (auto difference = referee_.FindDifference(*member.replica.process)) return difference;
    }
    return std::nullopt;
  }

  void End() {
    claim_controller_.Stop();
    usage_.Stop();
    for (Member& member : members_) member.scheduler->Kill();
    for (Member& member : members_) std::exchange(member.replica.process, nullptr)->Stop();
  }

  void Later(Duration delay, std::function<void()> chore) {
    chores_.push_back(Spawn([delay, chore = std::move(chore)] {
      Sleep(delay);
      chore();
    }));
  }

  Member& AnyMember() { return members_[Pick(static_cast<int>(members_.size()))]; }

  [[nodiscard]] const Pod* FindPod(const std::function<bool(const Pod&)>& wanted) const {
    for (const auto& [name, pod] : api_.pods()) {
      if (wanted(pod)) return &pod;
    }
    return nullptr;
  }

  [[nodiscard]] const Pod* AnyPod() const {
    const ApiServer::Pods& pods = api_.pods();
    if (pods.empty()) return nullptr;
    return &std::next(pods.begin(), Pick(static_cast<int>(pods.size())))->second;
  }

  Journal& journal_;
  Features features_ = DrawFeatures();
  ApiServer api_{journal_};
  UsageAccounts usage_{journal_, features_.stored};
  Referee referee_{api_, journal_, usage_, features_.one_quota};
  ClaimController claim_controller_{api_, journal_};
  DeviceWorkload devices_{api_, journal_, features_, std::bind_front(&Scenario::Later, this)};

  bool webhook_ = OneIn(2);
  KubeScheduler::Options options_{
      .elects = OneIn(2), .sample_size = OneIn(2) ? 1 : SIZE_MAX, .skips_backoff = OneIn(2)};

  Settings settings_;
  std::deque<Member> members_;
  std::deque<FiberId> chores_;
  bool replaces_victims_ = false;
  std::vector<Pod> victims_;  // That are gone, and yet to be created again.
  int serial_ = 0;
  TimePoint last_progress_;
};

}  // namespace

Journal RunScenario(uint64_t seed, bool tracing) {
  Journal journal{.tracing = tracing};
  std::optional<Scenario> scenario;  // Outlives its fibers.
  RunWithSeed(seed, [&] { scenario.emplace(journal).Run(); });
  return journal;
}

}  // namespace fairlead::faults
