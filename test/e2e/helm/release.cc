#include "test/e2e/helm/release.h"

#include <csignal>
#include <format>
#include <iterator>
#include <tuple>
#include <utility>

#include "pkg/base/text.h"
#include "test/harness/rig/failure.h"

namespace fairlead::rig {
namespace {

using json::Object;

Command Words(json::Value list) {
  Command words;
  for (const json::Value word : list.Items()) words.push_back(word.Text());
  return words;
}

}  // namespace

std::string SourcePath(std::string_view relative) {
  return std::format("{}/{}", FAIRLEAD_SOURCE, relative);
}

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

Command operator+(Command first, const Command& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string Succeeded(const Output& output) {
  if (output.status != 0) throw Failure(std::format("status {}: {}", output.status, output.text));
  return output.text;
}

std::optional<std::string> Fetch(const http::Address& address, std::string target) {
  const http::Outcome reply = Send(address, {.target = std::move(target)});
  return reply && reply->ok() ? std::optional(reply->body) : std::nullopt;
}

Release::Release(const ControlPlane& plane, std::string_view values) : plane_(plane) {
  const Object restricted{{"pod-security.kubernetes.io/enforce", "restricted"}};
  plane.api().Ensure("/api/v1/namespaces",
                     {{"metadata", Object{{"name", "fairlead"}, {"labels", restricted}}}});
  // Made first and adopted by Helm, so that the API server never dials a cluster IP.
  plane.api().Ensure("/api/v1/namespaces/fairlead/services",
                     {{"metadata", Object{{"name", "fairlead"}}},
                      {"spec", Object{{"type", "ExternalName"}, {"externalName", "127.0.0.1"}}}});
  Upgrade(values, {"--install", "--take-ownership"});
}

Release::~Release() {
  std::ignore = plane_.files().Run(Helm({"uninstall", "fairlead", "--no-hooks"}));
  std::ignore =
      plane_.api().Try("DELETE", "/apis/coordination.k8s.io/v1/namespaces/fairlead/leases");
  std::ignore = plane_.api().Try("DELETE", "/api/v1/namespaces/fairlead/configmaps");
}

void Release::Upgrade(std::string_view values, const Command& flags) const {
  const Command arguments{"upgrade",
                          "fairlead",
                          SourcePath("charts/fairlead"),
                          "--no-hooks",
                          "--values=" + plane_.files().Write("values.yaml", values).string(),
                          std::format("--set=webhook.port={}", webhook_.port),
                          std::format("--set=kubernetesApi.port={}", kubernetes_api_.port)};
  Succeeded(plane_.files().Run(Helm(arguments + flags)));
}

Command Release::Helm(const Command& arguments) const {
  const Workspace& files = plane_.files();
  return Command{"env", "KUBECACHEDIR=" + files.PathOf("kubectl-cache"), "helm",
                 "--kubeconfig=" + files.PathOf("kubeconfig"), "--namespace=fairlead"} +
         arguments;
}

std::string Release::KubeconfigOf(const std::string& account,
                                  const http::Address& api_server) const {
  const json::Document issued = plane_.api().Create(
      std::format("/api/v1/namespaces/fairlead/serviceaccounts/{}/token", account),
      {{"spec", Object{}}});
  return plane_.files().Write(
      std::format("{}-{}.kubeconfig", account, api_server.port),
      plane_.Kubeconfig(api_server, {{"token", issued.root()["status"]["token"].View()}}));
}

Command Release::CommandOf(json::Value container, const std::string& account,
                           const http::Address& api_server) const {
  return Command{"env", "KUBECONFIG=" + KubeconfigOf(account, api_server), FAIRLEAD_PROGRAM} +
         Words(container["args"]);
}

Replica::Replica(const Release& release, std::string name, const ReplicaOptions& options)
    : release_(release),
      files_(release.plane().files()),
      name_(std::move(name)),
      deployment_(release.plane().api().Get(kDeployment)),
      webhook_(options.behind_service ? release.webhook() : FreeAddress()),
      kubernetes_api_(options.behind_service ? release.kubernetes_api() : FreeAddress()) {
  MountVolumes();
  Command command =
      release.CommandOf(Container(0), pod()["serviceAccountName"].Text(),
                        options.api_server.value_or(release.plane().connection().server.address));
  for (std::string& word : command) {
    if (word.starts_with("--")) word = Localized(word);
  }
  fairlead_.emplace(command, files_.Write(name_ + "-fairlead.log", ""));
  Await(name_ + " to be ready", [this] {
    fairlead_->CheckRunning();
    return Passes(0, "readinessProbe");
  });
  StartScheduler();
}

void Replica::MountVolumes() const {
  const auto fetch = [&](std::string_view resource, json::Value name) {
    return release_.plane().api().Get(
        std::format("/api/v1/namespaces/fairlead/{}/{}", resource, name.View()));
  };
  for (const json::Value mount : Container(0)["volumeMounts"].Items()) {
    const auto write = [&](json::Value files, bool encoded) {
      for (const json::Value file : files.Members()) {
        const Command decode{"base64", "--decode", files_.Write("encoded", file.View())};
        files_.Write(std::format("{}{}/{}", name_, mount["mountPath"].View(), file.Key()),
                     encoded ? Succeeded(files_.Run(decode)) : file.Text());
      }
    };
    for (const json::Value volume : pod()["volumes"].Items()) {
      if (volume["name"].View() != mount["name"].View()) continue;
      const bool secret = volume["secret"].Exists();
      const json::Document source = secret ? fetch("secrets", volume["secret"]["secretName"])
                                           : fetch("configmaps", volume["configMap"]["name"]);
      write(source.root()["binaryData"], /*encoded=*/true);
      write(source.root()["data"], secret);
    }
  }
}

void Replica::CreatePod() const {
  const auto port = [](const http::Address& address) {
    return std::format(R"("containerPort":{})", address.port);
  };
  const json::Value labels = deployment_.root()["spec"]["template"]["metadata"]["labels"];
  const std::string spec =
      Replaced(pod().ToJson(), port(release_.kubernetes_api()), port(kubernetes_api_));
  const Api& api = release_.plane().api();
  api.Create(
      "/api/v1/namespaces/fairlead/pods",
      {{"metadata", Object{{"name", name_}, {"labels", json::Encoded::Raw(labels.ToJson())}}},
       {"spec", json::Encoded::Raw(spec)}});
  api.Patch(PodPath("fairlead/" + name_) + "/status",
            {{"status", Object{{"phase", "Running"}, {"podIP", kubernetes_api_.host}}}});
}

void Replica::StartScheduler() {
  const std::string file = name_ + "/etc/fairlead/kube-scheduler.yaml";
  const std::string kubeconfig = release_.KubeconfigOf(
      pod()["serviceAccountName"].Text(), release_.plane().connection().server.address);
  MountVolumes();
  files_.Write(file, Replaced(Localized(ReadFile(files_.PathOf(file))), R"(kubeconfig: "")",
                              "kubeconfig: " + kubeconfig));
  Command command = Words(Container(1)["command"]) + Words(Container(1)["args"]);
  for (std::string& word : command) word = Localized(word);
  // As in a pod, it has a host name of its own, under which it holds the Lease.
  const Command as_host{
      "unshare", "--map-root-user", "--uts", "sh", "-c", R"(hostname "$0" && exec "$@")", name_};
  scheduler_.emplace(as_host + command, files_.Write(name_ + "-kube-scheduler.log", ""));
}

void Replica::StopScheduler() {
  scheduler_->Signal(SIGTERM);
  scheduler_->AwaitExit();
}

void Replica::Kill() {
  fairlead_.reset();
  scheduler_.reset();
}

bool Replica::Passes(int container, std::string_view probe) const {
  const json::Value get = Container(container)[probe]["httpGet"];
  const std::string address = Localized(std::format("=:{}", get["port"].Int())).substr(1);
  if (address != metrics_.ToString()) throw Failure("nothing listens for " + std::string(probe));
  return Fetch(metrics_, get["path"].Text()).has_value();
}

std::string Replica::SchedulerLog() const {
  return ReadFile(files_.PathOf(name_ + "-kube-scheduler.log"));
}

json::Value Replica::Container(int position) const {
  return *std::next(pod()["containers"].Items().begin(), position);
}

std::string Replica::Localized(std::string text) const {
  const std::initializer_list<std::pair<std::string, std::string>> changes{
      {"$(POD_NAME)", name_},
      {"=/etc/", std::format("={}/etc/", files_.PathOf(name_))},
      {"127.0.0.1:8888", extender_.ToString()},
      {"127.0.0.1:8088", api_.ToString()},
      {std::format("=:{}", release_.kubernetes_api().port), '=' + kubernetes_api_.ToString()},
      {"=:9464", '=' + metrics_.ToString()},
      {std::format("=:{}", release_.webhook().port), '=' + webhook_.ToString()}};
  for (const auto& [from, to] : changes) text = Replaced(std::move(text), from, to);
  if (text.contains("-listen=") && !text.contains("=127.0.0.1:")) {
    throw Failure(text + " would leave loopback");
  }
  return text;
}

}  // namespace fairlead::rig
