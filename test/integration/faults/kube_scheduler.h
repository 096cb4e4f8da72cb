#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "test/integration/faults/api_server.h"
#include "test/integration/faults/filters.h"
#include "test/integration/faults/referee.h"
#include "test/integration/faults/replica.h"

namespace fairlead::faults {

// A model of one run of kube-scheduler. Like the real one it samples nodes, calls no extender when
// none is feasible, tries a nominated node first, binds in the background, and tries a refused pod
// again only after an event that concerns it. It lacks the real one's retry of all pods after five
// minutes, so a pod that Fairlead fails to wake waits for ever. Neither one knows of other
// schedulers' nominations. It allocates devices between filter and bind.
class KubeScheduler : public std::enable_shared_from_this<KubeScheduler> {
 public:
  struct Options {
    bool elects = false;
    size_t sample_size = SIZE_MAX;
    bool skips_backoff = false;  // For refused pods, as from Kubernetes 1.33.
  };

  KubeScheduler(ApiServer& api, Replica& replica, Referee& referee, Journal& journal,
                Options options);

  void Start();
  void Kill();
  void Stop();  // Releases the Lease too.

 private:
  // What it remembers of a pod from its last attempt.
  struct Attempted {
    TimePoint backoff_until;
    enum class End : uint8_t { kError, kRefused, kNoNode } end = End::kError;
    Changes changes;  // As it began.
    std::set<Filter> refused_by;
    int64_t edits = 0;
    int64_t claim_version = 0;
    std::string assumed_node;  // While it is being bound.
  };

  struct Verdict {
    std::string node;  // Empty unless one was found.
    Attempted::End end = Attempted::End::kError;
    std::string message;
  };

  void Elect();
  void Schedule();
  [[nodiscard]] const Pod* Next(TimePoint& wake_at);
  [[nodiscard]] bool IsWoken(const Pod& pod, const Attempted& last) const;
  void Attempt(const Pod& pod);
  [[nodiscard]] Verdict Choose(const Pod& pod);
  [[nodiscard]] Verdict CallFilter(const Pod& pod, const std::vector<std::string>& nodes);
  [[nodiscard]] bool Reserve(const Pod& pod, const std::string& node);
  void Bind(const Pod& pod, const std::string& node);
  void Fail(const Pod& pod, const Verdict& verdict);
  // Adds the pods that it is binding to `placed`, and gives the nominated ones that `pod` yields
  // to.
  [[nodiscard]] Layout AddUnbound(const Pod& pod, Layout& placed) const;
  [[nodiscard]] std::optional<json::Document> Call(const Pod& pod, const std::string& verb,
                                                   const std::string& body);
  [[nodiscard]] Changes ChangesSoFar() const;
  [[nodiscard]] int64_t ClaimVersion(const Pod& pod) const;  // Zero if there is no such claim.
  [[nodiscard]] bool MayWrite() const { return !ended_ && leading_ && !host_.IsCutOff(); }

  ApiServer& api_;
  Replica& replica_;
  Host& host_;
  Referee& referee_;
  Journal& journal_;
  Options options_;
  std::string identity_;
  bool leading_ = false;
  bool ended_ = false;
  std::map<std::string, Attempted> attempted_;  // By UID.
  int64_t failed_binds_ = 0;
};

}  // namespace fairlead::faults
