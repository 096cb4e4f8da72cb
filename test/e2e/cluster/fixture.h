#pragma once

#include <format>
#include <iostream>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "test/harness/rig/cluster.h"
#include "test/harness/rig/failure.h"

namespace fairlead::rig {

// Each test gets an empty cluster, on a control plane that all of them share. A wait that gives up
// fails the test, so AwaitRunning and its like are assertions. Unless a test says otherwise, a pod
// asks for 1 CPU, and goes to the queue that is named like its namespace.
class ClusterTest : public testing::Test, protected Cluster {
 protected:
  ClusterTest() : Cluster(ClearedPlane()) {}

  void TearDown() override {
    if (HasFailure()) std::cout << Report();
  }

  [[nodiscard]] std::set<std::string> NodesOf(std::string_view pattern) const {
    std::set<std::string> nodes;
    for (const PodState& pod : pods().Find(pattern, Stage::kBound)) nodes.insert(pod.node);
    return nodes;
  }

  [[nodiscard]] std::string NodeOf(std::string_view key) const {
    return pods().Find(key).at(0).node;
  }

  [[nodiscard]] double Metric(std::string_view name, const std::vector<std::string>& labels = {}) {
    return fairlead().Metric(name, labels).value_or(0);
  }
  void AwaitMetric(std::string_view name, double value) {
    Await(std::format("{} to be {}", name, value), [&] { return Metric(name) == value; });
  }

  // Fairlead's calls of the Eviction API that were answered with `status`.
  [[nodiscard]] double Evictions(int status = 201) {
    return Metric("fairlead_apiserver_requests_total",
                  {R"(operation="evict")", std::format(R"(code="{}")", status)});
  }
  // Pods that kube-scheduler did not place. There are none while the two agree.
  [[nodiscard]] double Parkings() {
    return fairlead().Metric("fairlead_queue_parked_pods_total", {R"(queue="root")"}).value();
  }

  // What a command that reads Fairlead's API prints. It must exit with `status`.
  std::string Show(Command command, int status = 0) {
    command.push_back("--server=" + fairlead().api_url());
    Output output = fairlead().Run(std::move(command));
    EXPECT_EQ(output.status, status) << output.text;
    return std::move(output.text);
  }

  [[nodiscard]] double UsedVcores(std::string_view queue) {
    return fairlead().Queue(queue).used_vcores;
  }

  void AddPriorityClass(std::string_view name, int value) const {
    api().Ensure("/apis/scheduling.k8s.io/v1/priorityclasses",
                 {{"metadata", json::Object{{"name", name}}}, {"value", value}});
  }

  // The runtime class "sandbox", with an overhead of 250m.
  void AddSandbox() const {
    api().Ensure("/apis/node.k8s.io/v1/runtimeclasses",
                 {{"metadata", json::Object{{"name", "sandbox"}}},
                  {"handler", "sandbox"},
                  {"overhead", json::Object{{"podFixed", json::Object{{"cpu", "250m"}}}}}});
  }

  // Waits until Fairlead has answered `verb` more than `earlier` times.
  void AwaitCall(const std::string& verb, double earlier = 0) {
    Await("a call of " + verb, [&] { return Calls(verb) > earlier; });
  }
  [[nodiscard]] double Calls(const std::string& verb) {
    return fairlead().Metric("fairlead_requests_total", {"verb=\"" + verb + '"'}).value_or(0);
  }

 private:
  static const ControlPlane& ClearedPlane() {
    static const ControlPlane kPlane;
    kPlane.Clear();
    return kPlane;
  }
};

}  // namespace fairlead::rig
