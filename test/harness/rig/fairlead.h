#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/http/address.h"
#include "pkg/http/client.h"
#include "pkg/json/reader.h"
#include "test/harness/rig/process.h"
#include "test/harness/rig/workspace.h"

namespace fairlead::rig {

// A queue, as Fairlead's API reports it.
struct QueueReport {
  std::string state;
  double used_vcores = 0;
  int64_t pending_pods = 0;
  int64_t granted_pods = 0;
  int64_t running_pods = 0;
};

// The built program, seen from outside. It keeps its ports when it is restarted.
class Fairlead {
 public:
  explicit Fairlead(const Workspace& files) : files_(files) {}

  // Runs `fairlead serve` in place of any that runs, and waits until it is ready. A
  // `program` takes the place of the built one.
  void Serve(Command flags, const std::optional<std::string>& program = std::nullopt);
  void Kill() { process_.reset(); }
  [[nodiscard]] Process& process() { return process_.value(); }
  [[nodiscard]] std::string Log() const { return ReadFile(files_.PathOf("fairlead.log")); }

  [[nodiscard]] Output Run(Command arguments) const;  // Any other subcommand.

  [[nodiscard]] QueueReport Queue(std::string_view path) const;  // All empty if there is none.
  [[nodiscard]] int64_t UnplacedPods() const;
  [[nodiscard]] http::Reply Probe(const std::string& path) const;  // On the metrics port.
  // The sum of the series of that name that have all these labels, each given as `key="value"`.
  [[nodiscard]] std::optional<double> Metric(std::string_view name,
                                             const std::vector<std::string>& labels = {}) const;

  // The verbs, for a test that plays kube-scheduler. Filter gives the nodes that pass, and Bind the
  // error, which is empty on success.
  [[nodiscard]] std::vector<std::string> Filter(const json::Document& pod,
                                                const std::vector<std::string>& nodes) const;
  [[nodiscard]] std::string Bind(const json::Document& pod, std::string_view node) const;
  [[nodiscard]] http::Reply CallExtender(const std::string& path, std::string body) const;

  [[nodiscard]] std::string extender_url() const { return "http://" + extender_.ToString(); }
  [[nodiscard]] std::string api_url() const { return "http://" + api_.ToString(); }
  [[nodiscard]] std::string metrics_url() const { return "http://" + metrics_.ToString(); }

 private:
  [[nodiscard]] json::Document Queues() const;

  const Workspace& files_;
  http::Address extender_ = FreeAddress();
  http::Address api_ = FreeAddress();
  http::Address metrics_ = FreeAddress();
  std::optional<Process> process_;
};

}  // namespace fairlead::rig
