#include <chrono>
#include <thread>
#include <tuple>

#include "pkg/api/client.h"
#include "pkg/api/parameters.h"
#include "pkg/api/paths.h"
#include "pkg/api/reader.h"
#include "test/harness/support/json_text.h"
#include "test/unit/api/served_core.h"

namespace fairlead::api {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using Texts = std::vector<std::string>;

Texts NamesIn(json::Value reply) {
  Texts names;
  for (const char* list : {"queues", "apps", "pods", "nodes"}) {
    for (const json::Value item : reply[list].Items()) {
      names.push_back(item["path"].Text() + item["name"].Text());
    }
  }
  return names;
}

class Api : public ServedCore {
 protected:
  Api() { Fill(); }

  [[nodiscard]] Texts Names(const std::string& target) const { return NamesIn(Ask(target).root()); }
};

TEST_F(ServedCore, ServesThePageAtOnceAndDataOnlyWhenTheListsAreComplete) {
  EXPECT_THAT(Get("/").body, HasSubstr("<title>Fairlead</title>"));
  EXPECT_EQ(Get("/api/v1/nodes").status, 503);
  EXPECT_THAT(Fetch(url(), kQueuesPath).error().message, HasSubstr("starting"));
  EXPECT_EQ(Ask("status").root().ToJson(),
            R"({"synced":false,"apiServerError":"","configError":"line 3"})");
  Fill();
  EXPECT_TRUE(Ask("status").root()["synced"].Bool());
  EXPECT_TRUE(Fetch(url(), kQueuesPath).value().root()["active"].Bool());
}

TEST_F(Api, FiltersQueues) {
  EXPECT_THAT(Names("queues?queue=data"),
              ElementsAre("root.data", "root.data.adhoc", "root.data.etl"));
  EXPECT_THAT(Names("queues?queue=etl"), ElementsAre("root.data.etl"));
  EXPECT_THAT(Names("queues?queue=ml.adhoc"), ElementsAre("root.ml.adhoc"));
  EXPECT_THAT(Names("queues?busy=true"),
              ElementsAre("root", "root.data", "root.data.etl", "root.ml", "root.ml.train"));
}

TEST_F(Api, ExplainsAPodThatItsWatchHasNotShown) {
  for (const std::string name : {"brand-new", "brand-new&kind=pod", "pod/brand-new&kind=app"}) {
    const json::Document reply = Ask("explain?namespace=dev&name=" + name);
    EXPECT_EQ(reply.root()["pod"]["state"].View(), "waiting");
    EXPECT_EQ(reply.root()["explanation"]["cause"].View(), "not_active");
  }
  const http::Reply unsure = Get("/api/v1/explain?namespace=dev&name=unanswered");
  EXPECT_EQ(unsure.status, 502);
  EXPECT_THAT(unsure.body, HasSubstr("cannot ask the API server: get_pod: no reply"));
}

TEST_F(Api, ExplainsAnApplicationThatIsInNoQueueOrInAnother) {
  EXPECT_EQ(Ask("explain?namespace=dev&name=pod/lost").root()["explanation"]["cause"].View(),
            "no_queue");
  EXPECT_EQ(Ask("pods?namespace=dev&app=pod/lost").root()["pods"].Items().size(), 1);
  for (const std::string queue : {"root.ml.train", "root.deleted"}) {
    EXPECT_EQ(
        Ask("explain?namespace=dev&name=job/etl&queue=" + queue).root()["app"]["queue"].View(),
        "root.data.etl");
  }
  EXPECT_THAT(Get("/api/v1/explain?namespace=dev&name=x&queue=deleted").body,
              HasSubstr("no queue"));
}

TEST_F(Api, SaysThatNoPoolIsDeclared) {
  for (const std::string list : {"queues", "nodes"}) {
    const http::Reply reply = Get("/api/v1/" + list + "?pool=default");
    EXPECT_EQ(reply.status, 404);
    EXPECT_THAT(reply.body, HasSubstr("nodePools declares none"));
  }
}

class PooledApi : public ServedCore {
 protected:
  PooledApi()
      : ServedCore(std::string(kConfig) +
                   "\nnodePools: [{name: gpu, nodeSelector: {pool: gpu}, exclusive: true}]") {
    Fill();
  }
};

TEST_F(PooledApi, FiltersQueuesAndNodesByPool) {
  EXPECT_THAT(NamesIn(Ask("queues?pool=gpu").root()),
              ElementsAre("root", "root.ml", "root.ml.train"));
  EXPECT_THAT(NamesIn(Ask("queues?pool=default&queue=data").root()),
              ElementsAre("root.data", "root.data.etl"));
  EXPECT_THAT(NamesIn(Ask("nodes?pool=default").root()), ElementsAre("n1"));
  EXPECT_EQ(Ask("explain?namespace=lab&name=fit-0").root()["pod"]["pool"].View(), "gpu");
  EXPECT_THAT(Get("/api/v1/nodes?pool=gpus").body, HasSubstr("did you mean gpu?"));
  EXPECT_THAT(Get("/api/v1/queues?pool=zzzzz").body, HasSubstr("there are gpu, default"));
}

TEST_F(Api, FiltersApplications) {
  EXPECT_THAT(Names("apps?queue=&waiting=false"), ElementsAre("job/etl", "fit"));
  EXPECT_THAT(Names("apps?queue=ml"), ElementsAre("fit"));
  EXPECT_THAT(Names("apps?namespace=lab"), ElementsAre("fit"));
  EXPECT_THAT(Names("apps?user=dev"), ElementsAre("job/etl"));
  EXPECT_THAT(Names("apps?name=job%2Fetl"), ElementsAre("job/etl"));
  EXPECT_THAT(Names("apps?waiting=true"), ElementsAre("job/etl"));
}

TEST_F(Api, ListsAnApplicationsPodsAndThoseInNoQueue) {
  EXPECT_THAT(Names("pods?namespace=dev&app=job/etl"), ElementsAre("etl-2", "etl-0", "etl-1"));
  EXPECT_THAT(Names("unplaced"), ElementsAre("lost"));
}

TEST_F(Api, FiltersNodesAsKubectlDoes) {
  const std::vector<std::pair<std::string, Texts>> cases = {
      {"pool=gpu", {"n2"}},
      {" pool == cpu ", {"n1"}},
      {"pool!=gpu", {"n1"}},
      {"spot", {"n2"}},
      {"spot=", {"n2"}},
      {"!spot", {"n1"}},
      {"pool in (cpu, gpu)", {"n1", "n2"}},
      {"pool notin (cpu),spot", {"n2"}},
      {"pool=cpu,spot", {}},
  };
  for (const auto& [selector, nodes] : cases) {
    EXPECT_EQ(Names("nodes?selector=" + http::Escape(selector)), nodes) << selector;
  }
  for (const char* bad : {"=a", "a,", "a b", "a in b", "a in (b", "a=b c", "!a=b", "a>1"}) {
    EXPECT_FALSE(ParseSelector(bad)) << bad;
  }
  EXPECT_THAT(Names("nodes?search=2"), ElementsAre("n2"));
  EXPECT_THAT(Names("nodes?reserved=true"), IsEmpty());
}

TEST_F(Api, SortsNodesByHowFullTheyAreAndThoseWithoutTheResourceLast) {
  scheduler_.Change([](Scheduler& core, TimePoint now) {
    core.UpsertNode(
        {.name = "gpu", .allocatable = {.cpu = 2'000, .pods = 9, .others = {{"a.io/gpu", 4}}}},
        now);
  });
  AddPod("lab", "fit-1", "fit", "root.ml.train", "gpu");
  // Of their CPUs, gpu has 2 of 2 taken, n1 4 of 8 and n2 2 of 8.
  EXPECT_THAT(Names("nodes?sort=cpu"), ElementsAre("gpu", "n1", "n2"));
  EXPECT_THAT(Names("nodes?sort=cpu&reverse=true"), ElementsAre("n2", "n1", "gpu"));
  EXPECT_THAT(Names("nodes?sort=vcores"), ElementsAre("n1", "gpu", "n2"));
  EXPECT_THAT(Names("nodes?sort=memory"), ElementsAre("n1", "n2", "gpu"));
  EXPECT_THAT(Names("nodes?sort=memory&reverse=true"), ElementsAre("n2", "n1", "gpu"));
  EXPECT_THAT(Names("nodes?sort=a.io/gpu&reverse=true"), ElementsAre("gpu", "n1", "n2"));
  EXPECT_THAT(Names("nodes?reverse=true"), ElementsAre("n2", "n1", "gpu"));
}

TEST_F(Api, TotalsTheNodesThatMatchOnEveryPage) {
  AddNode("other");
  const json::Document reply = Ask("nodes?selector=pool&totals=true&limit=1");
  const json::Value totals = reply.root()["totals"];
  EXPECT_EQ(totals["usableNodes"].Int(), 2);
  EXPECT_EQ(totals["allocatable"]["cpu"].Number(), 16);
  EXPECT_EQ(totals["used"].ToJson(), R"({"cpu":6,"memory":3221225472,"pods":3})");
  EXPECT_FALSE(Ask("nodes").root()["totals"].Exists());
}

TEST_F(Api, DescribesANodeWithItsLabelsAndEverySchedulersPods) {
  scheduler_.Change([](Scheduler& core, TimePoint now) {
    core.UpsertPod({.ref = {.uid = "u", .ns = "sys", .name = "agent"},
                    .scheduler_name = "other",
                    .node = "n2"},
                   now);
  });
  const json::Document reply = Ask("node?name=n2");
  EXPECT_EQ(reply.root()["node"]["name"].View(), "n2");
  EXPECT_EQ(reply.root()["labels"].ToJson(), R"({"pool":"gpu","spot":""})");
  EXPECT_THAT(NamesIn(reply.root()), ElementsAre("agent", "fit-0"));
}

TEST_F(Api, FiltersIgnoreCaseOnlyWhenAskedTo) {
  AddNode("n3", {{"Model", "H100"}});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"nodes?search=N2", "n2"},         {"nodes?selector=model=h100", "n3"},
      {"nodes?selector=POOL=Gpu", "n2"}, {"apps?user=LAB", "fit"},
      {"apps?namespace=Lab", "fit"},     {"apps?namespace=lab&name=FIT", "fit"}};
  for (const auto& [target, name] : cases) {
    EXPECT_THAT(Names(target), IsEmpty()) << target;
    EXPECT_THAT(Names(target + "&ignoreCase=true"), ElementsAre(name)) << target;
  }
  EXPECT_EQ(Get("/api/v1/apps?queue=Train").status, 404);
  EXPECT_THAT(Names("apps?queue=Train&ignoreCase=true"), ElementsAre("fit"));
  EXPECT_THAT(Names("apps?queue=ROOT.Data&ignoreCase=true"), ElementsAre("job/etl"));
}

TEST_F(Api, SumsUsageOverTheDaysAndQueuesThatAreAskedFor) {
  AddPastUsage();
  const auto sums = [&](const std::string& query) {
    Texts rows;
    const json::Document reply = Ask("usage?until=2d&" + query);
    for (const json::Value row : reply.root()["rows"].Items()) {
      rows.push_back(std::format("{} {} in {}", row["key"].View(),
                                 row["resourceSeconds"]["vcores"].Number(),
                                 row["days"].Items().size()));
    }
    return rows;
  };
  EXPECT_THAT(sums(""), ElementsAre("root.data.etl 14400 in 0", "root.ml.train 7200 in 0"));
  EXPECT_THAT(sums("by=user&daily=true"), ElementsAre("ann 14400 in 2", "bob 7200 in 2"));
  EXPECT_THAT(sums("by=namespace&since=2d"), ElementsAre("dev 7200 in 0", "lab 3600 in 0"));
  EXPECT_THAT(sums("queue=ml"), ElementsAre("root.ml.train 7200 in 0"));
  EXPECT_THAT(sums("queue=root.dat"), IsEmpty());
}

TEST_F(Api, PagesOfOneAddUpToEachList) {
  AddPod("dev", "lost.2", "pod/lost.2", "nowhere");
  for (const std::string list :
       {"queues?busy=false", "queues?busy=true", "apps?waiting=false", "nodes?reserved=false",
        "nodes?totals=true", "nodes?reverse=true", "nodes?sort=cpu&reverse=true",
        "nodes?sort=speed", "node?name=n1", "pods?namespace=dev&app=job/etl", "unplaced?"}) {
    Texts paged;
    std::string token;
    do {
      const json::Document page = Ask(std::format("{}&limit=1&continue={}", list, token));
      token = page.root()["continue"].Text();
      const Texts names = NamesIn(page.root());
      ASSERT_TRUE(names.size() == 1 || (names.empty() && token.empty())) << list;
      paged.insert(paged.end(), names.begin(), names.end());
      ASSERT_LT(paged.size(), 10U) << list;
    } while (!token.empty());
    EXPECT_GT(paged.size(), 1U) << list;
    EXPECT_EQ(paged, Names(list));
  }
}

TEST_F(Api, ATokenOutlivesItsItem) {
  const std::string token = Ask("nodes?limit=1").root()["continue"].Text();
  scheduler_.Change([](Scheduler& core, TimePoint now) { core.RemoveNode("n1", now); });
  EXPECT_THAT(Names("nodes?continue=" + token), ElementsAre("n2"));
}

TEST_F(Api, FillsAPageFromManyOfTheCoresAndTheClientFollowsThemAll) {
  for (int i = 0; i < 3'000; ++i) AddNode(std::format("m{:04}", i));
  EXPECT_THAT(Names("nodes"), SizeIs(200));
  EXPECT_THAT(Names("nodes?limit=450"), SizeIs(450));
  EXPECT_THAT(Names("nodes?selector=pool=gpu"), ElementsAre("n2"));
  EXPECT_THAT(Names("nodes?sort=pods&limit=3"), ElementsAre("n1", "n2", "m0000"));
  EXPECT_EQ(Ask("nodes?totals=true&limit=1").root()["totals"]["nodes"].Int(), 3'002);

  const json::Document all = Fetch(url(), kNodesPath, {{"search", "m0"}}).value();
  EXPECT_THAT(NamesIn(all.root()), SizeIs(1'000));
  EXPECT_EQ(NamesIn(all.root()), Names("nodes?search=m0&limit=5000"));
  EXPECT_FALSE(all.root()["continue"].Exists());
}

TEST_F(Api, ExplainsAPodWithTheLimitThatBinds) {
  const json::Document reply = Ask("explain?namespace=dev&name=etl-2");
  const json::Value explanation = reply.root()["explanation"];
  EXPECT_FALSE(reply.root()["app"].Exists());
  EXPECT_EQ(explanation["cause"].View(), "queue_max");
  EXPECT_EQ(explanation["queue"].View(), "root.data");
  EXPECT_EQ(explanation["figures"].ToJson(),
            R"({"resource":"vcores","used":4,"asked":2,"limit":4})");
  EXPECT_FALSE(Ask("explain?namespace=dev&name=etl-0").root()["explanation"].Exists());
}

TEST_F(Api, NamesThePodThatHoldsAHostPortAndCountsNominatedRoom) {
  scheduler_.Change([](Scheduler& core, TimePoint now) {
    const auto pod = [&](const std::string& name, const std::string& scheduler) {
      return PodInfo{.ref = {.uid = "uid-" + name, .ns = "lab", .name = name},
                     .scheduler_name = scheduler,
                     .created = now,
                     .request = {.cpu = 1'000, .pods = 1},
                     .application = name};
    };
    PodInfo holder = pod("holder", "other");
    holder.node = "n2";
    PodInfo waiting = pod("waiting", "fairlead");
    waiting.spec = {
        .queue = "train",
        .constraints = NodeConstraints{.node_selector = {{.key = "pool", .values = {"gpu"}}}}};
    waiting.host_ports = holder.host_ports = {{.port = 8080}};
    PodInfo nominated = pod("nominated", "other");
    nominated.nominated_node = "n1";
    for (const PodInfo& each : {holder, waiting, nominated}) core.UpsertPod(each, now);
    return core.Advance(now);
  });
  const json::Document reply = Ask("explain?namespace=lab&name=waiting");
  EXPECT_EQ(reply.root()["explanation"]["cause"].View(), "host_port");
  EXPECT_EQ(reply.root()["explanation"]["obstacle"].ToJson(),
            R"({"node":"n2","pod":{"namespace":"lab","name":"holder"},"hostPort":"TCP/8080",)"
            R"("topologyKey":"","domain":"","volumeClaim":"","resourceClaim":""})");
  EXPECT_THAT(Get("/api/v1/nodes?search=n1").body,
              HasSubstr(R"("nominated":{"cpu":1,"memory":0,"pods":1})"));
}

TEST_F(Api, ExplainsAnApplicationByItsNextPod) {
  const json::Document waiting = Ask("explain?namespace=dev&name=job/etl");
  EXPECT_EQ(waiting.root()["pod"]["name"].View(), "etl-2");
  EXPECT_EQ(waiting.root()["explanation"]["cause"].View(), "queue_max");
  EXPECT_FALSE(Ask("explain?namespace=lab&name=fit").root()["pod"].Exists());

  AddPod("lab", "fit", "fit", "root.ml.train", "n2");
  EXPECT_FALSE(Ask("explain?namespace=lab&name=fit").root()["app"].Exists());
  EXPECT_EQ(Ask("explain?namespace=lab&name=fit&kind=app").root()["app"]["livePods"].Int(), 2);
}

TEST_F(Api, RefusesBadRequestsAndSaysWhy) {
  AddPod("lab", "fit-1", "fit", "root.ml.adhoc", "n2");
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {"apps?namspace=dev", 400, "unknown parameter \"namspace\"; known: queue, namespace"},
      {"apps?user=a&user=b", 400, "user: it is given more than once"},
      {"apps?waiting=yes", 400, "waiting: \"yes\" is not true or false"},
      {"apps?limit=0", 400, "from 1 to 5000"},
      {"apps?limit=5001", 400, "from 1 to 5000"},
      {"queues?limit=-1", 400, "from 1 to 5000"},
      {"nodes?limit=99999999999999999999", 400, "from 1 to 5000"},
      {"nodes?continue=queues.61", 400, "continue: it is not a token"},
      {"nodes?continue=nodes.6", 400, "continue: it is not a token"},
      {"nodes?continue=nodes.zz", 400, "continue: it is not a token"},
      {"apps?continue=apps.61", 400, "continue: it is not a token"},
      {"nodes?selector=a+b", 400, "selector: \"a b\" is not a label selector"},
      {"nodes?sort=spede", 400, "sort: \"spede\" is not name, pool"},
      {"nodes?sort=cpu&continue=nodes.61", 400, "continue: it is not a token"},
      {"nodes?sort=cpu&continue=" + Ask("nodes?sort=pods&limit=1").root()["continue"].Text(), 400,
       "not a token of this order"},
      {"node?name=n3", 404, "no node \"n3\""},
      {"pods?namespace=dev", 400, "app: it is required"},
      {"explain?name=etl-2", 400, "namespace: it is required"},
      {"queues?queue=adhoc", 400, "could be any of root.data.adhoc, root.ml.adhoc"},
      {"explain?namespace=lab&name=fit", 400, "name one of root.ml.adhoc, root.ml.train"},
      {"apps?queue=trian", 404, "no queue \"trian\"; did you mean root.ml.train?"},
      {"pods?namespace=dev&app=etl", 404, "did you mean dev/job/etl"},
      {"explain?namespace=dev&name=elt-2", 404, "did you mean dev/etl-2?"},
      {"explain?namespace=dev&name=job/etl&kind=pod", 404, "no pod \"job/etl\""},
      {"explain?namespace=x&name=y", 404, R"(no pod or application "y" in namespace "x")"},
      {"usage?since=soon", 400, "since: \"soon\" is neither a date"},
      {"usage?since=2026-01-02&until=2026-01-01", 400, "is before since"},
      {"usage?by=team", 400, "by: \"team\" is not queue or user"},
      {"nothing", 404, "openapi.json"},
  };
  for (const auto& [target, status, text] : cases) {
    const http::Reply reply = Get("/api/v1/" + target);
    EXPECT_EQ(reply.status, status) << target;
    EXPECT_THAT(test::Parsed(reply.body).root()["error"].Text(), HasSubstr(text));
  }
  EXPECT_EQ(Ask("explain?namespace=lab&name=fit&queue=train").root()["app"]["queue"].View(),
            "root.ml.train");
  for (const char* method : {"POST", "PUT", "PATCH", "DELETE"}) {
    EXPECT_EQ(test::Send(url().address, {.method = method, .target = "/api/v1/apps", .body = "{}"})
                  .status,
              405);
  }
}

TEST_F(Api, ServesThePagesFilesUnderAStrictPolicy) {
  const http::Reply script = Get("/web/main.js");
  EXPECT_EQ(http::Find(script.headers, "content-type"), "text/javascript; charset=utf-8");
  EXPECT_EQ(http::Find(script.headers, "x-content-type-options"), "nosniff");
  EXPECT_THAT(std::string(http::Find(Get("/").headers, "content-security-policy")),
              testing::AllOf(HasSubstr("default-src 'none'"), testing::Not(HasSubstr("unsafe"))));
}

TEST_F(Api, TheClientNamesAServerThatIsNotOurs) {
  http::Server other({});
  other.Route("GET", "/loop", [](const http::Request&) {
    return http::Response::Json(R"({"nodes":[],"continue":"same"})");
  });
  ASSERT_TRUE(other.Start());
  const http::Url there{.address = other.address()};
  EXPECT_THAT(Fetch(there, kQueuesPath).error().message, HasSubstr("is not Fairlead's API"));
  EXPECT_THAT(Fetch(there, "/loop").error().message, HasSubstr("keeps giving the same page"));
}

TEST_F(Api, RequestsThatWaitTogetherShareOneCopyOfTheQueues) {
  Reader reader(scheduler_);
  const auto asked = Reader::Clock::now();
  const auto first = reader.Cluster(asked);
  AddNode("n3");
  EXPECT_EQ(reader.Cluster(asked), first);
  EXPECT_EQ(reader.Cluster()->nodes, 3);
}

// A lower bound, which a slow machine cannot break.
TEST_F(Api, ReadersLeaveTheLockAloneForNineTimesAsLongAsTheyHeldIt) {
  constexpr auto kWork = std::chrono::milliseconds(3);
  Reader reader(scheduler_);
  std::vector<Reader::Clock::time_point> starts;
  const auto read = [&](Scheduler&, TimePoint) {
    starts.push_back(Reader::Clock::now());
    std::this_thread::sleep_for(kWork);
    return 0;
  };
  std::vector<std::jthread> tabs(4);
  for (std::jthread& tab : tabs) tab = std::jthread([&] { reader.Read(read); });
  tabs.clear();
  ASSERT_THAT(starts, SizeIs(4));
  for (size_t i = 1; i < starts.size(); ++i) EXPECT_GE(starts[i] - starts[i - 1], 10 * kWork);
}

}  // namespace
}  // namespace fairlead::api
