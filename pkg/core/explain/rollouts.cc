#include "pkg/core/explain/rollouts.h"

#include <format>
#include <string>
#include <string_view>

#include "pkg/core/model/application.h"
#include "pkg/core/model/queue.h"

namespace fairlead {
namespace {

constexpr std::string_view kTemplateHash = "pod-template-hash";

// A ReplicaSet of a Deployment is called DEPLOYMENT-HASH, and its pods DEPLOYMENT-HASH-SUFFIX.
struct Revision {
  std::string_view deployment;
  std::string_view hash;
};

bool IsOldReplica(const Pod& pod, const Revision& revision, const Pod& waiting) {
  constexpr size_t kLongestNameStem = 58;  // The API server cuts it there.
  if (pod.state() != Pod::State::kRunning || pod.gone_by() || pod.created > waiting.created)
    return false;
  const std::string* hash = pod.labels().Find(kTemplateHash);
  return hash != nullptr && *hash != revision.hash &&
         pod.ref.name.starts_with(
             std::format("{}-{}-", revision.deployment, *hash).substr(0, kLongestNameStem));
}

// They are in its own application if the pods name one, and otherwise in their ReplicaSet's.
bool OldReplicasRun(const Pod& waiting, const Revision& revision) {
  constexpr int kMostAppsSeen = 50;
  constexpr int kMostPodsSeen = 20;  // Of each, from those that came first.
  const auto has_one = [&](const Application& app) {
    int seen = 0;
    const Pod* last = app.pods.Find([&](const Pod& pod) {
      return ++seen == kMostPodsSeen || IsOldReplica(pod, revision, waiting);
    });
    return last != nullptr && IsOldReplica(*last, revision, waiting);
  };
  if (has_one(*waiting.app())) return true;
  const auto& apps = waiting.app()->queue->apps;
  const std::string prefix = std::format("replicaset/{}-", revision.deployment);
  auto app = apps.lower_bound({waiting.ref.ns, prefix});
  for (int seen = 0; seen < kMostAppsSeen && app != apps.end(); ++seen, ++app) {
    if (app->second.ns != waiting.ref.ns || !app->second.name.starts_with(prefix)) break;
    if (has_one(app->second)) return true;
  }
  return false;
}

}  // namespace

void NoteRollout(const Pod& pod, Explanation& explanation) {
  const OwnerRef& owner = *pod.pending->info.owner;
  const std::string* hash = pod.labels().Find(kTemplateHash);
  if (owner.kind != "ReplicaSet" || hash == nullptr || !owner.name.ends_with('-' + *hash)) return;
  const Revision revision{
      std::string_view(owner.name).substr(0, owner.name.size() - hash->size() - 1), *hash};
  if (!OldReplicasRun(pod, revision)) return;
  explanation.detail += std::format(
      "; Deployment {} is rolling out, and may keep its old pods until this one is ready",
      revision.deployment);
  explanation.remedy +=
      "; or have an old pod go first, with maxSurge: 0 and maxUnavailable: 1 in the Deployment's "
      "strategy.rollingUpdate";
}

}  // namespace fairlead
