#include <chrono>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/base/text.h"
#include "pkg/json/writer.h"
#include "pkg/kube/formats.h"
#include "pkg/sim/input/nodes.h"
#include "pkg/sim/report/report.h"
#include "test/unit/sim/recording.h"

namespace fairlead::sim {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Cases = std::vector<std::pair<std::string, std::string>>;

std::string At(int second) {
  return kube::FormatTime(std::chrono::sys_days(2026y / 3 / 2) + std::chrono::seconds(second));
}

// Of one CPU, in the namespace ml. Times are in seconds; the last four fields are JSON members.
struct Pod {
  std::string name;
  int created = 0;
  std::optional<int> started;
  std::optional<int> ended;
  std::optional<ChargeRecord> charge;
  std::string scheduler = "fairlead";
  std::string labels;
  std::string annotations;
  std::string metadata;
  std::string spec;

  [[nodiscard]] std::string Json() const {
    const auto after = [](const std::string& members) {
      return members.empty() ? "" : ',' + members;
    };
    const std::string charged =
        charge ? R"(,"fairlead.io/charge":)" + json::Encoded(kube::FormatCharge(*charge)).text()
               : "";
    std::string status = R"("phase":"Pending")";
    if (started)
      status = std::format(R"("phase":"{}","startTime":"{}")", ended ? "Succeeded" : "Running",
                           At(*started));
    if (ended) {
      status += std::format(
          R"(,"containerStatuses":[{{"state":{{"terminated":{{"finishedAt":"{}"}}}}}}])",
          At(*ended));
    }
    return std::format(
        R"({{"kind":"Pod","metadata":{{"name":"{0}","uid":"{0}","namespace":"ml",)"
        R"("creationTimestamp":"{1}","labels":{{{2}}},"annotations":{{"note":"}}\"é"{3}{4}}}{5}}},)"
        R"("spec":{{"schedulerName":"{6}","nodeName":"{7}",)"
        R"("containers":[{{"resources":{{"requests":{{"cpu":"1"}}}}}}]{8}}},"status":{{{9}}}}})",
        name, At(created), labels, charged, after(annotations), after(metadata), scheduler,
        started ? "node-1" : "", after(spec), status);
  }
};

std::string List(const std::vector<Pod>& pods, std::vector<std::string> others = {}) {
  for (const Pod& pod : pods) others.push_back(pod.Json());
  return R"({"kind":"List","items":[)" + Join(others, ",\n") + "]}\n";
}

const std::string kInApp = R"("fairlead.io/app":"app")";

using PodList = Recording<TraceFormat::kPods>;

TEST_F(PodList, AFinishedPodRunsAsLongAsItDidWithoutItsWait) {
  EXPECT_EQ(Summary(List({{"a", 10, 70, 100}, {"b", 40, 40, 40}})), "pod/a 1x30@0, pod/b 1x1@30");
}

TEST_F(PodList, OthersRunAsTheirFinishedPeersAndAtLeastAsLongAsTheyHave) {
  EXPECT_EQ(Summary(List({{.name = "done", .started = 0, .ended = 50, .labels = kInApp},
                          {.name = "long", .started = 0, .labels = kInApp},
                          {.name = "new", .created = 290, .started = 290, .labels = kInApp},
                          {.name = "waits", .created = 295, .labels = kInApp},
                          {"x", 0, 0, 200},
                          {"y", 0, 0, 300},
                          {"z", 7}})),
            "app 1x50@0, app 1x300@0, app 1x50@290, app 1x50@295, pod/x 1x200@0, pod/y 1x300@0, "
            "pod/z 1x200@7");
  EXPECT_EQ(Summary(Pod{"alone"}.Json()), "pod/alone 1x3600@0");
}

TEST_F(PodList, APodThatWasEvictedOrDeletedEndsThen) {
  const std::string deleted = std::format(R"("deletionTimestamp":"{}")", At(90));
  const std::string evicted = Replaced(
      Pod{"evicted", 0, 0}.Json(), R"("phase":"Running")",
      std::format(R"("phase":"Failed","conditions":[{{"lastTransitionTime":"{}"}}])", At(20)));
  const std::string list = List({{.name = "going", .started = 0, .metadata = deleted},
                                 {.name = "never-ran", .metadata = deleted}},
                                {evicted});
  EXPECT_EQ(Summary(list), "pod/evicted 1x20@0, pod/going 1x90@0");
  EXPECT_THAT(Read(list).assumptions, Contains(HasSubstr("no run time on record (1)")));
}

TEST_F(PodList, ABoundPodKeepsAllThatItAskedFor) {
  const Workload workload = Read(Pod{
      .name = "driver",
      .started = 0,
      .ended = 9,
      .labels = R"("fairlead.io/queue":"etl","spark-role":"driver","spark-app-selector":"s")",
      .spec = R"("priority":7,"preemptionPolicy":"Never","serviceAccountName":"spark",)"
              R"("nodeSelector":{"disk":"ssd"},"tolerations":[{"key":"spot","operator":"Exists"}])"}
                                     .Json());
  const Job& job = workload.jobs.at(0);
  EXPECT_EQ(std::tie(job.ns, job.name, job.queue, job.service_account),
            std::tuple("ml", "spark/s", "etl", "spark"));
  const PodGroup& group = job.groups.at(0);
  EXPECT_EQ(std::tie(group.priority, group.never_preempts, group.master, group.request.cpu),
            std::tuple(7, true, true, 1'000));
  EXPECT_EQ(group.constraints,
            (NodeConstraints{.node_selector = {{.key = "disk", .values = {"ssd"}}},
                             .tolerations = {{.key = "spot"}}}));
}

TEST_F(PodList, TheChargeGivesTheTenantTheGangAndTheSpeed) {
  const ChargeRecord charge{.queue = "root.a.b",
                            .application = "job/fit",
                            .user = "ann/default",
                            .speed = {1'500},
                            .master = true,
                            .gang_member = true,
                            .gang = {2}};
  const std::string list = List({{"p", 0, 0, 60, charge}, {"q", 0, 0, 60, charge}});
  EXPECT_EQ(Summary(list), "job/fit 1x90@0/2, job/fit 1x90@0/2");
  const Job job = Read(list).jobs.at(0);
  EXPECT_EQ(std::tie(job.user, job.charged_queue, job.groups[0].master),
            std::tuple("ann", "root.a.b", true));
  EXPECT_EQ(Summary(Pod{.name = "copy", .charge = charge}.Json()), "pod/copy 1x3600@0");
}

TEST_F(PodList, WithoutAChargeItsNodeGivesTheSpeed) {
  const std::string pod = Pod{"p", 0, 0, 60}.Json();
  const Outcome on_its_node = Ran(pod, "cpu,memory,speed\n4,4Gi,2\n");
  EXPECT_EQ(std::tie(on_its_node.seconds, on_its_node.root().vcore_seconds), std::tuple(60, 120));
  EXPECT_EQ(Ran(pod, "name,cpu,memory,speed\nother,4,4Gi,2\n").seconds, 30);
}

TEST_F(PodList, TheChargedQueueHoldsUnlessItIsGoneOrTheNamespaceIsListed) {
  const Pod pod{"p", 0, 0, 60, ChargeRecord{.queue = "root.old"}};
  const auto queue = [&](const std::string& list, std::string_view config) {
    return Ran(list, kFourCpus, config).apps.at(0).queue;
  };
  EXPECT_EQ(queue(pod.Json(), "{}"), "root.old");
  EXPECT_EQ(queue(pod.Json(), "queues: [{name: old}, {name: ml}]"), "root.old");
  EXPECT_EQ(queue(pod.Json(), "queues: [{name: ml}]"), "root.ml");
  const std::string with_namespace = List(
      {pod},
      {R"({"kind":"Namespace","metadata":{"name":"ml","annotations":{"fairlead.io/queue":"new"}}})"});
  EXPECT_EQ(queue(with_namespace, "queues: [{name: old}, {name: new}]"), "root.new");
  EXPECT_EQ(queue(with_namespace, "{}"), "root.old");
}

TEST_F(PodList, AGangCanStartThoughMembersWereDeletedOrReplaced) {
  const auto member = [](std::string name, int created, std::optional<int> started) {
    return Pod{.name = std::move(name),
               .created = created,
               .started = started,
               .ended = started.transform([](int start) { return start + 10; }),
               .labels = kInApp,
               .annotations = R"("fairlead.io/gang-size":"3")"};
  };
  const std::string short_of_one = List({member("a", 0, 5), member("b", 1, 5)});
  EXPECT_EQ(Summary(short_of_one), "app 1x10@0/2, app 1x10@1/2");
  const std::string replaced =
      List({member("a", 0, 5), member("b", 0, 5), member("c", 0, 5), member("d", 14, 14)});
  EXPECT_EQ(Summary(replaced), "app 1x10@0/3, app 1x10@0/3, app 1x10@0/3, app 1x10@14");
  for (const std::string& list : {short_of_one, replaced})
    EXPECT_THAT(Ran(list).unfinished, IsEmpty());
  // One that never started lacks a member here too.
  EXPECT_THAT(Ran(List({member("a", 0, {}), member("b", 0, {})})).unfinished,
              ElementsAre(Field(&UnfinishedApp::cause, "gang")));
}

TEST_F(PodList, APodGroupIsAGangOfItsPods) {
  const std::string group = R"("scheduling.x-k8s.io/pod-group":"g")";
  EXPECT_EQ(Summary(List({{.name = "a", .labels = group}, {.name = "b", .labels = group}})),
            "podgroup/g 1x3600@0/2, podgroup/g 1x3600@0/2");
}

TEST_F(PodList, PodsThatAreNotOursOnlyTakeRoom) {
  const Pod daemon{
      .name = "logs", .started = 0, .metadata = R"("ownerReferences":[{"kind":"DaemonSet"}])"};
  const Pod web{.name = "web", .started = 0, .scheduler = "default-scheduler"};
  const Outcome run = Ran(List({daemon, web, {"a", 0, 0, 60}, {"b", 0, 0, 60}, {"c", 0, 0, 60}}));
  EXPECT_EQ(std::tie(run.root().apps.submitted, run.capacity.cpu, run.seconds),
            std::tuple(3, 2 * kMicrosPerVcore, 120));
  // Before Fairlead is installed.
  EXPECT_EQ(Summary(List({daemon, web})), "pod/web 1x3600@0");
}

TEST_F(PodList, ItsNodesMayBeInTheSameFile) {
  const auto node = [](std::string_view name, std::string_view taint) {
    return std::format(
        R"({{"kind":"Node","metadata":{{"name":"{0}","labels":{{"is":"{0}"}}}},"spec":{{"taints":[{1}]}},)"
        R"("status":{{"allocatable":{{"cpu":"1","pods":"9"}}}}}})",
        name, taint);
  };
  const std::string selects = R"("nodeSelector":{"is":"spot"})";
  const std::string list =
      List({{.name = "shy", .started = 0, .ended = 9, .spec = selects},
            {.name = "bold",
             .started = 0,
             .ended = 9,
             .spec = selects + R"(,"tolerations":[{"operator":"Exists"}])"}},
           {node("plain", ""), node("spot", R"({"key":"spot","effect":"NoSchedule"})")});
  const Outcome run = Ran(list, "");
  EXPECT_EQ(run.nodes, 2);
  EXPECT_THAT(run.unfinished, ElementsAre(Field(&UnfinishedApp::name, "pod/shy")));
  EXPECT_EQ(ParseNodes(Utf16(list)).value().machines.size(), 2);
}

TEST_F(PodList, JoinedListsKeepNothingThatTheNextOneLacks) {
  const auto day = [](const std::string& name, int start) {
    constexpr std::string_view kNamedNode = R"({{"kind":"Node","metadata":{{"name":"{}"}}}})";
    return List(
        {{name + "-done", start, start, start + 600},
         {name + "-runs", start, start},
         {.name = name + "-other", .created = start, .started = start, .scheduler = "other"}},
        {std::format(kNamedNode, "node-1"), std::format(kNamedNode, name)});
  };
  const std::string joined = day("a", 0) + day("b", 86'400);
  EXPECT_EQ(
      Summary(joined),
      "pod/a-done 1x600@0, pod/a-runs 1x600@0, pod/b-done 1x600@86400, pod/b-runs 1x600@86400");
  EXPECT_EQ(Read(joined).residents.at("node-1").cpu, 1'000);
  const Fleet fleet = ParseNodes(joined).value();
  ASSERT_EQ(fleet.machines.size(), 2);
  EXPECT_EQ(fleet.machines.back().node.name, "b");
}

TEST_F(PodList, MadeUpNodesSuitAnySelectorAndStorage) {
  const Pod pod{.name = "p",
                .spec = R"("nodeSelector":{"disk":"ssd"},"overhead":{"ephemeral-storage":"1Gi"})"};
  const Outcome run = Ran(pod.Json(), "");
  EXPECT_THAT(run.unfinished, IsEmpty());
  EXPECT_THAT(run.assumptions, AllOf(Contains(HasSubstr("nodes are made up")),
                                     Contains(HasSubstr("ephemeral storage"))));
}

TEST_F(PodList, AntiAffinityHolds) {
  Pod pod{
      .name = "a",
      .started = 0,
      .ended = 60,
      .labels = R"("role":"db")",
      .spec =
          R"("affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{)"
          R"("topologyKey":"kubernetes.io/hostname","labelSelector":{"matchLabels":{"role":"db"}}}]}})"};
  const std::string first = pod.Json();
  pod.name = "b";
  EXPECT_EQ(Ran(first + pod.Json()).seconds, 120);
}

TEST_F(PodList, ReadsItAsPeopleSaveIt) {
  const Pod a{"a", 0, 0, 60};
  const Pod b{"b", 5, 5, 10};
  const Pod a_earlier{"a", 0, 0};
  const std::string list = List({a, b});
  for (const std::string& text :
       {list, "\xEF\xBB\xBF" + Replaced(list, "\n", "\r\n"), Utf16(list), Utf16(list, false),
        List({b}) + "\xEF\xBB\xBF" + List({a}), list + List({a_earlier}), List({a_earlier}) + list,
        a.Json() + b.Json(), '[' + a.Json() + ',' + b.Json() + ']',
        R"({"type":"ADDED","object":)" + a.Json() + "}\n" + b.Json(),
        List({a, b}, {R"({"kind":"Service"})"})}) {
    EXPECT_EQ(Summary(text), "pod/a 1x60@0, pod/b 1x5@5") << text;
  }
}

TEST_F(PodList, ARefusalNamesThePlaceAndTheCause) {
  const std::string list = List({{"a", 0, 0, 60}, {"b"}});
  const Cases cases = {
      {list.substr(0, list.size() - 9),
       "line 2: the file ends inside the JSON that starts at line 1"},
      {list + "Warning: old\n", "line 3: \"Warning: old\" is not JSON"},
      {"apiVersion: v1\n", "with -o json"},
      {list + "{\"kind\":}", "in the JSON from line 3: invalid JSON"},
      {Replaced(list, R"("cpu":"1")", R"("cpu":"one")"),
       "pod ml/a: spec.containers[0].resources.requests.cpu"},
      {Replaced(list, At(60), "noon"),
       "pod ml/a: items[0].status.containerStatuses[0].state.terminated.finishedAt"},
      {Replaced(list, "creationTimestamp", "x"), "creationTimestamp: is required"},
      {List({}), "it has no pods"},
      {Pod{.name = "p", .annotations = R"("kubernetes.io/config.mirror":"x")"}.Json(),
       "only pods that belong to a node"},
      {std::string("\xFF\xFE\x00\xDC{\0", 6), "not valid UTF-16"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(Summary(text), HasSubstr(error));
  EXPECT_THAT(Simulate(Files(list, kFourCpus, "{}")).error().message,
              HasSubstr("--trace-format pods"));
}

TEST_F(PodList, NamesStayText) {
  const Simulation simulation = Simulated(
      Pod{.name = "p", .labels = R"("fairlead.io/app":"<x>\u001b","fairlead.io/queue":"<x>\u001b")"}
          .Json());
  ASSERT_EQ(simulation.runs[0].unfinished.size(), 1);
  EXPECT_THAT(TextReport(simulation), AllOf(HasSubstr("<x>\\u001"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(HtmlReport(simulation), Not(HasSubstr("<x>")));
}

}  // namespace
}  // namespace fairlead::sim
