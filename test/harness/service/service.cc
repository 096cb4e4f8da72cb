#include "test/harness/service/service.h"

#include <format>
#include <stdexcept>
#include <utility>

#include "pkg/api/api.h"
#include "pkg/base/text.h"
#include "pkg/config/config.h"
#include "pkg/extender/extender.h"
#include "pkg/json/writer.h"
#include "pkg/kube/watched_kinds.h"
#include "pkg/metrics/routes.h"
#include "pkg/webhook/webhook.h"
#include "test/harness/support/eventually.h"
#include "test/harness/support/json_text.h"

namespace fairlead::test {
namespace {

template <class T, class E>
T OrThrow(std::expected<T, E> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(result).value();
}

}  // namespace

std::string QueueA(int max_vcores) {
  return std::format("queues: [{{name: a, max: {{vcores: {}}}}}]\n", max_vcores);
}

std::string Pod::Json() const {
  const auto gate = [](const std::string& gate_name) { return json::Object{{"name", gate_name}}; };
  return std::format(
      R"({{"metadata":{{"name":"{}","namespace":"{}","uid":"{}",)"
      R"("creationTimestamp":"2020-01-01T00:00:00Z"{}}},)"
      R"("spec":{{"schedulerName":"{}",{}{}{})"
      R"("containers":[{{"name":"c","resources":{{"requests":{{{}}}}}}}]}},)"
      R"("status":{{"phase":"Pending"}}}})",
      name, ns, uid, metadata.empty() ? "" : ',' + metadata, scheduler,
      spec.empty() ? "" : spec + ',', node.empty() ? "" : std::format(R"("nodeName":"{}",)", node),
      gates.empty()
          ? ""
          : std::format(R"("schedulingGates":{},)", json::Array::Of(gates, gate).ToString()),
      requests);
}

std::string NodeJson(std::string_view name) {
  return std::format(R"({{"metadata":{{"name":"{}"}},"status":{{"allocatable":)"
                     R"({{"cpu":"8","memory":"64Gi","pods":"110","nvidia.com/gpu":"8"}}}}}})",
                     name);
}

http::Reply Send(const http::Address& address, const http::Call& call) {
  return OrThrow(OrThrow(http::Client::Create({.url = {.address = address}}))->Send(call));
}

std::optional<double> FindSample(std::string_view exposition, std::string_view series) {
  const std::string start = std::string(series) + ' ';
  for (const std::string_view line : Split(exposition, '\n')) {
    if (line.starts_with(start)) return std::stod(std::string(line.substr(start.size())));
  }
  return std::nullopt;
}

Service::Service(std::string_view config_yaml)
    : controller_(OrThrow(config::LoadText(config_yaml, {.file = "test.yaml"}).config).settings,
                  {.connection = api_.connection(), .instance = "test"}, metrics_) {
  api_.Put(Kind::kNamespace, R"({"metadata":{"name":"a"}})");
  api_.Put(Kind::kNode, NodeJson("n1"));
  api_.Put(Kind::kNode, NodeJson("n2"));
  extender::AddRoutes(server_, controller_, metrics_);
  webhook::AddRoutes(server_, controller_.scheduler(), metrics_);
  api::AddRoutes(
      server_, controller_.scheduler(), [this] { return controller_.CheckStatus(); },
      std::make_shared<api::Reader>(
          controller_.scheduler(),
          std::bind_front(&controller::Controller::LookUpPod, &controller_)));
  metrics::AddRoutes(
      server_, metrics_, [this] { return controller_.Snapshot(); },
      [this] { return controller_.IsReady(); });
  OrThrow(server_.Start());
}

Service::~Service() { controller_.Stop(); }

void Service::Start() {
  OrThrow(controller_.Start());
  if (!Eventually([&] {
        return controller_.scheduler().synced() &&
               api_.OpenWatches() == kube::WatchedKinds().size();
      })) {
    throw std::runtime_error("the first lists never completed");
  }
}

void Service::Create(const Pod& pod) {
  api_.Put(Kind::kPod, pod.Json());
  if (!Eventually([&] { return Knows(pod); })) {
    throw std::runtime_error("the watch never showed " + pod.name);
  }
}

http::Reply Service::Get(std::string path) const {
  return Send(address(), {.target = std::move(path)});
}

http::Reply Service::Post(std::string path, std::string body) const {
  return Send(address(), {.method = "POST", .target = std::move(path), .body = std::move(body)});
}

std::vector<std::string> Service::Filter(const Pod& pod,
                                         const std::vector<std::string>& nodes) const {
  const json::Object args{{"Pod", json::Encoded::Raw(pod.Json())},
                          {"Nodes", nullptr},
                          {"NodeNames", json::Array::Of(nodes)}};
  const json::Document reply = Parsed(Post("/filter", args.ToString()).body);
  std::vector<std::string> passed;
  for (const json::Value name : reply.root()["NodeNames"].Items()) passed.push_back(name.Text());
  return passed;
}

std::string Service::Bind(const Pod& pod, std::string_view node) const {
  const json::Object args{
      {"PodName", pod.name}, {"PodNamespace", pod.ns}, {"PodUID", pod.uid}, {"Node", node}};
  return Parsed(Post("/bind", args.ToString()).body).root()["Error"].Text();
}

bool Service::Schedule(const Pod& pod) const {
  const std::vector<std::string> nodes = Filter(pod);
  return !nodes.empty() && Bind(pod, nodes.front()).empty();
}

std::optional<double> Service::Metric(std::string_view series) const {
  return FindSample(Get("/metrics").body, series);
}

std::optional<double> Service::Used(std::string_view resource) const {
  return Metric(std::format(R"(fairlead_queue_used{{queue="root.a",resource="{}"}})", resource));
}

bool Service::Knows(const Pod& pod) {
  return controller_.scheduler().Read([&](const Scheduler& core) { return core.Knows(pod.uid); });
}

std::string Service::NodeOf(const Pod& pod) const {
  return Parsed(api_.Get(Kind::kPod, pod.Key()).value()).root()["spec"]["nodeName"].Text();
}

bool Service::IsGated(const Pod& pod) const {
  const json::Document stored = Parsed(api_.Get(Kind::kPod, pod.Key()).value());
  return stored.root()["spec"]["schedulingGates"].ToJson().contains(kOurGate);
}

}  // namespace fairlead::test
