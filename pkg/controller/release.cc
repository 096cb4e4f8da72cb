#include "pkg/controller/release.h"

#include <algorithm>
#include <atomic>
#include <format>
#include <string>
#include <thread>

#include "pkg/json/reader.h"
#include "pkg/kube/keys.h"
#include "pkg/kube/requests.h"

namespace fairlead::controller {
namespace {

constexpr size_t kWorkers = 8;

bool HasOurGate(json::Value pod) {
  return std::ranges::any_of(pod["spec"]["schedulingGates"].Items(), [](json::Value gate) {
    return gate["name"].View() == kube::keys::kGate;
  });
}

// Reads only names and gates, so that a pod which we could not schedule is released too.
Result<std::vector<PodRef>> ListGatedPods(kube::Client& client) {
  std::vector<PodRef> pods;
  const auto note = [&](json::Value pod) {
    if (!HasOurGate(pod)) return;
    const json::Value metadata = pod["metadata"];
    pods.push_back({.uid = metadata["uid"].Required().Text(),
                    .ns = metadata["namespace"].Required().Text(),
                    .name = metadata["name"].Required().Text()});
  };
  return kube::ListPods(client, "", "spec.nodeName=", note).transform([&] {
    return std::move(pods);
  });
}

std::vector<kube::ApiResult<>> UngateEach(kube::Client& client, const std::vector<PodRef>& pods) {
  std::vector<kube::ApiResult<>> results(pods.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> workers(kWorkers);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (size_t i = next++; i < pods.size(); i = next++) {
        results[i] = kube::Ungate(client, pods[i]).transform([](kube::Version) {});
      }
    });
  }
  workers.clear();  // Joins them.
  return results;
}

}  // namespace

Result<Released> ReleaseAll(kube::Client& client) {
  return ListGatedPods(client).transform([&](const std::vector<PodRef>& pods) {
    const std::vector<kube::ApiResult<>> results = UngateEach(client, pods);
    Released released;
    for (size_t i = 0; i < pods.size(); ++i) {
      if (results[i]) {
        ++released.pods;
      } else if (results[i].error().kind != kube::ApiError::Kind::kGone) {
        released.failures.emplace_back(
            std::format("{}/{}: {}", pods[i].ns, pods[i].name, results[i].error().message));
      }
    }
    return released;
  });
}

}  // namespace fairlead::controller
