#include "pkg/controller/update_command.h"

#include <algorithm>
#include <format>
#include <map>
#include <optional>
#include <random>
#include <ranges>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/http/status.h"
#include "pkg/kube/application_updates.h"
#include "pkg/kube/decode.h"

namespace fairlead::controller {
namespace {

using std::chrono::steady_clock;

constexpr Duration kPauseBetweenReads = std::chrono::milliseconds(100);
constexpr Duration kPauseBetweenLists = std::chrono::milliseconds(500);

// The live pods of a namespace, by application.
using Applications = std::map<std::string, std::vector<PodInfo>>;

Result<Applications> ListApplications(kube::Client& client, const std::string& ns) {
  Applications apps;
  const auto note = [&](json::Value stored) {
    Result<PodInfo> pod = kube::DecodePod(stored);
    if (!pod) return;  // Fairlead cannot read it either.
    std::vector<PodInfo>& pods = apps[pod->charge ? pod->charge->application : pod->application];
    pods.push_back(std::move(*pod));
  };
  return kube::ListPods(client, ns, "status.phase!=Succeeded,status.phase!=Failed", note)
      .transform([&] { return std::move(apps); });
}

Result<std::string> FullName(const Applications& apps, const UpdateOptions& options) {
  if (apps.contains(options.application)) return options.application;
  std::vector<std::string> names;
  for (const auto& [name, pods] : apps) {
    const auto is_shown_as_it = [&](const PodInfo& pod) {
      const auto label = pod.labels.find("spark-app-name");
      return label != pod.labels.end() && label->second == options.application;
    };
    if (name.ends_with('/' + options.application) || std::ranges::any_of(pods, is_shown_as_it))
      names.push_back(name);
  }
  if (names.size() == 1) return names.front();
  if (!names.empty())
    return Fail("{} may be {}; write its whole name", options.application, Join(names, " or "));
  for (const auto& [name, pods] : apps) {
    if (std::ranges::any_of(
            pods, [&](const PodInfo& pod) { return pod.ref.name == options.application; })) {
      return Fail("{} is a pod; its application is {}/{}", options.application, options.ns, name);
    }
  }
  return Fail("namespace {} has no application {} with a pod that runs or waits", options.ns,
              options.application);
}

// One that is surely Fairlead's, and likely to last.
const PodInfo& PodForRequest(const std::vector<PodInfo>& pods) {
  return *std::ranges::max_element(pods, {}, [](const PodInfo& pod) {
    return std::tuple(pod.charge || pod.gated, pod.scheduler_name != "default-scheduler",
                      !pod.terminating, pod.master, pod.created);
  });
}

class Update {
 public:
  Update(kube::Client& client, const UpdateOptions& options) : client_(client), options_(options) {}

  Result<std::string> Run() {
    while (true) {
      const Result<Applications> apps = ListApplications(client_, options_.ns);
      const Result<std::string> name =
          apps.and_then([&](const Applications& all) { return FullName(all, options_); });
      if (!name) return name;
      const PodInfo& pod = PodForRequest(apps->at(*name));
      const Result<std::optional<UpdateAnswer>> reply = Ask(pod);
      if (!reply) return std::unexpected(reply.error());
      if (!*reply) continue;
      const UpdateAnswer& answer = **reply;
      if (!answer.accepted) return Fail("{}", answer.message);
      return AwaitRecords(*name, pod.scheduler_name, answer.generation)
          .transform([&] { return answer.message; })
          .transform_error([&](const Error& error) {
            return Error{std::format("{}, but {}", answer.message, error.message)};
          });
    }
  }

 private:
  [[nodiscard]] bool IsOverdue() const { return steady_clock::now() > deadline_; }

  // The API server says who is an administrator, by letting them write the pod's status.
  kube::ApiResult<kube::Version> Put(const PodRef& pod) {
    request_.by_administrator = true;
    kube::ApiResult<kube::Version> put = kube::PutUpdateRequest(client_, pod, request_);
    if (put || put.error().status != http::kForbidden) return put;
    request_.by_administrator = false;
    return kube::PutUpdateRequest(client_, pod, request_);
  }

  // None if the pod has ended, or another request has taken the place of this one.
  Result<std::optional<UpdateAnswer>> Ask(const PodInfo& pod) {
    const kube::ApiResult<kube::Version> put = Put(pod.ref);
    if (!put && put.error().kind != kube::ApiError::Kind::kGone)
      return Fail("{}", put.error().message);
    while (true) {
      std::this_thread::sleep_for(kPauseBetweenReads);
      std::optional<UpdateAnswer> reply;
      bool stands = false;
      const kube::ApiResult<> read = kube::VisitPod(client_, pod.ref, [&](json::Value stored) {
        const std::shared_ptr<const UpdateRequest> request = kube::ReadUpdateRequest(stored);
        stands = request && request->id == request_.id;
        reply = kube::ReadUpdateAnswer(stored);
      });
      if (reply && reply->id == request_.id) return reply;
      if (!read) return TakeBack(pod.ref, read.error().message);
      if (IsOverdue()) {
        return TakeBack(pod.ref,
                        std::format("Fairlead has not answered in {}: is it running, and does it "
                                    "serve pod {}, whose scheduler is {}?",
                                    std::chrono::ceil<std::chrono::seconds>(options_.timeout),
                                    pod.ref.name, pod.scheduler_name));
      }
      if (!stands) return std::nullopt;
    }
  }

  std::unexpected<Error> TakeBack(const PodRef& pod, std::string_view why) {
    const kube::ApiResult<kube::Version> ended =
        kube::EndUpdateRequest(client_, pod, request_.by_administrator, std::nullopt);
    if (ended || ended.error().kind == kube::ApiError::Kind::kGone)
      return Fail(
          "{} (the request is taken back; if Fairlead had read it, fairlead explain shows the "
          "change)",
          why);
    return Fail("{} (the request may still be carried out: {})", why, ended.error().message);
  }

  // Only for the pods that there are now, as a large Job may never stop making more.
  Result<> AwaitRecords(const std::string& name, const std::string& scheduler_name,
                        int64_t generation) {
    std::optional<std::vector<std::string>> awaited;
    while (generation > 0) {
      Result<Applications> apps = ListApplications(client_, options_.ns);
      if (!apps) return std::unexpected(apps.error());
      std::vector<std::string> lacking;
      for (const PodInfo& pod : (*apps)[name]) {
        const bool has_it = pod.overrides && pod.overrides->generation >= generation;
        if (has_it || pod.scheduler_name != scheduler_name) continue;
        if (!awaited || std::ranges::binary_search(*awaited, pod.ref.uid))
          lacking.push_back(pod.ref.uid);
      }
      if (lacking.empty()) break;
      if (IsOverdue()) return Fail("{} of its pods do not have that on record yet", lacking.size());
      std::ranges::sort(lacking);
      awaited = std::move(lacking);
      std::this_thread::sleep_for(kPauseBetweenLists);
    }
    return {};
  }

  kube::Client& client_;
  const UpdateOptions& options_;
  steady_clock::time_point deadline_ = steady_clock::now() + options_.timeout;
  UpdateRequest request_{.id = std::format("{:08x}", std::random_device{}()),
                         .what = options_.what};
};

}  // namespace

Result<std::string> UpdateApplication(kube::Client& client, const UpdateOptions& options) {
  return Update(client, options).Run();
}

}  // namespace fairlead::controller
