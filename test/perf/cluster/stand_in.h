#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "test/harness/rig/workspace.h"
#include "test/harness/support/streaming_server.h"

namespace fairlead::rig {

// What made a pod, which decides its labels. All but a plain Job give each pod some of its own.
enum class Workload : uint8_t {
  kJob,
  kIndexedJob,
  kSpark,
  kStatefulSetOnSeparateHosts,
  kStatefulSetOverZones,
};

// A pod that asks for 1 CPU. Ten in a row belong to one application.
struct LargePod {
  int number = 0;
  Workload workload = Workload::kJob;
  std::string ns;
  std::string node;  // Empty while it waits.
  bool gated = false;
  std::string pool;         // Of that node.
  bool has_volume = false;  // Of its own.
  bool has_gpu = false;     // From a claim. Its application is then a gang that prefers one rack.

  [[nodiscard]] std::string Name() const;
  [[nodiscard]] std::string Uid() const;
  [[nodiscard]] std::string ToJson() const;
};

[[nodiscard]] std::string TeamName(int team);  // Of a namespace and its queue.
[[nodiscard]] std::string NodeName(int node);
[[nodiscard]] std::string NodeJson(int node);

// An API server over TLS that lists a fixed, large cluster from pages made beforehand, so that its
// own time hardly counts. It has no disruption budgets. It accepts every write slowly, and
// stores none. Thread-safe.
class StandIn {
 public:
  static constexpr int kNodes = 5'000;
  static constexpr int kTeams = 200;
  static constexpr int kRunningPerTeam = 650;
  static constexpr int kGatedPerTeam = 100;
  static constexpr int kPods = kTeams * (kRunningPerTeam + kGatedPerTeam);
  static constexpr const char* kEmptyNamespace = "open";
  static constexpr std::chrono::seconds kWriteTime{2};

  explicit StandIn(const Workspace& files);  // Writes `kubeconfig` there.

  void Announce(std::string_view type, const LargePod& pod);  // To the watch of pods.

  [[nodiscard]] int Listed(const std::string& path) const { return counts_.at(path); }
  [[nodiscard]] size_t ListedBytes(const std::string& path) const;
  [[nodiscard]] int binds_under_way() const { return binds_under_way_; }
  [[nodiscard]] int wakes() const { return wakes_; }
  [[nodiscard]] int owner_reads() const { return owner_reads_; }  // Such as of a pod's Job.
  // Requests other than those, lists, watches, bindings and Events.
  [[nodiscard]] int other_calls() const { return other_calls_; }

 private:
  void List(const std::string& path, int count, const std::function<std::string(int)>& item);
  test::Answer Handle(const http::Request& request);
  test::Stream::End Watch(test::Stream& stream, bool of_pods);

  std::map<std::string, std::vector<std::string>, std::less<>> pages_;  // By path.
  std::map<std::string, int> counts_;
  std::atomic<int> binds_under_way_ = 0;
  std::atomic<int> wakes_ = 0;
  std::atomic<int> owner_reads_ = 0;
  std::atomic<int> other_calls_ = 0;

  std::mutex mutex_;
  std::condition_variable announced_;
  std::string unsent_events_;  // Guarded by mutex_.

  test::StreamingServer server_;
};

}  // namespace fairlead::rig
