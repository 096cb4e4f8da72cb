// What is decoded goes on into a core, where a value that should have been refused does its harm.

#include "test/integration/fuzz/targets.h"

#include <array>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "pkg/aggregated/query.h"
#include "pkg/base/text.h"
#include "pkg/config/config.h"
#include "pkg/controller/state_format.h"
#include "pkg/core/scheduler.h"
#include "pkg/extender/wire.h"
#include "pkg/kube/event_reader.h"
#include "pkg/resource/quantity.h"
#include "pkg/sim/input/nodes.h"
#include "pkg/sim/input/traces.h"
#include "pkg/webhook/review.h"

namespace fairlead::fuzz {
namespace {

constexpr TimePoint kNow = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);

void Require(bool holds, const char* promise) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << '\n';
  std::abort();
}

void RequireJson(std::string text) {
  Require(json::Document::Parse(std::move(text)).has_value(), "what we write is JSON");
}

// Active, with the nodes n1 and n2 and the namespace a.
std::unique_ptr<Scheduler> MakeCore(Settings settings = {}) {
  auto core = std::make_unique<Scheduler>(std::move(settings));
  for (const char* name : {"n1", "n2"}) {
    core->UpsertNode(
        {.name = name, .allocatable = {.cpu = 8'000, .memory = 8'192 * kMebibyte, .pods = 110}},
        kNow);
  }
  core->UpsertNamespace({.name = "a"}, kNow);
  core->SetActive(true, kNow);
  return core;
}

void Advance(Scheduler& core) {
  for (const int seconds : {0, 5, 100}) {
    std::ignore = core.Advance(kNow + std::chrono::seconds(seconds));
  }
  const QueueView root = core.View().queues.front();
  Require(root.used.cpu >= 0 && root.used.memory >= 0, "usage is not negative");
  Require(root.used.pods == root.granted_pods + root.running_pods, "a pod is charged once");
}

bool Quantities(std::string_view input) {
  if (const Result<Speed> speed = Speed::Parse(input)) {
    Require(Speed::Parse(speed->ToString()).value() == *speed, "a speed reads back");
  }
  const Result<Quantity> quantity = Quantity::Parse(input);
  if (!quantity) return false;
  for (const std::string_view resource : {kCpu, kVcores, kMemory, kPods}) {
    const int64_t amount = ToAmount(resource, *quantity);
    const Result<Quantity> again = Quantity::Parse(FormatAmount(resource, amount));
    Require(again && ToAmount(resource, *again) == amount, "an amount reads back");
  }
  return true;
}

// A body is tried on all four verbs.
bool ExtenderBodies(std::string_view input) {
  using extender::EncodeOutcome;
  const Result<json::Document> body = json::Document::Parse(std::string(input));
  if (!body) return false;
  const std::unique_ptr<Scheduler> core = MakeCore();
  const auto filter = extender::DecodeFilter(body->root());
  if (filter) {
    RequireJson(EncodeFilter(filter->nodes, core->Filter(filter->pod, filter->nodes.names, kNow)));
  }
  if (const auto args = extender::DecodePrioritize(body->root())) {
    RequireJson(EncodePrioritize(args->nodes, core->Prioritize(args->uid, args->nodes.names)));
  }
  const auto preempt = extender::DecodePreempt(body->root());
  if (preempt) {
    RequireJson(EncodePreempt(*preempt, core->Preempt(preempt->pod, preempt->candidates)));
  }
  const auto bind = extender::DecodeBind(body->root());
  if (!bind) {
    RequireJson(EncodeOutcome(std::unexpected(bind.error())));
  } else if (const auto permit = core->BeginBind(bind->pod.uid, bind->node, kNow);
             permit && !permit->already_bound) {
    core->FinishBind(bind->pod.uid, BindOutcome::kBound, kNow);
  }
  Advance(*core);
  return filter || preempt || bind;
}

bool AdmissionBodies(std::string_view input) {
  const Result<webhook::Review> review =
      json::Document::Parse(std::string(input)).and_then([](const json::Document& body) {
        return webhook::DecodeReview(body.root());
      });
  if (!review) return false;
  RequireJson(EncodeAllowed(*review, {"fairlead", true, review->has_charge}));
  if (review->operation == webhook::Review::Operation::kOther) return true;
  if (const auto admitted = MakeCore()->Admit(review->pod); !admitted) {
    RequireJson(EncodeDenied(*review, admitted.error().text));
  }
  return true;
}

// A stream is read as one of each kind, in two pieces.
bool WatchStreams(std::string_view input) {
  const std::unique_ptr<Scheduler> core = MakeCore();
  int events = 0;
  for (const kube::WatchedKind& kind : kube::WatchedKinds()) {
    kube::Feed feed(kind,
                    {.upsert = [&](std::string_view, kube::Upsert upsert) { upsert(*core, kNow); },
                     .remove = [&](std::string_view key) { (*core.*kind.remove)(key, kNow); },
                     .warn = [](std::string_view) {}});
    kube::EventReader reader(feed, "1", [&] { ++events; });
    const size_t half = input.size() / 2;
    const bool read = reader.Receive(input.substr(0, half)) && reader.Receive(input.substr(half));
    Require(!read || !reader.version().empty(), "a sound stream can be resumed");
  }
  Advance(*core);
  return events > 0;
}

bool Configurations(std::string_view input) {
  // These would have it open whatever file the fuzzer thinks of.
  if (input.contains("queuesFrom") || input.contains("yarnSite")) return false;
  const config::Sources sources{.file = "queues"};
  const Result<config::Config> loaded = config::LoadText(input, sources).config;
  if (!loaded) return false;
  RequireJson(config::JsonReport(*loaded));
  const Result<config::Config> again =
      config::LoadText(config::ToYaml(loaded->settings), sources).config;
  Require(again && again->settings == loaded->settings, "converted settings read back");
  Advance(*MakeCore(loaded->settings));
  return true;
}

bool StoredUsage(std::string_view input) {
  const Result<UsageState> stored = controller::DecodeUsage(std::string(input));
  if (!stored) return false;
  const std::unique_ptr<Scheduler> core = MakeCore({.history = {.enabled = true}});
  core->RestoreUsage(*stored, kNow);
  Advance(*core);
  Require(
      controller::DecodeUsage(controller::EncodeUsage(core->Usage(kNow + std::chrono::hours(1))))
          .has_value(),
      "stored usage reads back");
  return true;
}

// The lines are a path, the Accept header, and then a parameter's name and value in turn.
bool KubectlRequests(std::string_view input) {
  const std::vector<std::string_view> lines = Split(input, '\n');
  if (lines.size() < 2) return false;
  http::Request request{.method = "GET", .path = lines[0]};
  request.headers["accept"] = lines[1];
  for (size_t i = 2; i + 1 < lines.size(); i += 2)
    request.query[std::string(lines[i])] = lines[i + 1];
  const auto query = aggregated::ParseQuery(request);
  Require(!query || (query->kind != nullptr && query->limit > 0), "a query can be answered");
  return query.has_value();
}

void RequireRunnable(const sim::Workload& workload) {
  for (const sim::Job& job : workload.jobs) {
    Require(!job.groups.empty(), "an application has pods");
    for (const sim::PodGroup& group : job.groups) {
      Require(group.pods > 0 && group.request.pods == 1, "a group has pods");
      Require(group.submit >= Duration::zero() && group.duration >= Duration::zero(),
              "no time is negative");
    }
  }
}

// A text is tried as each format of trace, and as a list of nodes.
bool Traces(std::string_view input) {
  bool accepted = sim::ParseNodes(input).has_value();
  for (const auto& [name, format] : sim::kTraceFormats) {
    const Result<sim::Workload> workload = sim::ParseTrace(input, format);
    Require(workload || !workload.error().message.empty(), "a refusal says why");
    if (workload) RequireRunnable(*workload);
    accepted = accepted || workload;
  }
  return accepted;
}

}  // namespace

std::span<const Target> Targets() {
  static constexpr auto kTargets = std::to_array<Target>({{"quantity", Quantities},
                                                          {"extender", ExtenderBodies},
                                                          {"admission", AdmissionBodies},
                                                          {"watch", WatchStreams},
                                                          {"config", Configurations},
                                                          {"state", StoredUsage},
                                                          {"kubectl", KubectlRequests},
                                                          {"trace", Traces}});
  return kTargets;
}

}  // namespace fairlead::fuzz
