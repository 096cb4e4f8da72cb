#include "test/perf/cluster/stand_in.h"

#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <ranges>
#include <thread>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/json/writer.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/keys.h"
#include "pkg/kube/watch.h"
#include "test/harness/rig/failure.h"
#include "test/harness/rig/manifests.h"
#include "test/harness/support/certificates.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;

constexpr int kPodsPerJob = 10;
constexpr int kPodsPerTeam = StandIn::kPods / StandIn::kTeams;
constexpr int kNodesPerRack = 20;
constexpr int kNodesPerBlock = 200;
constexpr int kGpuNodesPerBlock = 10;
constexpr int kSpotNodesPerBlock = 40;
constexpr int kGpusPerNode = 8;
constexpr int kPodsPerGpu = 3;  // Of a node's running pods, every third has one, while they last.

// One of the files beside this one, without its comments and the lines that start with `left_out`.
class Template {
 public:
  explicit Template(std::string_view file, char left_out = '#') {
    const std::string source = ReadFile(std::filesystem::path(FAIRLEAD_TEMPLATES) / file);
    std::string text;
    for (const std::string_view line : Split(Trim(source), '\n')) {
      if (line.starts_with('#') || line.starts_with(left_out)) continue;
      text += line.substr(line.find_first_not_of("+- "));
    }
    for (const std::string_view part : Split(text, '$')) parts_.emplace_back(part);
  }

  [[nodiscard]] std::string Fill(const std::map<std::string, std::string>& values) const {
    std::string text;
    for (size_t i = 0; i < parts_.size(); ++i)
      text += i % 2 == 0 ? parts_[i] : values.at(parts_[i]);
    return text;
  }

 private:
  std::vector<std::string> parts_;  // Text and names, by turns.
};

std::string MakeUid(int kind, int number) {
  const auto scattered = static_cast<uint32_t>(number) * 2'654'435'761U;
  return std::format("{:08x}-{:04x}-4c1d-9e6b-{:012x}", scattered, kind, number);
}

std::string JobName(int pod) { return std::format("feature-pipeline-{:08}", pod / kPodsPerJob); }

std::string ZoneOf(int node) { return std::format("north-1-{}", node % 3); }

std::string PoolOf(int node) {
  const int place = node % kNodesPerBlock;
  if (place < kGpuNodesPerBlock) return "gpu";
  return place < kGpuNodesPerBlock + kSpotNodesPerBlock ? "spot" : "default";
}

// The members of an object, to go inside another.
std::string Members(const Object& object) {
  const std::string text = object.ToString();
  return text.substr(1, text.size() - 2);
}

// The same, to go before other members.
std::string MembersIf(bool wanted, const Object& object) {
  return wanted ? Members(object) + ',' : "";
}

// What differs between workloads.
struct Origin {
  std::string application;
  Object owner;
  Object labels;
  Object constraint;  // A field of the pod's spec, if any.
};

Origin OriginOf(const LargePod& pod) {
  const std::string job = JobName(pod.number);
  const std::string uid = MakeUid(2, pod.number / kPodsPerJob);
  const std::string index = std::to_string(pod.number % kPodsPerJob);
  if (pod.workload == Workload::kJob || pod.workload == Workload::kIndexedJob) {
    Object labels{{"batch.kubernetes.io/controller-uid", uid},
                  {"batch.kubernetes.io/job-name", job},
                  {"controller-uid", uid},
                  {"job-name", job}};
    if (pod.workload == Workload::kIndexedJob) {
      labels.Add("batch.kubernetes.io/job-completion-index", index);
    }
    return {"job/" + job, {{"apiVersion", "batch/v1"}, {"kind", "Job"}}, labels};
  }
  if (pod.workload == Workload::kSpark) {
    return {"spark/spark-" + uid,
            {{"apiVersion", "v1"}, {"kind", "Pod"}},
            {{"spark-app-selector", "spark-" + uid},
             {"spark-app-name", job},
             {"spark-role", "executor"},
             {"spark-version", "4.0.1"},
             {"spark-exec-resourceprofile-id", "0"},
             {"spark-exec-id", index}}};
  }
  const Strings siblings{{"app.kubernetes.io/instance", job}};
  const Object apart{
      {"requiredDuringSchedulingIgnoredDuringExecution", Array{PodTerm(siblings, kHostKey)}}};
  const Object spread =
      PodTerm(siblings, kZoneKey).Add("maxSkew", 1).Add("whenUnsatisfiable", "DoNotSchedule");
  return {"statefulset/" + job,
          {{"apiVersion", "apps/v1"}, {"kind", "StatefulSet"}},
          {{"controller-revision-hash", std::format("{}-{:.8}", job, uid)},
           {"apps.kubernetes.io/pod-index", index},
           {"statefulset.kubernetes.io/pod-name", pod.Name()}},
          pod.workload == Workload::kStatefulSetOverZones
              ? Object{{"topologySpreadConstraints", Array{spread}}}
              : Object{{"affinity", Object{{"podAntiAffinity", apart}}}}};
}

// Running pods are dealt to the nodes in turn.
struct Seat {
  int node = 0;
  int turn = 0;  // How many pods the node had before.
};

Seat SeatOf(int running_pod) {
  const int runners_before = running_pod - (running_pod / kPodsPerTeam * StandIn::kGatedPerTeam);
  return {runners_before % StandIn::kNodes, runners_before / StandIn::kNodes};
}

// In an API server's order, which is by namespace and name. Every GPU is taken, and in one team in
// four a job waits for more.
LargePod ListedPod(int number) {
  using enum Workload;
  constexpr std::array kMix{kJob, kIndexedJob, kSpark, kStatefulSetOnSeparateHosts, kIndexedJob,
                            kJob, kIndexedJob, kSpark, kStatefulSetOverZones,       kSpark};
  const int team = number / kPodsPerTeam;
  const int place_at_gate = (number % kPodsPerTeam) - StandIn::kRunningPerTeam;
  LargePod pod{.number = number,
               .workload = kMix.at(number / kPodsPerJob % kMix.size()),
               .ns = TeamName(team),
               .gated = place_at_gate >= 0};
  pod.has_volume = pod.workload == kStatefulSetOverZones && team % 2 == 0;
  if (pod.gated) {
    pod.has_gpu = team % 4 == 0 && place_at_gate < kPodsPerJob;
    return pod;
  }
  const auto [node, turn] = SeatOf(number);
  pod.node = NodeName(node);
  pod.pool = PoolOf(node);
  pod.has_gpu = pod.pool == "gpu" && turn % kPodsPerGpu == 0 && turn / kPodsPerGpu < kGpusPerNode;
  return pod;
}

// The claim or the volume of a listed pod.
std::string ObjectOfPod(std::string_view template_file, int kind, int number) {
  const LargePod pod = ListedPod(number);
  const Seat seat = SeatOf(number);
  return Template(template_file, pod.gated ? '+' : '-')
      .Fill({{"uid", MakeUid(kind, number)},
             {"namespace", pod.ns},
             {"pod", pod.Name()},
             {"pod_uid", pod.Uid()},
             {"job", JobName(number)},
             {"node", pod.node},
             {"zone", ZoneOf(seat.node)},
             {"gpu", std::to_string(seat.turn / kPodsPerGpu)}});
}

std::string VolumeClaimJson(int pod) { return ObjectOfPod("volume_claim.template", 3, pod); }
std::string VolumeJson(int pod) { return ObjectOfPod("volume.template", 3, pod); }
std::string ResourceClaimJson(int pod) { return ObjectOfPod("resource_claim.template", 4, pod); }

std::string ResourceSliceJson(int node) {
  static const Template kDevice("device.template");
  Array devices;
  for (int gpu = 0; gpu < kGpusPerNode; ++gpu) {
    devices.Add(json::Encoded::Raw(kDevice.Fill(
        {{"gpu", std::to_string(gpu)}, {"uid", MakeUid(5, (node * kGpusPerNode) + gpu)}})));
  }
  const Object spec{{"driver", "gpu.nvidia.com"},
                    {"nodeName", NodeName(node)},
                    {"pool", Object{{"name", NodeName(node)}, {"generation", 1}}},
                    {"devices", devices}};
  return Object{{"metadata", Object{{"name", NodeName(node) + "-gpus"}}}, {"spec", spec}}
      .ToString();
}

std::string ClaimTemplateJson(int team) {
  constexpr std::string_view kSpec =
      R"({"spec":{"devices":{"requests":[{"name":"gpu","exactly":{"deviceClassName":"gpu.nvidia.com"}}]}}})";
  return Object{{"metadata", Object{{"name", "one-gpu"}, {"namespace", TeamName(team)}}},
                {"spec", json::Encoded::Raw(std::string(kSpec))}}
      .ToString();
}

constexpr const char* kStorageClass =
    R"({"metadata":{"name":"standard"},"volumeBindingMode":"WaitForFirstConsumer"})";
constexpr const char* kDeviceClass =
    R"({"metadata":{"name":"gpu.nvidia.com"},"spec":{"selectors":[{"cel":{"expression":"device.driver == 'gpu.nvidia.com'"}}]}})";

std::string NamespaceJson(int team) {
  const std::string name = team < StandIn::kTeams ? TeamName(team) : StandIn::kEmptyNamespace;
  return Object{{"metadata", Object{{"name", name}}}}.ToString();
}

// A page's continue token is the number of the next one.
std::vector<std::string> Pages(int count, const std::function<std::string(int)>& item) {
  const auto page_size = static_cast<int>(kube::WatchOptions{}.page_size);
  std::vector<std::string> pages;
  for (int first = 0; first < count; first += page_size) {
    const int end = std::min(count, first + page_size);
    std::string page =
        std::format(R"({{"metadata":{{"resourceVersion":"1","continue":"{}"}},"items":[)",
                    end < count ? std::to_string(pages.size() + 1) : "");
    for (int i = first; i < end; ++i) page.append(item(i)).append(i + 1 < end ? "," : "]}");
    page.shrink_to_fit();
    pages.push_back(std::move(page));
  }
  return pages;
}

http::ServerTls WriteCertificates(const Workspace& files) {
  const test::Certificate authority = test::MakeAuthority("stand-in");
  const test::Certificate server = test::MakeCertificate(authority, "server");
  files.Write("ca.crt", authority.certificate_pem);
  return {.certificate_file = files.Write("server.crt", server.certificate_pem),
          .key_file = files.Write("server.key", server.key_pem)};
}

}  // namespace

std::string TeamName(int team) { return std::format("data-science-team-{:03}", team); }

std::string NodeName(int node) {
  return std::format("ip-10-12-{}-{}.north-1.compute.internal", node / 250, node % 250);
}

std::string NodeJson(int node) {
  static const Template kNode("node.template");
  return kNode.Fill({{"name", NodeName(node)},
                     {"uid", MakeUid(0, node)},
                     {"pool", PoolOf(node)},
                     {"block", std::format("block-{}", node / kNodesPerBlock)},
                     {"rack", std::format("rack-{}", node / kNodesPerRack)},
                     {"zone", ZoneOf(node)}});
}

std::string LargePod::Name() const {
  return std::format("{}-{:05}", JobName(number), number % kPodsPerJob);
}

std::string LargePod::Uid() const { return MakeUid(1, number); }

std::string LargePod::ToJson() const {
  static const Template kRunning("pod.template", '-');
  static const Template kWaiting("pod.template", '+');
  const Origin origin = OriginOf(*this);
  const std::string charge = kube::FormatCharge(
      {.queue = "root." + ns,
       .application = origin.application,
       .user = ns,
       .pool = pool,
       .gang_member = has_gpu,
       .application_start = std::chrono::sys_days(std::chrono::year(2026) / 1 / 5),
       .gang = {has_gpu ? kPodsPerJob : 0}});
  const Object gang{{kube::keys::kGangSize, std::to_string(kPodsPerJob)},
                    {kube::keys::kTopologyPreferred, "example.com/rack"}};
  const Object volume{{"name", "data"},
                      {"persistentVolumeClaim", Object{{"claimName", "data-" + Name()}}}};
  const Object claim{{"name", "gpu"}, {"resourceClaimTemplateName", "one-gpu"}};
  const Object claim_status{{"name", "gpu"}, {"resourceClaimName", Name() + "-gpu"}};
  return (node.empty() ? kWaiting : kRunning)
      .Fill(
          {{"name", Name()},
           {"namespace", ns},
           {"uid", Uid()},
           {"job", JobName(number)},
           {"owner", Members(origin.owner)},
           {"labels", Members(origin.labels)},
           {"constraint", MembersIf(!origin.constraint.empty(), origin.constraint)},
           {"annotations", MembersIf(has_gpu, gang)},
           {"volume", has_volume ? volume.ToString() + ',' : ""},
           {"claims", MembersIf(has_gpu, {{"resourceClaims", Array{claim}}})},
           {"claim_statuses", MembersIf(has_gpu, {{"resourceClaimStatuses", Array{claim_status}}})},
           {"job_uid", MakeUid(2, number / kPodsPerJob)},
           {"memory", std::format("{}Gi", 1 + number / kPodsPerJob % 4)},
           {"node", node},
           {"charge", json::Encoded(charge).text()},
           {"gates", gated ? R"({"name":"fairlead.io/queue"})" : ""}});
}

StandIn::StandIn(const Workspace& files)
    : server_({.threads = 160, .tls = WriteCertificates(files)}) {
  const auto list_some = [this](const std::string& path, int count, auto is_listed, auto item) {
    const auto numbers =
        std::ranges::to<std::vector>(std::views::iota(0, count) | std::views::filter(is_listed));
    List(path, static_cast<int>(numbers.size()), [&](int i) { return item(numbers[i]); });
  };
  const auto has_volume = [](int pod) { return ListedPod(pod).has_volume; };
  const auto has_bound_volume = [&](int pod) { return has_volume(pod) && !ListedPod(pod).gated; };
  const auto has_gpu = [](int pod) { return ListedPod(pod).has_gpu; };
  const auto is_gpu_node = [](int node) { return PoolOf(node) == "gpu"; };
  List("/api/v1/namespaces", kTeams + 1, NamespaceJson);
  List("/api/v1/nodes", kNodes, NodeJson);
  List("/api/v1/pods", kPods, [](int pod) { return ListedPod(pod).ToJson(); });
  List("/apis/storage.k8s.io/v1/storageclasses", 1, [](int) { return kStorageClass; });
  list_some("/api/v1/persistentvolumeclaims", kPods, has_volume, VolumeClaimJson);
  list_some("/api/v1/persistentvolumes", kPods, has_bound_volume, VolumeJson);
  List("/apis/resource.k8s.io/v1/deviceclasses", 1, [](int) { return kDeviceClass; });
  List("/apis/resource.k8s.io/v1/resourceclaimtemplates", kTeams, ClaimTemplateJson);
  list_some("/apis/resource.k8s.io/v1/resourceslices", kNodes, is_gpu_node, ResourceSliceJson);
  list_some("/apis/resource.k8s.io/v1/resourceclaims", kPods, has_gpu, ResourceClaimJson);
  for (const kube::WatchedKind& kind : kube::WatchedKinds()) {
    pages_.try_emplace(kind.Path(), 1, R"({"metadata":{"resourceVersion":"1"},"items":[]})");
  }
  Must(server_.Start([this](const http::Request& request) { return Handle(request); }));
  files.Write("kubeconfig", std::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: c, user: c}}}}]
clusters: [{{name: c, cluster: {{server: "https://{}", certificate-authority: ca.crt}}}}]
users: [{{name: c, user: {{token: any}}}}]
)",
                                        server_.address().ToString()));
}

void StandIn::Announce(std::string_view type, const LargePod& pod) {
  const std::string event =
      Object{{"type", type}, {"object", json::Encoded::Raw(pod.ToJson())}}.ToString();
  const std::scoped_lock lock(mutex_);
  unsent_events_.append(event).append("\n");
  announced_.notify_one();
}

void StandIn::List(const std::string& path, int count,
                   const std::function<std::string(int)>& item) {
  pages_[path] = Pages(count, item);
  counts_[path] = count;
}

size_t StandIn::ListedBytes(const std::string& path) const {
  size_t bytes = 0;
  for (const std::string& page : pages_.at(path)) bytes += page.size();
  return bytes;
}

test::Answer StandIn::Handle(const http::Request& request) {
  if (request.query.contains("watch")) {
    return [this, of_pods = request.path.ends_with("/pods")](test::Stream& stream) {
      return Watch(stream, of_pods);
    };
  }
  if (const auto list = pages_.find(request.path); list != pages_.end()) {
    const auto token = request.query.find("continue");
    return http::Response::Json(
        list->second.at(token == request.query.end() ? 0 : std::stoul(token->second)));
  }
  if (request.query.contains("limit")) {
    return http::Response::Json(R"({"metadata":{"resourceVersion":"1"},"items":[]})");
  }
  const int binds = request.path.ends_with("/binding") ? 1 : 0;
  if (request.body.contains(kube::keys::kWokenAt)) {
    ++wakes_;
  } else if (request.method == "GET" && request.path.starts_with("/apis/")) {
    ++owner_reads_;
  } else if (binds == 0 && !request.path.ends_with("/events")) {
    ++other_calls_;
  }
  if (request.method == "GET") return http::Response::Json("{}", 404);
  binds_under_way_ += binds;
  std::this_thread::sleep_for(kWriteTime);
  binds_under_way_ -= binds;
  return http::Response::Json("{}", 201);
}

test::Stream::End StandIn::Watch(test::Stream& stream, bool of_pods) {
  constexpr std::chrono::milliseconds kLivenessCheck(100);
  while (stream.IsOpen()) {
    if (!of_pods) {
      std::this_thread::sleep_for(kLivenessCheck);
      continue;
    }
    std::unique_lock lock(mutex_);
    announced_.wait_for(lock, kLivenessCheck, [this] { return !unsent_events_.empty(); });
    const std::string events = std::exchange(unsent_events_, {});
    lock.unlock();
    stream.Write(events);
  }
  return test::Stream::End::kCut;
}

}  // namespace fairlead::rig
