#include <chrono>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/sim/input/nodes.h"
#include "pkg/sim/input/traces.h"

namespace fairlead::sim {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

Workload Read(std::string_view text, TraceFormat format = TraceFormat::kCsv) {
  Result<Workload> workload = ParseTrace(text, format);
  if (!workload) throw std::runtime_error(workload.error().message);
  return *std::move(workload);
}

template <class T>
std::string ErrorOf(const Result<T>& result) {
  return result ? "accepted" : result.error().message;
}

std::string Summary(const Workload& workload) {
  std::string text;
  for (const Job& job : workload.jobs) {
    for (const PodGroup& group : job.groups) {
      text += std::format("{} at {}ms: {} x {}m {}Mi for {}ms. ", job.name, group.submit / 1ms,
                          group.pods, group.request.cpu, group.request.memory / kMebibyte,
                          group.duration / 1ms);
    }
  }
  return text;
}

TEST(Csv, ColumnsReachTheirFields) {
  const Workload workload = Read(
      "name,queue,user,submit,pods,cpu,memory,gpus,duration,priority,gang,master,stage,"
      "preferred_nodes,preferred_racks\n"
      "fit,ml.train,ann,0,4,500m,2Gi,1,1m30s,-5,yes,TRUE,2,\"a, b\",east|west\n");
  const Job& job = workload.jobs.at(0);
  EXPECT_EQ(std::tie(job.queue, job.ns), std::tuple("ml.train", "ann"));
  EXPECT_EQ(Summary(workload), "fit at 0ms: 4 x 500m 2048Mi for 90000ms. ");
  const PodGroup& group = job.groups.at(0);
  EXPECT_EQ(std::tie(group.priority, group.gang_size, group.master, group.stage),
            std::tuple(-5, 4, true, 2));
  EXPECT_EQ(group.request.Get(kGpu), 1);
  EXPECT_THAT(group.preferred_nodes, ElementsAre("a", "b"));
  EXPECT_THAT(group.preferred_racks, ElementsAre("east", "west"));
  EXPECT_TRUE(workload.has_tenants);
}

TEST(Csv, ReadsSelectorsAsKubectlDoes) {
  using enum Requirement::Operator;
  const Workload workload = Read(
      "duration,node_selector,selector\n"
      "1,os=linux,\"zone in (a, b),!spot; disk!=hdd gen>3 | gpu, x==y, n<2, z NotIn(c)\"\n");
  const NodeConstraints& constraints = workload.jobs.at(0).groups.at(0).constraints;
  EXPECT_EQ(constraints.node_selector, (Selector{{"os", kIn, {"linux"}}}));
  ASSERT_EQ(constraints.affinity.size(), 2);
  EXPECT_EQ(constraints.affinity[0].labels, (Selector{{"zone", kIn, {"a", "b"}},
                                                      {"spot", kDoesNotExist},
                                                      {"disk", kNotIn, {"hdd"}},
                                                      {"gen", kGreaterThan, {"3"}}}));
  EXPECT_EQ(
      constraints.affinity[1].labels,
      (Selector{
          {"gpu", kExists}, {"x", kIn, {"y"}}, {"n", kLessThan, {"2"}}, {"z", kNotIn, {"c"}}}));
}

TEST(Csv, ATolerationMatchesWhatItLeavesOut) {
  const Workload workload = Read("duration,tolerations\n1,a b=c; d=e:noexecute *:NoSchedule\n");
  EXPECT_THAT(workload.jobs.at(0).groups.at(0).constraints.tolerations,
              ElementsAre(Toleration{"a"}, Toleration{"b", "c"},
                          Toleration{"d", "e", TaintEffect::kNoExecute},
                          Toleration{"", std::nullopt, TaintEffect::kNoSchedule}));
}

TEST(Csv, RefusesMalformedGroupsSelectorsAndTolerations) {
  const Cases cases = {
      {"node_affinity\n1,disk ssd",
       "line 2, column 2 (node_affinity): \"disk ssd\" is not a selector"},
      {"node_affinity\n1,zone in (a", "is not a selector"},
      {"node_affinity\n1,!a=b", "is not a selector"},
      {"node_affinity\n1,a=b |", "is not a selector"},
      {"node_affinity\n1,gen>new", "\"new\" is not a whole number"},
      {"node_affinity\n1,a=b/c", "cannot be the value"},
      {"tolerations\n1,a=b:Never", "\"Never\" is not an effect"},
      {"tolerations\n1,=b", "is not KEY, KEY=VALUE or"},
      {"tolerattions\n1,a", "if it means tolerations"},
      {"user,groups\n1,ann,a b\n1,ann,b a", "line 3, column 3 (groups): an earlier row"},
  };
  for (const auto& [file, error] : cases) {
    EXPECT_THAT(ErrorOf(ParseTrace("duration," + file, TraceFormat::kCsv)), HasSubstr(error));
  }
  EXPECT_THAT(ErrorOf(ParseNodes("cpu,memory,taints\n1,1Gi,*\n")),
              HasSubstr("a taint needs a key"));
}

TEST(Csv, AColumnNamedGroupIsARemark) {
  EXPECT_THAT(Read("duration,group\n1,first\n1,second\n").assumptions,
              Contains(HasSubstr("ignored: \"group\"")));
}

TEST(Csv, NeedsOnlyDurationsAndSaysWhatItAssumes) {
  const Workload workload = Read("duration,remark\n10,hello\n");
  EXPECT_EQ(Summary(workload), "row-0000001 at 0ms: 1 x 1000m 1024Mi for 10000ms. ");
  EXPECT_FALSE(workload.has_tenants);
  EXPECT_THAT(workload.assumptions, ElementsAre(HasSubstr("cpu 1, memory 1Gi, pods 1, submit 0"),
                                                HasSubstr("ignored: \"remark\"")));
}

TEST(Csv, RowsOfOneNameAreOneApplicationWithinANamespace) {
  const Workload workload = Read("name,user,stage,duration\na,x,1,5\na,y,0,6\na,x,0,7\n");
  ASSERT_EQ(workload.jobs.size(), 2);
  EXPECT_THAT(workload.jobs[0].groups, ElementsAre(testing::Field(&PodGroup::duration, 7s),
                                                   testing::Field(&PodGroup::duration, 5s)));
}

TEST(Csv, PointsOutTwoSpellingsOfAName) {
  const Workload workload = Read("name,duration\nEtl,1\netl,1\n");
  EXPECT_EQ(workload.jobs.size(), 2);
  EXPECT_THAT(workload.assumptions, Contains(HasSubstr(R"("Etl" and "etl" are different names)")));
}

TEST(Csv, NamesInAnyScriptAreReadAsTheyAreWritten) {
  for (const std::string name :
       {"caf\u00e9", "cafe\u0301", "\u1100\u1161", "\u304b\u3099", "\uff45tl"}) {
    EXPECT_EQ(Read("name,duration\n" + name + ",1\n").jobs.at(0).name, name);
  }
}

TEST(Csv, KnowsOtherHeadingsAndIgnoresThoseThatOnlyStartAlike) {
  const Workload workload = Read("vCPUs,num_gpus,duration,member,country\n3,2,1.500,x,y\n");
  EXPECT_EQ(Summary(workload), "row-0000001 at 0ms: 1 x 3000m 1024Mi for 1500ms. ");
  EXPECT_EQ(workload.jobs.at(0).groups.at(0).request.Get(kGpu), 2);
  EXPECT_EQ(ErrorOf(ParseNodes("vcpus,mem,notes\n1,1Gi,old\n")), "accepted");
}

TEST(Csv, SaysWhichLinesItTookForComments) {
  const Workload workload = Read("name,duration\n# 1,5\n\"# 2\",5\n#3,5\n");
  EXPECT_THAT(workload.jobs,
              ElementsAre(testing::Field(&Job::name, "# 2"), testing::Field(&Job::name, "#3")));
  EXPECT_THAT(workload.assumptions, Contains(HasSubstr("as comments (1), such as line 2")));
  EXPECT_THAT(Read("# a\t0\t0\t1\t0\t0\nb\t0\t0\t1\t0\t0\n", TraceFormat::kSwim).assumptions,
              Contains(HasSubstr("as comments (1), such as line 1")));
}

TEST(Csv, GivesTheSameHoweverItWasSaved) {
  const std::string header = "name,submit,cpu,memory,duration";
  const std::vector<std::string> files = {
      header + "\na,0,1.5,2Gi,1200\nb,60,1,512Mi,0.5",
      "\xEF\xBB\xBF" + header + "\r\na,0,1.5,2Gi,1200\r\n\r\n,,,,\r\nb,60,1,512Mi,0.5\r\n",
      header + "\ra,0,1.5,2Gi,1200\rb,60,1,512Mi,0.5\r",
      "sep=;\nname;submit;cpu;memory;duration\na;0;1,5;2Gi;1.200,0\nb;60;1;0,5 GiB;0,5\n",
      std::string("Duration (s)\tMEMORY\tCPUs\tSubmit time\tJob\n") +
          "20m\t2gi\t1500m\t0\ta\n500ms\t512MiB\t1\t1m\tb\n",
      "My jobs,,\n\n" + header +
          ",\n \"a\" , 0 ,\"1,5\",2Gi,\"1,200.0\",\n# later\nb,60,1,512Mi,.5\n",
      header + "\na,9:00:00,1.5,2Gi,0:20:00\n" + header + "\nb,9:01:00,1.0,512Mi,0:00:00.5\n",
      header + "\na,2026-01-31 23:59,1.5,2Gi,1.2E+03\nb,2026-02-01T01:00:00+01:00,1,512Mi,0.5\n",
      header + "\na,1767225600,1.5,2Gi,1200\nb,1767225660,1,512Mi,0.5\n",
  };
  for (const std::string& file : files) {
    EXPECT_EQ(Summary(Read(file)),
              "a at 0ms: 1 x 1500m 2048Mi for 1200000ms. b at 60000ms: 1 x 1000m 512Mi for 500ms. ")
        << file;
  }
}

TEST(Csv, RefusesABadRowWithItsLineAndColumn) {
  const Cases cases = {
      {"cpu,duration\n1,5\n\nlots,5\n", "line 4, column 1 (cpu): \"lots\" is not a quantity"},
      {"note,duration\n\"a\nb\",5\nc,-1\n", "line 4, column 2 (duration): \"-1\" is not a number"},
      {"pods,duration\n2\n", "line 2, column 2 (duration): it is empty"},
      {"pods,duration\n0,1\n", "line 2, column 1 (pods): \"0\" is not a whole number from 1"},
      {"pods,duration\n2e6,1\n1,1\n", "line 3, column 1 (pods): this takes the trace past"},
      {"cpu,duration\n1,5,60\n", "line 2, column 3: there are only 2 columns"},
      {"name,duration\n\"a,5\n", "line 2, column 1 (name): its quote is never closed"},
      {"name,duration\na\x1b,5\n", R"(line 2, column 1 (name): "a\u001b" has a hidden character)"},
      {"name,duration\na,5\nTotal,5\n", "line 3, column 1 (name): this looks like a row of totals"},
      {"name,duration\na,5\nGrand Total,5\n", "line 3, column 1 (name): this looks like a row"},
      {"cpu,name,duration\n1,a,5\n,Sum:,5\n", "line 3, column 2 (name): this looks like a row"},
      {"name,duration\na,5\na Total,5\nb,1\n", "line 3, column 1 (name): this looks like a row"},
      {"mem (GB),duration\n", "column 1 (mem (GB)): unknown heading; if it means memory"},
      {"ramGB,duration\n", "unknown heading; if it means memory"},
      {"arrival (min),duration\n", "unknown heading; if it means submit"},
      {"arival,duration\n", "unknown heading; if it means submit"},
      {"gpu_count,duration\n", "unknown heading; if it means gpus"},
      {"user,duration\nann.b,1\nann b,1\n",
       R"(line 3, column 1 (user): "ann.b" and "ann b" would share)"},
      {"queue,duration\nml.Data Team,1\n",
       "line 2, column 1 (queue): the queue name \"Data Team\""},
      {"queue,duration\nml.,1\n", "line 2, column 1 (queue): \"ml.\" has a stray dot"},
      {"name,gang,duration\na,yes,1\na,4,1\n", "line 3, column 2 (gang): an earlier row"},
      {"memory,duration\n4,5\n", "\"4\" would be in bytes; add a unit"},
      {"memory,duration\n99Ti,5\n", "\"99Ti\" is more than 32Ti of memory"},
      {"master,duration\nperhaps,5\n", "is neither yes nor no"},
      {"duration\nnan\n", "\"nan\" is not a time"},
      {"name,cpu\na,1\n", "line 1, column duration: the header lacks it"},
      {"user,namespace,duration\n", "line 1, column 2 (namespace): column 1 gives namespace"},
      {"memroy,duration\n", "line 1, column 1 (memroy): unknown heading; if it means memory"},
      {"Duration (min),pods\n", "unknown heading; if it means duration"},
      {"a,b\n1,2\n", "no header names any of the columns name, queue"},
      {"name,duration\n" + std::string(10'000'000, 'x') + ",5\n", "...\" is longer than"},
      {"duration\n", "it has no rows"},
      {std::string("\xFF\xFE"
                   "d\0u\0",
                   6),
       "save it as plain text in UTF-8"},
  };
  for (const auto& [file, error] : cases) {
    EXPECT_THAT(ErrorOf(ParseTrace(file, TraceFormat::kCsv)), HasSubstr(error));
  }
}

TEST(Csv, DoesNotGuessAtWhatIsAmbiguous) {
  const Cases cases = {
      {"pods;duration\n1;1,500\n", "could mark decimals or thousands"},
      {"pods;duration\n1.500;1\n", "could mark decimals or thousands"},
      {"pods\tduration\n1.000\t1\n", "could mark decimals or thousands"},
      {"pods\tduration\n1\t3.600\n", "could mark decimals or thousands"},
      {"pods,duration\n1.000,1\n", "could mark decimals or thousands"},
      {"duration\n1:30\n", "could be hours or minutes"},
      {"submit,duration\n01/02/2026 10:00,1\n", "is not a date with the year first"},
      {"submit,duration\n2026-01-02,1\n60,1\n", "line 3, column 1 (submit): either every row"},
  };
  for (const auto& [file, error] : cases) {
    EXPECT_THAT(ErrorOf(ParseTrace(file, TraceFormat::kCsv)), HasSubstr(error));
  }
}

TEST(Csv, ReadsPortsAffinityAndSpread) {
  const Workload workload = Read(
      "duration,Host Port,Pod Affinity,Anti-Affinity,spread,maxSkew\n"
      "1,8080,Zone,HOST,example.com/Row,2\n1,,no,none,-,\n");
  const PodGroup& group = workload.jobs.at(0).groups.at(0);
  const TopologyRules& rules = group.topology;
  EXPECT_EQ(group.host_port, 8080);
  EXPECT_EQ(std::tie(rules.affinity_key, rules.anti_affinity_key, rules.spread_key, rules.max_skew),
            std::tuple(kZoneLabel, kHostLabel, "example.com/Row", 2));
  EXPECT_EQ(workload.jobs.at(1).groups.at(0).host_port, 0);
  EXPECT_TRUE(workload.jobs.at(1).groups.at(0).topology.IsEmpty());
}

TEST(Csv, RefusesBadPortsAffinityAndSpread) {
  const Cases cases = {
      {"host_port\n1,65536", "line 2, column 2 (host_port): \"65536\""},
      {"host_port\n1,http", "line 2, column 2 (host_port): \"http\""},
      {"host_port\n1,\"8,080\"", "line 2, column 2 (host_port): in \"8,080\""},
      {"affinity\n1,yes", "line 2, column 2 (affinity): \"yes\" is not a topology key; write host"},
      {"anti_affinity\n1,zone host", "line 2, column 2 (anti_affinity): \"zone host\" is not a"},
      {"spread\n1,2", "line 2, column 2 (spread): \"2\" is not a topology key"},
      {"spread,max_skew\n1,zone,0", "line 2, column 3 (max_skew): \"0\""},
      {"max_skew\n1,2", "line 2, column 2 (max_skew): the row has no spread"},
      {"host_prot\n1,80", "line 1, column 2 (host_prot): unknown heading; if it means host_port"},
      {"anti_afinity\n1,host", "if it means anti_affinity"}};
  for (const auto& [rest, error] : cases) {
    EXPECT_THAT(ErrorOf(ParseTrace("duration," + rest, TraceFormat::kCsv)), HasSubstr(error));
  }
}

TEST(Csv, HeadingsThatOnlyStartLikeARareColumnAreIgnored) {
  EXPECT_THAT(Read("duration,spreadsheet,host_cost,affinity notes\n1,a,b,c\n").assumptions,
              Contains(HasSubstr(R"(ignored: "spreadsheet", "host_cost", "affinity notes")")));
  EXPECT_EQ(ErrorOf(ParseNodes("cpu,memory,zone,rack units\n1,1Gi,a,2\n")), "accepted");
  EXPECT_THAT(ErrorOf(ParseNodes("cpu,memory,zone id\n1,1Gi,a\n")), HasSubstr("unknown heading"));
}

TEST(Swim, MapsThenReducesDoWorkInProportionToTheBytes) {
  // 256 MiB is 2 maps of 4 + 16 s. 1.5 GiB of shuffle and output is 2 reduces of 4 + 96 s.
  const Workload workload =
      Read("a\t7\t7\t268435456\t1073741824\t536870912\nb\t9\t2\t0\t0\t0\n", TraceFormat::kSwim);
  EXPECT_EQ(Summary(workload),
            "a at 0ms: 2 x 1000m 4096Mi for 20000ms. a at 0ms: 2 x 1000m 4096Mi for 100000ms. "
            "b at 2000ms: 1 x 1000m 4096Mi for 4000ms. ");
  EXPECT_EQ(workload.jobs[0].groups[0].data_replicas, 3);
  EXPECT_EQ(workload.jobs[0].groups[1].stage, 1);
  EXPECT_EQ(workload.jobs[1].groups[0].data_replicas, 0);
}

TEST(Swim, ALargeStageHasFewerPodsAndTheSameWork) {
  // 1,000 blocks of 20 s each, in sqrt(10 x 1,000) pods.
  EXPECT_EQ(Summary(Read("a\t0\t0\t134217728000\t0\t0\n", TraceFormat::kSwim)),
            "a at 0ms: 100 x 1000m 4096Mi for 200000ms. ");
}

TEST(Swim, EachRowIsAJobAndAShortOneIsRefused) {
  const Workload workload = Read("a\t0\t0\t1\t0\t0\na\t1\t1\t1\t0\t0\n", TraceFormat::kSwim);
  EXPECT_NE(workload.jobs.at(0).name, workload.jobs.at(1).name);
  EXPECT_EQ(ErrorOf(ParseTrace("a\t0\t0\t1\t0\t0\nb\t1\t1\t5\n", TraceFormat::kSwim)),
            "line 2, column 5 (shuffle bytes): it is empty");
}

TEST(Alibaba, APodRunsFromItsSchedulingToItsDeletion) {
  const Workload workload = Read(
      "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,"
      "deletion_time,scheduled_time\n"
      "ran,2000,100,1,250,X|Y,LS,Running,100,160,110\n"
      "never,500,0,0,0,,BE,Pending,105,125,\n"
      "instant,500,1,2,1000,,BE,Failed,107,107,107\n",
      TraceFormat::kAlibaba);
  EXPECT_EQ(Summary(workload),
            "ran at 0ms: 1 x 2000m 100Mi for 50000ms. never at 5000ms: 1 x 500m 0Mi for 20000ms. "
            "instant at 7000ms: 1 x 500m 1Mi for 1000ms. ");
  EXPECT_EQ(workload.jobs[0].ns, "ls");
  EXPECT_EQ(workload.jobs[0].groups[0].request.Get(kGpu), 1);
  EXPECT_THAT(workload.jobs[0].groups[0].gpu_models, ElementsAre("X", "Y"));
  EXPECT_THAT(workload.assumptions, Contains(HasSubstr("never scheduled (1)")));
  EXPECT_THAT(workload.assumptions, Contains(HasSubstr("part of a GPU (1)")));
}

TEST(Nodes, ARowOfTheCsvCanStandForMany) {
  const Fleet fleet =
      ParseNodes("Name;Count;CPU;Memory;Speed;Rack;Labels\nold;2;7,5;16Gi;0,75;r1;a=b c=d\n")
          .value();
  ASSERT_EQ(fleet.machines.size(), 2);
  const auto& [node, rack, zone] = fleet.machines[1];
  EXPECT_EQ(std::tie(node.name, rack), std::tuple("old-2", "r1"));
  EXPECT_EQ(node.allocatable, (Resources{.cpu = 7'500, .memory = 16 * kGibibyte, .pods = 110}));
  EXPECT_EQ(node.cpu.speed, Speed{750});
  EXPECT_EQ(node.labels, (Labels{{"a", "b"}, {"c", "d"}}));
}

TEST(Nodes, ReadsAlibabasList) {
  const NodeInfo node =
      ParseNodes("sn,cpu_milli,memory_mib,gpu,model\nn,4000,2048,2,X\n").value().machines[0].node;
  EXPECT_EQ(std::tie(node.name, node.allocatable.cpu, node.allocatable.memory),
            std::tuple("n", 4'000, 2 * kGibibyte));
  EXPECT_EQ(node.allocatable.Get(kGpu), 2);
  EXPECT_EQ(node.labels, (Labels{{"nvidia.com/gpu.product", "X"}}));
}

TEST(Nodes, ReadsKubectlsListAndSaysWhichNodesAreClosed) {
  const Fleet fleet = ParseNodes(R"({"kind": "List", "items": [
    {"kind": "Node", "metadata": {"name": "a", "annotations": {"fairlead.io/cpu-speed": "2"}},
     "status": {"allocatable": {"cpu": "3920m", "memory": "1024Ki", "pods": "30"}}},
    {"kind": "Node", "metadata": {"name": "b"}, "spec": {"unschedulable": true}}]})")
                          .value();
  EXPECT_EQ(fleet.machines.at(0).node.allocatable,
            (Resources{.cpu = 3'920, .memory = kMebibyte, .pods = 30}));
  EXPECT_EQ(fleet.machines.at(0).node.cpu.speed, Speed{2'000});
  EXPECT_THAT(fleet.assumptions, Contains(HasSubstr("tainted or cordoned (1)")));
}

TEST(Nodes, RefusesWhatIsNoCluster) {
  const Cases cases = {
      {"name,cpu,memory\na,1,1Gi\na,1,1Gi\n", "line 3, column 1 (name): there is a node a already"},
      {"cpu,memory\n4,\n", "line 2, column 2 (memory): a node needs it"},
      {"cpu,cpu_milli,memory\n4,4000,1Gi\n", "column 2 (cpu_milli): cpu is given too"},
      {"cpu,memory,labels\n4,1Gi,fast\n", "\"fast\" is not KEY=VALUE"},
      {"cpu,memory,labels\n4,1Gi,a=b a=c\n", "\"a\" has two values"},
      {"count,cpu,memory\n0,1,1Gi\n", "it has no nodes"},
      {R"({"items": []})", "it has no nodes"},
      {R"({"items": [{"kind": "Pod", "metadata": {"name": "a"}}]})", "it is not Node"},
      {R"({"items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "a"}}]})", "listed twice"},
  };
  for (const auto& [file, error] : cases) EXPECT_THAT(ErrorOf(ParseNodes(file)), HasSubstr(error));
}

}  // namespace
}  // namespace fairlead::sim
