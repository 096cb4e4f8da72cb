#include "test/harness/rig/cluster.h"

#include <algorithm>
#include <format>
#include <print>
#include <ranges>

#include "pkg/base/text.h"
#include "test/harness/rig/failure.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;

constexpr std::string_view kWebhooks =
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

void Replace(std::string& text, std::string_view from, std::string_view to) {
  const size_t position = text.find(from);
  if (position == std::string::npos) throw Failure(std::format("no '{}' to replace", from));
  text.replace(position, from.size(), to);
}

http::Address ApiServerOf(const Options& options, const ControlPlane& plane) {
  return options.api_server.value_or(plane.connection().server.address);
}

}  // namespace

Cluster::Cluster(const ControlPlane& plane)
    : plane_(plane),
      kubelet_(plane.api()),
      pods_(plane.api(), [this](const PodState& pod) { kubelet_.Observe(pod); }),
      fairlead_(plane.files()) {
  files().Write("fairlead.log", "");
}

void Cluster::Start(const Options& options) {
  StartFairlead(options);
  StartScheduler(options);
}

void Cluster::StartFairlead(const Options& options) {
  fairlead_.Kill();
  if (options.proxy && !proxy_) proxy_.emplace(plane_);
  const http::Address server = options.proxy ? proxy_->address() : ApiServerOf(options, plane_);
  files().Write("fairlead.kubeconfig", plane_.Kubeconfig(server, options.user));

  Command flags = options.flags;
  flags.push_back("--kubeconfig=" + files().PathOf("fairlead.kubeconfig"));
  if (!options.config.empty()) {
    files().Write(kConfigFile, options.config);
    flags.push_back("--config=" + files().PathOf(kConfigFile));
  }
  if (options.webhook) {
    files().Write("webhook.crt", ReadFile(files().PathOf("server.crt")));
    files().Write("webhook.key", ReadFile(files().PathOf("server.key")));
    flags.insert(flags.end(), {"--webhook-listen=" + webhook_.ToString(),
                               "--webhook-cert=" + files().PathOf("webhook.crt"),
                               "--webhook-key=" + files().PathOf("webhook.key")});
  }
  fairlead_.Serve(flags, options.program);

  if (options.webhook) {
    RegisterWebhook(files().PathOf("ca.crt"));
    Await("the API server to call the webhook", [this] { return WebhookAnswers(); });
  }
}

void Cluster::StartScheduler(const Options& options) {
  std::string config = ReadDeployFile("kube-scheduler.yaml");
  files().Write("kube-scheduler.kubeconfig", plane_.Kubeconfig(ApiServerOf(options, plane_)));
  Replace(config, R"(kubeconfig: "")",
          "kubeconfig: " + files().PathOf("kube-scheduler.kubeconfig"));
  Replace(config, "http://127.0.0.1:8888", options.extender_url.value_or(fairlead_.extender_url()));
  Replace(config, "leaderElect: true", "leaderElect: false");
  Replace(config, "nodeCacheCapable: true",
          std::format("nodeCacheCapable: {}", options.node_cache));
  if (!options.tuned) {
    const size_t tuning = config.find("# Tuning.");
    config.erase(tuning, config.find("extenders:") - tuning);
  }
  if (!options.extender) config.resize(config.find("extenders:"));
  files().Write("kube-scheduler.yaml", config);
  Command command = {"kube-scheduler", "--config=" + files().PathOf("kube-scheduler.yaml")};
  command.insert(command.end(), options.scheduler_flags.begin(), options.scheduler_flags.end());
  StartProgram("kube-scheduler", command);
}

void Cluster::StartDefaultScheduler() {
  StartProgram("default-scheduler", {"kube-scheduler", "--leader-elect=false",
                                     "--kubeconfig=" + files().PathOf("kubeconfig")});
}

void Cluster::StartControllers(std::string_view controllers) {
  StartProgram("kube-controller-manager", {"kube-controller-manager", "--leader-elect=false",
                                           "--kubeconfig=" + files().PathOf("kubeconfig"),
                                           std::format("--controllers={}", controllers),
                                           "--kube-api-qps=500", "--kube-api-burst=1000"});
}

void Cluster::StartProgram(const std::string& name, Command command) {
  command.emplace_back("--secure-port=0");
  programs_.erase(name);
  files().Write(name + ".log", "");
  programs_.try_emplace(name, command, files().PathOf(name + ".log"));
}

void Cluster::RegisterWebhook(const std::string& ca_file) const {
  const auto rule = [](std::string_view operation, std::string_view resource) {
    return Object{{"apiGroups", Array{""}},
                  {"apiVersions", Array{"v1"}},
                  {"operations", Array{operation}},
                  {"resources", Array{resource}}};
  };
  const std::string ca_bundle = files().Run({"base64", "-w0", ca_file}).text;
  const auto webhook = [&](std::string_view name, std::string_view path,
                           std::string_view enrolled) {
    const Object term{
        {"key", "fairlead.io/enrolled"}, {"operator", enrolled}, {"values", Array{"true"}}};
    return Object{
        {"name", name},
        {"clientConfig", Object{{"url", std::format("https://{}{}", webhook_.ToString(), path)},
                                {"caBundle", ca_bundle}}},
        {"namespaceSelector", Object{{"matchExpressions", Array{term}}}},
        {"rules", Array{rule("CREATE", "pods"), rule("UPDATE", "pods/resize")}},
        {"failurePolicy", "Ignore"},
        {"sideEffects", "None"},
        {"admissionReviewVersions", Array{"v1"}}};
  };
  const Object object{
      {"metadata", Object{{"name", "fairlead"}}},
      {"webhooks", Array{webhook("pods.fairlead.io", "/mutate", "NotIn"),
                         webhook("enrolled.fairlead.io", "/mutate/enrolled", "In")}}};
  api().Ensure(kWebhooks, object);
  api().Patch(std::format("{}/fairlead", kWebhooks), object);
}

void Cluster::UnregisterWebhook() const { api().Delete(kWebhooks); }

bool Cluster::WebhookAnswers() const {
  return Refuses(Pod("default/probe").Annotate("fairlead.io/min-cpu-speed", "?"), "min-cpu-speed");
}

bool Cluster::Refuses(const Pod& pod, std::string_view why) const {
  const auto created = api().Try(
      "POST", std::format("/api/v1/namespaces/{}/pods?dryRun=All", pod.ns()), pod.ToJson());
  return !created && created.error().message.contains(why);
}

void Cluster::Add(const Node& node) const { api().Create("/api/v1/nodes", node.ToJson()); }

void Cluster::Add(const Node& node, int count) const {
  for (int i = 0; i < count; ++i) Add(Node(node).Name(std::format("{}-{}", node.name(), i)));
}

void Cluster::Add(const Volume& volume) const {
  api().Create("/api/v1/persistentvolumes", volume.ToJson());
}

void Cluster::Add(const StorageClass& storage_class) const {
  api().Create("/apis/storage.k8s.io/v1/storageclasses", storage_class.ToJson());
}

void Cluster::Add(const Claim& claim) {
  AddNamespace(claim.ns);
  api().Create(std::format("/api/v1/namespaces/{}/persistentvolumeclaims", claim.ns),
               claim.ToJson());
}

void Cluster::LabelNamespace(const std::string& name, std::string_view key,
                             std::optional<std::string_view> value) {
  AddNamespace(name);
  api().Patch("/api/v1/namespaces/" + name,
              {{"metadata", Object{{"labels", Object{{key, value}}}}}});
}

void Cluster::AddNamespace(const std::string& name, const Strings& labels) {
  if (!namespaces_.insert(name).second) return;
  api().Ensure("/api/v1/namespaces",
               {{"metadata", Object{{"name", name}, {"labels", ToJson(labels)}}}});
}

kube::ApiResult<std::string> Cluster::TrySubmit(const Pod& pod) {
  AddNamespace(pod.ns());
  return api().Try("POST", std::format("/api/v1/namespaces/{}/pods", pod.ns()), pod.ToJson());
}

json::Document Cluster::Submit(const Pod& pod) {
  json::Document created = Parse(Must(TrySubmit(pod)));
  pods_.CatchUp(created);
  return created;
}

void Cluster::Submit(const Pod& pod, int count) {
  for (int i = 0; i < count; ++i) Submit(Pod(pod).Name(std::format("{}-{}", pod.name(), i)));
}

void Cluster::Submit(const Job& job) {
  AddNamespace(job.pod.ns());
  api().Create(std::format("/apis/batch/v1/namespaces/{}/jobs", job.pod.ns()), job.ToJson());
}

void Cluster::Patch(std::string_view key, const Object& patch) const {
  pods_.CatchUp(api().Patch(PodPath(key), patch));
}

kube::ApiResult<std::string> Cluster::Resize(std::string_view key, std::string_view cpu) const {
  const Object container{{"name", "main"},
                         {"resources", Object{{"requests", Object{{"cpu", cpu}}}}}};
  return api().Try("PATCH", PodPath(key) + "/resize",
                   {{"spec", Object{{"containers", Array{container}}}}});
}

void Cluster::Delete(std::string_view key) {
  api().Delete(PodPath(key));
  Await("a deleted pod to go", [&] { return pods_.Find(key).empty(); });
}

void Cluster::Finish(std::string_view pattern, std::optional<int> count) {
  std::vector<PodState> chosen = pods_.Find(pattern, Stage::kBound);
  const size_t wanted = count.value_or(std::max<int>(1, static_cast<int>(chosen.size())));
  if (chosen.size() < wanted) throw Failure(std::format("too few of {} run to finish", pattern));
  for (const PodState& pod : chosen | std::views::take(wanted)) {
    // Or else the kubelet would set it running afterwards.
    Await(pod.key + " to start", [&] { return pods_.Find(pod.key).at(0).started; });
    pods_.CatchUp(
        api().Patch(PodPath(pod.key) + "/status", Kubelet::StatusPatch(pod, "Succeeded")));
  }
}

void Cluster::Await(std::string_view what, const std::function<bool()>& condition) {
  rig::Await(what, [&] {
    for (Process& program : programs_ | std::views::values) program.CheckRunning();
    return condition();
  });
}

void Cluster::AwaitPods(std::string_view pattern, Stage stage, int count) {
  Await(std::format("{} of {} to be {}", count, pattern, StageName(stage)),
        [&] { return pods_.Count(pattern, stage) == count; });
}

void Cluster::AwaitRunning(const std::map<std::string, int>& counts) {
  std::string what = "rest";
  for (const auto& [pattern, count] : counts)
    what += std::format(", {} of {} bound", count, pattern);
  const auto counts_hold = [&] {
    return std::ranges::all_of(counts, [&](const auto& wanted) {
      return pods_.Count(wanted.first, Stage::kBound) == wanted.second;
    });
  };
  Await(what, [&] {
    return counts_hold() && pods_.Count("*", Stage::kUntried) == 0 &&
           FairleadIsInStep(/*at_rest=*/true) && counts_hold();
  });
}

void Cluster::AwaitReason(std::string_view key, std::string_view text) {
  const std::string events =
      "/api/v1/events?fieldSelector=involvedObject.uid%3D" + pods_.Find(key).at(0).uid;
  Await(std::format("{} to be told '{}'", key, text), [&] {
    return std::ranges::any_of(api().Get(events).root()["items"].Items(), [&](json::Value event) {
      return event["message"].View().contains(text);
    });
  });
}

void Cluster::AwaitExplanation(const std::string& key, const std::vector<std::string>& texts) {
  std::string said;
  try {
    Await(std::format("the explanation of {} to say '{}'", key, Join(texts, "' and '")), [&] {
      said = fairlead_.Run({"explain", key, "--server", fairlead_.api_url()}).text;
      return std::ranges::all_of(texts, [&](const auto& text) { return said.contains(text); });
    });
  } catch (const Failure& failure) {
    throw Failure(std::format("{}\n{}", failure.what(), said));
  }
}

void Cluster::AwaitFairleadInStep() {
  Await("Fairlead to know of every pod", [this] { return FairleadIsInStep(/*at_rest=*/false); });
}

bool Cluster::FairleadIsInStep(bool at_rest) const {
  const QueueReport root = fairlead_.Queue("root");
  int64_t bound = 0;
  int64_t waiting = 0;
  for (const PodState& pod : pods_.Find("*")) {
    if (pod.ours && pod.stage != Stage::kFinished) ++(pod.stage == Stage::kBound ? bound : waiting);
  }
  return root.running_pods == bound && (!at_rest || root.granted_pods == 0) &&
         root.pending_pods + root.granted_pods + fairlead_.UnplacedPods() == waiting;
}

std::string Cluster::Report() const {
  std::map<std::string, std::vector<std::string>> groups;
  for (const PodState& pod : pods_.Find("*")) {
    const std::string state = std::format("{} {}", StageName(pod.stage), pod.message);
    groups[state].push_back(pod.node.empty() ? pod.key : pod.key + '@' + pod.node);
  }
  std::string report = "--- pods\n";
  for (const auto& [state, keys] : groups) {
    report += std::format("{} {}\n    {:.600}\n", keys.size(), state, Join(keys, " "));
  }
  return std::format("{}--- queues\n{}{}", report,
                     fairlead_.Run({"queues", "--server", fairlead_.api_url()}).text,
                     files().LogTails());
}

int RunOnCluster(const std::function<void(Cluster&)>& body) {
  std::optional<ControlPlane> plane;
  std::optional<Cluster> cluster;
  try {
    body(cluster.emplace(plane.emplace()));
    return 0;
  } catch (const Failure& failure) {
    std::println(stderr, "{}\nFailed: {}", cluster ? cluster->Report() : "", failure.what());
    return 1;
  }
}

}  // namespace fairlead::rig
