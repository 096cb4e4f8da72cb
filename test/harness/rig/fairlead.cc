#include "test/harness/rig/fairlead.h"

#include <algorithm>
#include <format>

#include "pkg/base/text.h"
#include "pkg/json/writer.h"
#include "test/harness/rig/api.h"
#include "test/harness/rig/failure.h"

namespace fairlead::rig {
namespace {

json::Document BodyOf(const http::Reply& reply) {
  if (!reply.ok()) throw Failure(std::format("Fairlead answered {}: {}", reply.status, reply.body));
  return Parse(reply.body);
}

}  // namespace

void Fairlead::Serve(Command flags, const std::optional<std::string>& program) {
  flags.insert(
      flags.begin(),
      {program.value_or(FAIRLEAD_PROGRAM), "serve", "--extender-listen=" + extender_.ToString(),
       "--api-listen=" + api_.ToString(), "--metrics-listen=" + metrics_.ToString()});
  process_.emplace(flags, files_.PathOf("fairlead.log"));
  Await("Fairlead to be ready", [this] {
    process_->CheckRunning();
    const http::Outcome reply = Send(metrics_, {.target = "/readyz"});
    return reply && reply->ok();
  });
}

Output Fairlead::Run(Command arguments) const {
  arguments.insert(arguments.begin(), FAIRLEAD_PROGRAM);
  return files_.Run(arguments);
}

json::Document Fairlead::Queues() const {
  return BodyOf(Must(Send(api_, {.target = "/api/v1/queues"})));
}

QueueReport Fairlead::Queue(std::string_view path) const {
  const json::Document reply = Queues();
  for (const json::Value queue : reply.root()["queues"].Items()) {
    if (queue["path"].View() != path) continue;
    return Must(queue.Checked(QueueReport{.state = queue["state"].Required().Text(),
                                          .used_vcores = queue["used"]["vcores"].Number(),
                                          .pending_pods = queue["pendingPods"].Required().Int(),
                                          .granted_pods = queue["grantedPods"].Required().Int(),
                                          .running_pods = queue["runningPods"].Required().Int()}));
  }
  return {};
}

int64_t Fairlead::UnplacedPods() const {
  const json::Document reply = Queues();
  return Must(reply.root().Checked(reply.root()["cluster"]["unplacedPods"].Required().Int()));
}

http::Reply Fairlead::Probe(const std::string& path) const {
  return Must(Send(metrics_, {.target = path}));
}

std::optional<double> Fairlead::Metric(std::string_view name,
                                       const std::vector<std::string>& labels) const {
  const std::string page = Probe("/metrics").body;
  std::optional<double> sum;
  for (const std::string_view line : Split(page, '\n')) {
    const auto on_line = [&](const std::string& label) { return line.contains(label); };
    if (line.substr(0, line.find_first_of("{ ")) == name && std::ranges::all_of(labels, on_line)) {
      sum = sum.value_or(0) + std::stod(std::string(line.substr(line.rfind(' '))));
    }
  }
  return sum;
}

std::vector<std::string> Fairlead::Filter(const json::Document& pod,
                                          const std::vector<std::string>& nodes) const {
  const json::Object request{{"Pod", json::Encoded::Raw(pod.root().ToJson())},
                             {"NodeNames", json::Array::Of(nodes)}};
  const json::Document reply = BodyOf(CallExtender("/filter", request.ToString()));
  std::vector<std::string> passed;
  for (const json::Value node : reply.root()["NodeNames"].Items()) passed.push_back(node.Text());
  return passed;
}

std::string Fairlead::Bind(const json::Document& pod, std::string_view node) const {
  const json::Value metadata = pod.root()["metadata"];
  const json::Object request{{"PodName", metadata["name"].View()},
                             {"PodNamespace", metadata["namespace"].View()},
                             {"PodUID", metadata["uid"].View()},
                             {"Node", node}};
  return BodyOf(CallExtender("/bind", request.ToString())).root()["Error"].Text();
}

http::Reply Fairlead::CallExtender(const std::string& path, std::string body) const {
  return Must(Send(extender_, {.method = "POST", .target = path, .body = std::move(body)}));
}

}  // namespace fairlead::rig
