#include "pkg/controller/controller.h"

#include <chrono>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/kube/requests.h"
#include "pkg/log/log.h"

namespace fairlead::controller {
namespace {

constexpr Duration kBindDrain = std::chrono::seconds(1);
constexpr Duration kPruneInterval = std::chrono::minutes(1);

}  // namespace

Controller::Controller(Settings settings, ApiAccess access, metrics::Metrics& metrics)
    : metrics_(&metrics), access_(std::move(access)), scheduler_(std::move(settings)) {}

Controller::~Controller() { Stop(); }

Result<> Controller::Start(std::optional<LeaseOptions> follow,
                           const std::optional<ObjectName>& state) {
  auto reader = Connect(access_.connection, {}, *metrics_);
  if (!reader) return std::unexpected(reader.error());
  reader_ = std::move(*reader);
  if (state) {
    auto client = Connect(access_.connection, {.connections = 1}, *metrics_);
    if (!client) return std::unexpected(client.error());
    const std::scoped_lock lock(mutex_);
    state_ = std::make_unique<StateKeeper>(std::move(*client), *state, scheduler_);
  }
  if (!follow) {
    if (Result<> begun = BeginTerm(); !begun) return begun;
  }
  loop_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  const std::scoped_lock lock(mutex_);
  watches_ = std::make_unique<Watches>(*reader_, scheduler_);
  if (follow) {
    lease_.emplace(*reader_, std::move(*follow));
    follower_ = std::jthread([this](const std::stop_token& stop) { Follow(stop); });
  }
  return {};
}

void Controller::Stop() {
  loop_.request_stop();
  if (const auto term = CurrentTerm()) term->binder().Drain(kBindDrain);
  follower_ = {};
  EndTerm();
  if (state_) state_->Stop();
  {
    // Before their client is shut down, which they would report as a fault.
    const std::scoped_lock lock(mutex_);
    watches_.reset();
  }
  if (reader_) reader_->Shutdown();
  lease_.reset();
}

Result<> Controller::Bind(const PodRef& pod, std::string_view node) {
  if (const auto term = CurrentTerm()) return term->binder().Bind(pod, node);
  metrics_->CountRefusal(metrics::Verb::kBind, Cause::kNotActive);
  return Fail("this replica is not active");
}

bool Controller::IsReady() {
  if (!scheduler_.Read([this](const Scheduler&) { return scheduler_.synced(); })) return false;
  const std::scoped_lock lock(mutex_);
  return !watches_ || !watches_->LacksRequiredKind();
}

metrics::Snapshot Controller::Snapshot() {
  const std::shared_ptr<Term> term = CurrentTerm();
  metrics::Snapshot snapshot{.queued_actions = term ? term->queued_actions() : 0};
  if (scheduler_.synced()) {
    snapshot.cluster = scheduler_.Read([this](Scheduler& core) {
      core.CountUsage(scheduler_.Now());
      return core.View();
    });
  }
  const std::scoped_lock lock(mutex_);
  if (watches_) snapshot.watches = watches_->Health();
  if (state_) snapshot.state = state_->Health();
  return snapshot;
}

Status Controller::CheckStatus() {
  std::unique_lock lock(mutex_);
  Status status{.config_error = config_error_};
  if (!watches_) return status;  // Nor is there a client, before Start.
  const std::string fault = watches_->Fault();
  lock.unlock();
  status.api_server_error = probe_.Error(*reader_);
  if (status.api_server_error.empty()) status.api_server_error = fault;
  return status;
}

Result<std::optional<PodInfo>> Controller::LookUpPod(std::string_view ns, std::string_view name) {
  if (const std::scoped_lock lock(mutex_); !watches_) return Fail("this replica has stopped");
  const std::unique_lock turn(look_up_, std::chrono::seconds(3));
  if (!turn) return Fail("earlier calls have yet to be answered");
  kube::ApiResult<std::optional<PodInfo>> pod = kube::GetPodByName(*reader_, ns, name);
  if (!pod) return Fail("{}", pod.error().message);
  return *std::move(pod);
}

void Controller::SetConfigError(std::string error) {
  const std::scoped_lock lock(mutex_);
  config_error_ = std::move(error);
}

void Controller::Run(const std::stop_token& stop) {
  TimePoint next_prune = scheduler_.Now() + kPruneInterval;
  while (!stop.stop_requested()) {
    std::vector<Action> actions = scheduler_.AwaitActions(stop, next_prune);
    if (const auto term = CurrentTerm()) {
      for (Action& action : actions) term->Dispatch(std::move(action));
    }
    if (scheduler_.Now() < next_prune) continue;
    metrics_->Prune(
        scheduler_.Read([](Scheduler& core) { return core.ViewWithoutAccelerators(); }));
    next_prune = scheduler_.Now() + kPruneInterval;
  }
}

void Controller::Follow(const std::stop_token& stop) {
  while (lease_->AwaitRenewal(stop)) {
    if (const Result<> begun = BeginTerm(); !begun) {
      log::Error("cannot take over", {{"error", begun.error().message}});
      continue;
    }
    log::Info("taking over");
    lease_->AwaitLoss(stop);
    EndTerm();
    log::Info("standing by");
  }
}

Result<> Controller::BeginTerm() {
  return Term::Begin(access_, scheduler_, *metrics_).transform([this](std::shared_ptr<Term> term) {
    const std::scoped_lock lock(mutex_);
    term_ = std::move(term);
    // A watch may lag behind the last leader's binds without any sign of it.
    scheduler_.ActivateAfterNextLists(/*awaits_usage=*/state_ != nullptr);
    if (state_) state_->SetLeading(true);
    if (watches_) watches_->Relist();
  });
}

void Controller::EndTerm() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Term> term = std::exchange(term_, nullptr);
  StateKeeper* const state = state_.get();
  lock.unlock();
  if (term) term->End();  // First, as it need not wait for the core's lock.
  scheduler_.Deactivate();
  if (state != nullptr) state->SetLeading(false);
}

std::shared_ptr<Term> Controller::CurrentTerm() {
  const std::scoped_lock lock(mutex_);
  return term_;
}

}  // namespace fairlead::controller
