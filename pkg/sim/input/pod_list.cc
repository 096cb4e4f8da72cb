#include "pkg/sim/input/pod_list.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <functional>
#include <map>
#include <memory>
#include <ranges>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/base/wording.h"
#include "pkg/config/values.h"
#include "pkg/core/settings.h"
#include "pkg/kube/decode.h"
#include "pkg/sim/input/json_files.h"
#include "pkg/sim/input/listed_pod.h"
#include "pkg/sim/input/recordings.h"

namespace fairlead::sim {
namespace {

using Pods = std::vector<ListedPod>;

constexpr Duration kShortestRun = std::chrono::seconds(1);  // Timestamps are in whole seconds.
constexpr Duration kUnknownRun = std::chrono::hours(1);

// Lists that were saved at several times show a pod more than once, and the latest state counts.
class Listing {
 public:
  explicit Listing(Workload& workload) : workload_(workload) {}

  Result<> Add(std::string_view kind, json::Value object, size_t list) {
    if (kind.empty() || kind == "Pod") return AddPod(object, list);
    if (kind == "Namespace") {
      return kube::DecodeNamespace(object).transform([&](NamespaceInfo ns) {
        ns.name = Printable(ns.name);
        workload_.namespaces[ns.name] = ns;
      });
    }
    if (kind == "Node") {
      workload_.lists_nodes = true;
    } else {
      other_kinds_.insert(Printable(kind));
    }
    return {};
  }

  // In the order of their creation, whatever the file's.
  Pods Finish() && {
    NoteCount("Pods that are listed again ({} times) count once, in their latest state.", repeated_,
              workload_.assumptions);
    if (!other_kinds_.empty()) {
      workload_.assumptions.push_back(
          std::format("Objects of these kinds are ignored: {}.",
                      Join(std::vector(other_kinds_.begin(), other_kinds_.end()), ", ")));
    }
    Pods pods;
    pods.reserve(pods_.size());
    for (auto& [pod, lists] : pods_ | std::views::values) {
      pod.listed_at = Latest(lists);
      pod.is_gone = !std::ranges::contains(lists, 0) &&
                    pod.listed_at < Latest(lists_of_namespace_[pod.info.ref.ns]);
      pods.push_back(std::move(pod));
    }
    return pods;
  }

 private:
  struct Entry {
    ListedPod pod;
    std::vector<size_t> lists;
  };

  [[nodiscard]] Duration Latest(const auto& lists) const {
    Duration latest{};
    for (const size_t list : lists) latest = std::max(latest, time_of_list_.at(list));
    return latest;
  }

  Result<> AddPod(json::Value object, size_t list) {
    Result<ListedPod> pod = ReadListedPod(object);
    if (!pod) return std::unexpected(pod.error());
    const auto [entry, is_new] =
        pods_.try_emplace({pod->created, pod->info.ref.ns, pod->info.ref.name, pod->info.ref.uid});
    const auto recency = [](const ListedPod& state) {
      return std::tie(state.info.version, state.last_seen);
    };
    time_of_list_[list] = std::max(time_of_list_[list], pod->last_seen);
    if (list > 0) lists_of_namespace_[pod->info.ref.ns].insert(list);
    auto& [latest, lists] = entry->second;
    lists.push_back(list);
    if (is_new || recency(*pod) >= recency(latest)) latest = *std::move(pod);
    if (!is_new) ++repeated_;
    if (std::ssize(pods_) > kMostPods) return Fail("it has more than {} pods", kMostPods);
    return {};
  }

  Workload& workload_;
  std::map<std::tuple<Duration, std::string, std::string, std::string>, Entry> pods_;
  std::map<size_t, Duration> time_of_list_;
  std::map<std::string, std::set<size_t>> lists_of_namespace_;
  std::set<std::string> other_kinds_;
  int64_t repeated_ = 0;
};

// Leaves the pods that are to be scheduled again. If none is Fairlead's, the question is what it
// would do with them all.
void SetOthersAside(Pods& pods, Workload& workload) {
  std::set<std::string> ours;
  const Settings defaults;
  for (const ListedPod& pod : pods) {
    if (pod.is_of_node) continue;
    if (pod.charge || pod.info.gated ||
        std::ranges::contains(defaults.scheduler_names, pod.info.scheduler_name)) {
      ours.insert(pod.info.scheduler_name);
    }
  }
  const auto is_other = [&](const ListedPod& pod) {
    return pod.is_of_node || (!ours.empty() && !ours.contains(pod.info.scheduler_name));
  };
  for (const ListedPod& pod : pods) {
    if (is_other(pod) && !pod.is_over && !pod.is_gone && !pod.node.empty()) {
      workload.residents[pod.node] += pod.info.request;
    }
  }
  Assumptions& notes = workload.assumptions;
  if (ours.empty()) notes.emplace_back("No pod is Fairlead's, so every scheduler's are replayed.");
  const auto others = static_cast<int64_t>(std::erase_if(pods, is_other));
  NoteCount(
      "DaemonSets' pods, static pods and those left to other schedulers ({}) are in no queue.",
      others, notes);
  const auto timeless = static_cast<int64_t>(
      std::erase_if(pods, [](const ListedPod& pod) { return pod.is_over && !pod.ended; }));
  NoteCount("Pods that ended with no run time on record ({}) are left out.", timeless, notes);
}

// On the reference CPU, if it has a charge to tell its node's speed.
Duration WorkUntil(Duration end, const ListedPod& pod) {
  const Duration ran = std::max(end - pod.started.value_or(end), kShortestRun);
  return OnReferenceCpu(ran, pod.charge ? pod.charge->speed : Speed{});
}

std::optional<Duration> MedianWork(std::span<const ListedPod> pods) {
  std::vector<Duration> works;
  for (const ListedPod& pod : pods) {
    if (pod.ended) works.push_back(WorkUntil(*pod.ended, pod));
  }
  if (works.empty()) return std::nullopt;
  const auto middle = works.begin() + (std::ssize(works) - 1) / 2;
  std::ranges::nth_element(works, middle);
  return *middle;
}

bool IsInPodGroup(const ListedPod& pod) {
  return pod.info.spec.gang_source && !pod.info.spec.gang_source->is_inferred;
}

// A PodGroup is not in the list, so its size is that in a charge, or else the number of its pods.
int64_t SizeOfPodGroup(std::span<const ListedPod> pods) {
  std::optional<int64_t> charged;
  for (const ListedPod& pod : pods) {
    if (pod.charge)
      charged = std::max(std::min(pod.charge->gang.size, kMostPods), charged.value_or(0));
  }
  return charged.value_or(std::ranges::count_if(pods, IsInPodGroup));
}

int64_t GangSizeOf(const ListedPod& pod, int64_t of_pod_group) {
  if (pod.charge && pod.charge->gang.size > 0) return std::min(pod.charge->gang.size, kMostPods);
  return pod.info.spec.gang_source ? of_pod_group : pod.info.spec.gang_size;
}

// Only what other pods and the node decide on. Volumes and workload objects are not in the list.
std::shared_ptr<const PodInfo> Template(const ListedPod& pod) {
  const SchedulingSpec& spec = pod.info.spec;
  PodInfo info{.spec = {.cpu = {.profile = spec.cpu.profile, .min_speed = spec.cpu.min_speed},
                        .locality = spec.locality,
                        .topology = spec.topology,
                        .affinity = spec.affinity,
                        .spread = spec.spread,
                        .has_soft_preferences = spec.has_soft_preferences,
                        .prefers_apart = spec.prefers_apart,
                        .problem = pod.node.empty() ? spec.problem : ""},
               .labels = pod.info.labels,
               .host_ports = pod.info.host_ports,
               .anti_affinity = pod.info.anti_affinity};
  if (pod.charge && info.spec.topology.required.empty()) {
    info.spec.topology.required = pod.charge->gang.required_topology;
  }
  return std::make_shared<const PodInfo>(std::move(info));
}

PodGroup GroupOf(const ListedPod& pod) {
  const PodInfo& info = pod.info;
  return {.submit = pod.created,
          .request = info.request,
          .priority = info.priority,
          .never_preempts = info.never_preempts,
          .master = pod.charge ? pod.charge->master : info.master,
          .preferred_nodes = info.spec.locality.nodes,
          .preferred_racks = info.spec.locality.racks,
          .constraints = *info.spec.constraints,
          .listed = Template(pod)};
}

// Namespace, application and the queue that the pod names.
auto ApplicationOf(const ListedPod& pod) {
  const bool is_charged = pod.charge && !pod.charge->application.empty();
  return std::tie(pod.info.ref.ns, is_charged ? pod.charge->application : pod.info.application,
                  pod.info.spec.queue);
}

void TakeTenant(const ListedPod& pod, const ChargeRecord& charge, Job& job) {
  // As `identity: serviceAccount` writes it.
  const std::string suffix = '/' + pod.info.service_account;
  std::string_view user = charge.user;
  if (user.ends_with(suffix)) user.remove_suffix(suffix.size());
  job.user = Printable(user);
  job.charged_queue = Printable(charge.queue);
}

// `usual` is the work of a pod of which nothing else tells.
Job JobOf(std::span<const ListedPod> pods, Duration usual) {
  const auto [ns, application, queue] = ApplicationOf(pods.front());
  Job job{.name = Printable(application),
          .ns = Printable(ns),
          .queue = Printable(queue),
          .service_account = Printable(pods.front().info.service_account)};
  const Duration expected = MedianWork(pods).value_or(usual);
  const int64_t of_pod_group = SizeOfPodGroup(pods);
  for (const ListedPod& pod : pods) {
    if (pod.charge) TakeTenant(pod, *pod.charge, job);
    PodGroup& group = job.groups.emplace_back(GroupOf(pod));
    group.gang_size = GangSizeOf(pod, of_pod_group);
    const Duration work = WorkUntil(pod.ended.value_or(pod.listed_at), pod);
    group.duration = pod.ended ? work : std::max(work, expected);
    if (!pod.charge && group.duration == work) group.timed_on = pod.node;
  }
  return job;
}

std::optional<Duration> FirstMemberStart(std::span<const ListedPod> pods, const Job& job) {
  std::optional<Duration> first;
  for (const auto& [pod, group] : std::views::zip(pods, job.groups)) {
    if (group.gang_size < 2 || !pod.started) continue;
    first = std::min(*pod.started, first.value_or(*pod.started));
  }
  return first;
}

void NoteGuesses(const Pods& pods, Duration usual, Assumptions& notes) {
  const auto count = [&](auto is_one) { return std::ranges::count_if(pods, is_one); };
  notes.emplace_back(
      "Each pod is created when it really was, even if it followed another. Pods that had been "
      "deleted are missing, so the cluster was busier than it is here.");
  const int64_t running = count([](const ListedPod& pod) { return pod.started && !pod.ended; });
  const int64_t pending = count([](const ListedPod& pod) { return !pod.started; });
  if (running + pending > 0) {
    notes.push_back(std::format(
        "Running pods ({}) and pending ones ({}) run for the median time of their application's "
        "finished pods, or else for {}, and at least as long as they had run.",
        running, pending, config::FormatDuration(usual)));
  }
  NoteCount("Volume and device claims ({} pods) do not restrict where a pod runs.",
            count([](const ListedPod& pod) { return pod.info.spec.has_claims; }), notes);
  NoteCount(
      "Pods of a PodGroup that have no charge ({}) are a gang of the size in another's charge, or "
      "else of all of them.",
      count([](const ListedPod& pod) { return IsInPodGroup(pod) && !pod.charge; }), notes);
}

Result<Workload> ParseObjects(std::string_view text) {
  Workload workload;
  Listing listing(workload);
  const Result<> read = ForEachObject(text, std::bind_front(&Listing::Add, &listing));
  if (!read) return std::unexpected(read.error());
  Pods pods = std::move(listing).Finish();
  if (pods.empty()) return Fail("it has no pods; give the output of kubectl get pods -A -o json");
  SetOthersAside(pods, workload);
  if (pods.empty()) {
    return Fail("it has only pods that belong to a node, or that ended with no run time on record");
  }
  const Duration usual = MedianWork(pods).value_or(kUnknownRun);
  NoteGuesses(pods, usual, workload.assumptions);

  std::ranges::stable_sort(pods, {}, ApplicationOf);
  const auto together = [](const ListedPod& a, const ListedPod& b) {
    return ApplicationOf(a) == ApplicationOf(b);
  };
  int64_t shrunk = 0;
  for (const auto own : pods | std::views::chunk_by(together)) {
    Job& job = workload.jobs.emplace_back(JobOf(own, usual));
    if (SettleGang(job, FirstMemberStart(own, job))) ++shrunk;
  }
  NoteCount(kShrunkGangs, shrunk, workload.assumptions);
  CompleteRecording(workload);
  return workload;
}

}  // namespace

Result<Workload> ParsePodList(std::string_view bytes) {
  return AsUtf8(bytes).and_then(ParseObjects);
}

}  // namespace fairlead::sim
