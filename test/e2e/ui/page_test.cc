// The web page of the built program, in a browser.

#include <format>
#include <string>
#include <utility>

#include <gmock/gmock.h>

#include "pkg/kube/formats.h"
#include "test/e2e/cluster/fixture.h"
#include "test/e2e/cluster/gpus.h"
#include "test/e2e/ui/tab.h"
#include "test/harness/support/fake_api_server.h"

namespace fairlead::rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Page : public ClusterTest {
 protected:
  // Of 96 vcores, analytics runs 48, which is its maximum, ml 24 and ci 12.
  void StartBusyCluster() {
    Add(Node("c3", 16).Speed("1.5").Offer("memory", "128Gi").Label(kZone, "zone-a"), 2);
    Add(Node("n1", 16).Offer("memory", "96Gi").Label(kZone, "zone-b"), 3);
    Start({.config = R"(
queues:
  - name: analytics
    weight: 2
    guaranteed: {vcores: 32}
    max: {vcores: 48}
    queues:
      - {name: adhoc, max: {vcores: 20}}
      - {name: etl, weight: 2, guaranteed: {vcores: 20}}
      - {name: reports}
  - {name: ci, max: {vcores: 12}}
  - name: ml
    weight: 2
    guaranteed: {vcores: 24}
    queues:
      - {name: serving, guaranteed: {vcores: 16}}
      - {name: training, max: {vcores: 40}})"});
    Run("adhoc", "notebook", "c3", 2);  // 2 × 4 CPUs × 1.5 = 12 vcores.
    Run("serving", "ranker", "c3", 2);  // 12
    Run("training", "fit", "c3", 2);    // 12
    Run("ci", "build", "n1", 3);        // 12
    Run("etl", "nightly", "n1", 9);     // 36
    Submit(Worker("etl", "backfill"), 4);
    Submit(Worker("ci", "release"), 2);
    Submit(Pod("ci/typo").Queue("cj"));
    AwaitRunning({{"*", 18}});
  }

  static Pod Worker(const std::string& queue, const std::string& app) {
    return Pod(queue + '/' + app).Queue(queue).App(app).Cpu("4").Memory("16Gi");
  }

  void Run(const std::string& queue, const std::string& app, const std::string& nodes, int count) {
    const Strings zone{{kZone, nodes == "c3" ? "zone-a" : "zone-b"}};
    Submit(Worker(queue, app).Spec("nodeSelector", ToJson(zone)), count);
    AwaitPods(queue + "/*", Stage::kBound, count);
  }

  static constexpr const char* kZone = "topology.kubernetes.io/zone";
  Tab tab_;
};

// The part of its bar that an element reaches to, in percent.
std::string Reach(const Tab& tab, std::string_view queue, std::string_view part) {
  return tab->Evaluate(std::format(
      R"(((i) => Math.round(100 * (i.offsetLeft + i.offsetWidth) / i.parentNode.offsetWidth))(
          document.querySelector('tr:has(a[href$="{}"]) i.{}')))",
      queue, part));
}

TEST_F(Page, LeadsFromTheTreeToAPodsExplanation) {
  StartBusyCluster();
  tab_->Open(fairlead().api_url());
  tab_->AwaitTexts(kQueueNames, {"root", "analytics", "adhoc", "etl", "reports", "ci", "ml",
                                 "serving", "training"});
  EXPECT_EQ(Reach(tab_, "root.ml", "used"), "25");               // 24 of 96.
  EXPECT_EQ(Reach(tab_, "root.analytics", "guaranteed"), "33");  // 32.
  EXPECT_EQ(Reach(tab_, "root.analytics", "borrowed"), "50");    // 48.
  EXPECT_EQ(Reach(tab_, "root.analytics", "pending"), "67");     // And 16 more.
  // Its fair share is half of what ci's maximum leaves: (96 - 12) / 2.
  tab_->AwaitText("tr", "analytics 48 42 32 48 16 11 +4");
  Photograph(tab_, "queues");

  tab_->Follow("etl");
  tab_->AwaitTexts("table.applications th a", {"backfill", "nightly"});
  Photograph(tab_, "queue");
  tab_->Follow("backfill");
  tab_->AwaitText("table.pods", "backfill-3 Queue maximum");
  Photograph(tab_, "application");
  tab_->Follow("backfill-3");
  tab_->AwaitText("h1", "etl/backfill-3");
  tab_->Reload();
  tab_->AwaitText(".verdict", "Vcores used: 48 Asked for: 4 Limit: 48");
  tab_->AwaitText(".verdict .facts", "root.analytics");
  Photograph(tab_, "pod");
  tab_->Back();
  tab_->AwaitTexts("h1", {"etl/backfill"});

  tab_->Follow("Applications");
  tab_->AwaitText("table.applications", "ranker serving Running");
  Photograph(tab_, "applications");
  tab_->Click("button[name=waiting]");
  tab_->AwaitTexts("table.applications th a", {"backfill", "release"});

  tab_->Follow("Nodes");
  tab_->AwaitText("table.nodes", "n1-0 zone-b 1× unrated 16 of 16 64 GiB of 96 GiB 16 4");
  tab_->AwaitText("table.nodes", "c3-0 zone-a 1.5×");
  Photograph(tab_, "nodes");

  tab_->Follow("Queues");
  tab_->Follow("1 in no queue");
  tab_->AwaitText("table.pods", "ci/typo No queue");
}

TEST_F(Page, ShowsThePoolsAndTheTreeInOneOfThem) {
  Add(GpuNode("h", 32, 8).Label(kGpuModel, "H100"));
  Add(GpuNode("t", 16, 4).Label(kGpuModel, "T4"), 2);
  Add(Node("plain", 16));
  Start({.config = R"(
nodePools:
  - {name: h100, nodeSelector: {nvidia.com/gpu.product: H100}, exclusive: true}
  - {name: t4, nodeSelector: {nvidia.com/gpu.product: T4}}
  - {name: burst, nodeSelector: {type: virtual-kubelet}, counted: false}
queues:
  - {name: etl}
  - name: research
    pools: {h100: {guaranteed: {nvidia.com/gpu: 6}, lendingLimit: {nvidia.com/gpu: 2}}}
  - {name: serving, pools: {t4: {guaranteed: {nvidia.com/gpu: 4}}}})"});
  Submit(GpuPod("serving/small", "T4"), 3);
  Submit(GpuPod("serving/large", "H100"), 4);  // The 2 that nobody is guaranteed, and 2 on loan.
  AwaitRunning({{"*", 7}});
  Submit(GpuPod("serving/late", "H100"));

  tab_->Open(fairlead().api_url() + "/#/queues?resource=nvidia.com/gpu");
  tab_->AwaitText("table.pools", "h100exclusive 4 of 32 0 of 256 GiB 4 of 8 1 of 1");
  tab_->AwaitText(".notice", "burst");
  tab_->AwaitTexts(kQueueNames, {"root", "etl", "research", "serving"});
  Photograph(tab_, "pools");

  tab_->Click("select[name=pool] option[value=h100]");
  tab_->AwaitTexts(kQueueNames, {"root", "research", "serving"});
  EXPECT_EQ(Reach(tab_, "root.research&pool=h100", "guaranteed"), "75");  // 6 of the pool's 8.
  tab_->AwaitText("table.queues", "Lending limit");
  tab_->Reload();
  tab_->AwaitTexts("select[name=pool] option:checked", {"Pool h100"});
  Photograph(tab_, "pool");

  tab_->Follow("serving");
  tab_->AwaitTexts("table.parts th a", {"h100", "t4"});
  Photograph(tab_, "queue-pools");

  tab_->Open(fairlead().api_url() + "/#/explain?namespace=serving&name=late");
  tab_->AwaitTexts(".verdict h2", {"LENDING LIMIT"});
  tab_->AwaitText(".verdict .facts", "In pool h100");
  Photograph(tab_, "lending-limit");

  tab_->Follow("h100");
  tab_->Follow("2 of 2");
  tab_->AwaitTexts("table.nodes tbody th", {"t-0", "t-1"});
  tab_->AwaitText("table.nodes", "t-0 t4 1×");
  Photograph(tab_, "pool-nodes");
  tab_->Click("select[name=pool] option[value='']");
  tab_->AwaitTexts("table.nodes tbody th", {"h", "plain", "t-0", "t-1"});
}

TEST_F(Page, LeadsFromAPodToWhatIsInItsWay) {
  Add(Node("n1", 8).Label(kZone, "zone-a"));
  StartFairlead();
  const auto others = [](std::string_view key) {
    return Pod(key).Spec("schedulerName", "default-scheduler");
  };
  const auto avoiding_web = json::Encoded::Raw(R"({"podAntiAffinity":{
      "requiredDuringSchedulingIgnoredDuringExecution":[{"labelSelector":{"matchLabels":{"app":"web"}},
      "namespaces":["web"],"topologyKey":"topology.kubernetes.io/zone"}]}})");
  const auto with_claim =
      json::Encoded::Raw(R"([{"name":"v","persistentVolumeClaim":{"claimName":"data"}}])");
  Submit(others("web/front").Label("app", "web").Cpu("2").Spec("nodeName", "n1"));
  Submit(others("web/urgent").Cpu("4"));
  api().Patch(PodPath("web/urgent") + "/status",
              {{"status", json::Object{{"nominatedNodeName", "n1"}}}});
  Submit(Pod("dev/apart").Spec("affinity", avoiding_web));
  Submit(Pod("dev/stateful").Spec("volumes", with_claim));
  Submit(Pod("dev/device")
             .Spec("resourceClaims",
                   json::Encoded::Raw(R"([{"name":"d","resourceClaimName":"gpu"}])")));

  tab_->Open(fairlead().api_url() + "/#/explain?namespace=dev&name=stateful");
  tab_->AwaitTexts(".verdict h2", {"VOLUME"});
  tab_->AwaitText(".verdict .facts", "Volume claim data");

  tab_->Open(fairlead().api_url() + "/#/explain?namespace=dev&name=device");
  tab_->AwaitTexts(".verdict h2", {"RESOURCE CLAIM"});
  tab_->AwaitText(".verdict .facts", "Resource claim gpu");

  tab_->Open(fairlead().api_url() + "/#/explain?namespace=dev&name=apart");
  tab_->AwaitTexts(".verdict h2", {"POD ANTI-AFFINITY"});
  tab_->AwaitText(".verdict .facts", "Topology topology.kubernetes.io/zone=zone-a");
  Photograph(tab_, "obstacle");
  tab_->Follow("web/front");
  tab_->AwaitTexts("h1", {"web/front"});
  tab_->AwaitText(".verdict", "Another scheduler is in charge");
  tab_->Back();
  tab_->AwaitTexts("h1", {"dev/apart"});
  tab_->Follow("n1");
  tab_->AwaitText("table.pods", "web/front Another scheduler's");
  tab_->AwaitText("table.labels", "topology.kubernetes.io/zone zone-a");
  Photograph(tab_, "node");
  tab_->Follow(kZone);
  tab_->AwaitText("table.nodes", "2 of 8, 4 nominated");
  EXPECT_EQ(tab_->Evaluate("(({left, right}) => [left, right])("
                           "document.querySelector('table.nodes i.nominated').style)"),
            R"(["25%","25%"])");  // From 2 to 6 of 8.
  Photograph(tab_, "nominated");
}

TEST_F(Page, WorksByKeyboardAndARefreshDisturbsNothing) {
  StartBusyCluster();
  tab_->Emulate(1280, 400, "light");
  tab_->Open(fairlead().api_url());
  tab_->AwaitText(kQueueNames, "training");
  tab_->Type("jj");
  tab_->Press(key::kLeft);
  tab_->Press(key::kDown);
  EXPECT_THAT(tab_->Texts(kQueueNames),
              ElementsAre("root", "analytics", "ci", "ml", "serving", "training"));
  tab_->Evaluate("getSelection().selectAllChildren(document.activeElement), scrollTo(0, 150)");
  const std::string state =
      std::format("[{}, String(getSelection()), scrollY, document.querySelectorAll('{}').length]",
                  kFocus, kQueueNames);
  ASSERT_EQ(tab_->Evaluate(state), R"(["ci","ci",150,6])");

  Finish("training/*");
  tab_->AwaitText("tr", "training 0 ");
  EXPECT_EQ(tab_->Evaluate(state), R"(["ci","ci",150,6])");

  tab_->Type("k");
  tab_->Press(key::kRight);
  EXPECT_THAT(tab_->Texts(kQueueNames), SizeIs(9));
  tab_->Type("/serv");
  tab_->AwaitTexts(kQueueNames, {"root", "ml", "serving"});
  EXPECT_EQ(tab_->Evaluate("location.hash"), "#/queues?search=serv");
  tab_->Press(key::kDown);
  tab_->Press(key::kEnter);
  tab_->AwaitTexts("h1", {"root"});
  EXPECT_EQ(tab_->Evaluate(kFocus), "root");

  tab_->Type("eci/release-1");
  tab_->Press(key::kEnter);
  tab_->AwaitText(".verdict", "root.ci");
  Finish("ci/build-*");
  tab_->AwaitText(".verdict", "It has room on");
  Delete("ci/release-1");
  tab_->AwaitText(".empty", "Not found");
}

TEST_F(Page, SaysWhenFairleadIsEmptyGoneStartingOrStandingBy) {
  StartFairlead();
  tab_->Open(fairlead().api_url() + "/#/nodes");
  tab_->AwaitText(".empty", "No nodes");
  tab_->Follow("Applications");
  tab_->AwaitText(".empty", "No applications");
  tab_->Follow("Queues");
  tab_->AwaitText(".empty", "No queues yet");
  tab_->AwaitTexts(".status", {"Live"});
  tab_->Screenshot("empty");
  tab_->Click("button[name=pause]");
  tab_->AwaitTexts(".status", {"Paused"});
  tab_->Click("button[name=pause]");

  fairlead().Kill();
  tab_->AwaitText(".notice", "Fairlead does not answer");
  EXPECT_THAT(tab_->Texts(".stale .tile"), SizeIs(4));
  tab_->Screenshot("gone");
  {
    test::FakeApiServer forbidding;
    forbidding.SetAccess(test::Kind::kPod, test::Access::kForbidden);
    const std::string kubeconfig = files().Write("forbidding", forbidding.Kubeconfig());
    const Process starting(
        {FAIRLEAD_PROGRAM, "serve", "--kubeconfig", kubeconfig, "--extender-listen=127.0.0.1:0",
         "--metrics-listen=127.0.0.1:0", "--api-listen",
         Must(http::Url::Parse(fairlead().api_url())).address.ToString()},
        files().PathOf("starting.log"));
    tab_->AwaitText(".notice", "Fairlead is starting");
  }
  StartFairlead({.flags = {"--follow-lease=default/nobody", "--identity=me"}});
  tab_->AwaitText(".notice", "This replica stands by");
  EXPECT_THAT(tab_->Texts(".stale"), IsEmpty());
}

// As kubectl proxy serves it. Any request outside the prefix gets a 404.
TEST_F(Page, WorksBelowAProxysPrefix) {
  constexpr std::string_view kPrefix = "/api/v1/namespaces/fairlead/services/fairlead:api/proxy";
  Add(Node("n1", 4));
  StartFairlead();
  const http::Url origin = Must(http::Url::Parse(fairlead().api_url()));
  http::Server proxy({.idle_timeout_seconds = 1});
  proxy.RoutePrefix(kPrefix, [&](const http::Request& request) {
    const http::Reply reply =
        Must(Send(origin.address, {.target{request.target.substr(kPrefix.size())}}));
    return http::Response{.status = reply.status,
                          .content_type{http::Find(reply.headers, "content-type")},
                          .body = reply.body};
  });
  Must(proxy.Start());
  tab_->Open(std::format("http://{}{}/", proxy.address().ToString(), kPrefix));
  tab_->Follow("Nodes");
  tab_->AwaitText("table.nodes", "n1");
  EXPECT_EQ(tab_->Evaluate(std::format(
                "performance.getEntriesByType('resource').filter((r) => !r.name.includes('{}'))",
                kPrefix)),
            "[]");
}

TEST_F(PageOnAFake, DrawsOnlyWhatIsAskedForAndWhatChangesOfAThousandQueues) {
  std::string config = "queues:\n";
  for (int i = 0; i < 1'000; ++i) config += std::format("  - name: team-{:03}\n", i);
  for (int i = 0; i < 150; ++i) Put(Node(std::format("n{:03}", i), 8));
  Serve(config);
  tab_->Open(fairlead_.api_url());
  tab_->AwaitText(kQueueNames, "team-000");
  EXPECT_THAT(tab_->Texts(kQueueNames), SizeIs(200));
  tab_->Click("button[name=all]");
  tab_->AwaitText(kQueueNames, "team-999");
  EXPECT_EQ(tab_->Evaluate(kFocus), "team-199");  // The first new row.

  tab_->Evaluate(R"(window.touched = new Set(), new MutationObserver((changes) => {
      for (const {target} of changes) {
        const row = (target.closest ? target : target.parentNode).closest("tr");
        touched.add(row?.querySelector("a").innerText ?? "the table");
      }
    }).observe(document.querySelector("tbody"),
               {subtree: true, childList: true, attributes: true, characterData: true}))");
  Put(Pod("a/p").Queue("team-777").Spec("nodeName", "n000"));
  tab_->AwaitText("tr:has(a[href$=team-777])", "team-777 1 ");
  EXPECT_EQ(tab_->Evaluate("[...touched].sort()"), R"(["root","team-777"])");
  tab_->Click("button[name=busy]");
  tab_->AwaitTexts(kQueueNames, {"root", "team-777"});

  tab_->Follow("Nodes");
  tab_->Follow("Next page");
  tab_->AwaitText("table.nodes", "n149");
  EXPECT_THAT(tab_->Texts("table.nodes tbody tr"), SizeIs(50));
}

TEST_F(PageOnAFake, ShowsAGangsStateAndDomain) {
  Put(Node("n", 8).Label("block", "west").Label("rack", "r1"));
  api_.Put(test::Kind::kNamespace, R"({"metadata":{"name":"ns"}})");
  const std::string charge = kube::FormatCharge(
      {.queue = "root.a", .application = "train", .gang_member = true, .gang = {2}});
  for (const char* key : {"ns/p0", "ns/p1"})
    Put(Pod(key).On("n").Annotate("fairlead.io/charge", charge));
  Serve("{queues: [{name: a}], topology: {levels: [block, rack]}}");
  tab_->Open(fairlead_.api_url() + "/#/apps");
  tab_->AwaitText("table.applications", "gang of 2, running in west/r1");
  tab_->Follow("train");
  tab_->AwaitText("main", "Running · 2 of 2 pods placed");
  tab_->AwaitText("main", "west/r1 · 2 pods");
}

TEST_F(PageOnAFake, ShowsNoHeadroomUnderAFullParent) {
  Put(Node("n", 8));
  api_.Put(test::Kind::kNamespace, R"({"metadata":{"name":"ns"}})");
  for (int i = 0; i < 10; ++i) {
    const std::string name = std::format("p{}", i);
    Pod pod("ns/" + name);
    pod.Queue("a");
    if (i < 2) {
      pod.On("n").Annotate("fairlead.io/charge",
                           kube::FormatCharge({.queue = "root.p.a", .application = name}));
    }
    Put(pod);
  }
  Serve("queues: [{name: p, max: {vcores: 2}, queues: [{name: a}]}]");
  tab_->Open(fairlead_.api_url() + "/#/queue?path=root.p.a");
  tab_->AwaitText("main", "Applications 2 running · 8 waiting");
  tab_->AwaitText("main", "Headroom 0 vcores");
}

TEST_F(PageOnAFake, ShowsStrandedAccelerators) {
  Put(GpuNode("n", 8, 4));
  api_.Put(test::Kind::kNamespace, R"({"metadata":{"name":"a"}})");
  Put(GpuPod("a/small").On("n"));
  Put(Pod("a/whole").Request(kGpu, "4"));
  Serve("queues: [{name: a}]");
  tab_->Open(fairlead_.api_url());
  tab_->AwaitText(".tiles", "3 stranded: no waiting pod can use them");
}

TEST_F(PageOnAFake, NamesFromTheClusterStayText) {
  const std::string markup = R"x(<img src=x onerror="alert(1)">&amp;#?a=%2F+')x";
  const std::string script = "<script>alert(1)</script>";
  Put(Node("node" + markup, 8).Label("topology.kubernetes.io/zone", script));
  Put(Pod("ns/pod" + markup).Queue("a").App("app" + markup).Spec("nodeName", "node" + markup));
  api_.Put(test::Kind::kNamespace, R"({"metadata":{"name":"ns"}})");
  Put(Pod("ns/lost").Queue(script));
  Serve("queues: [{name: a}]");
  const auto shows = [&](std::string_view selector, const std::string& text) {
    tab_->AwaitText(selector, text);
    EXPECT_THAT(tab_->Texts("main :is(img, script)"), IsEmpty());
  };

  tab_->Open(fairlead_.api_url() + "/#/apps");
  tab_->Follow("app" + markup);
  shows("h1", "ns/app" + markup);
  tab_->Follow("pod" + markup);
  shows("h1", "ns/pod" + markup);
  EXPECT_THAT(tab_->Evaluate("document.title"), HasSubstr(markup));
  tab_->Follow("node" + markup);
  shows("table.labels", script);
  shows("table.pods", "ns/pod" + markup);
  tab_->Follow("Nodes");
  shows("table.nodes", std::format("node{} {}", markup, script));
  tab_->Open(fairlead_.api_url() + "/#/unplaced");
  shows("table.pods", script);
  tab_->Open(fairlead_.api_url() + "/#/queue?path=" + http::Escape(script));
  shows(".empty", script);
  tab_->Open(fairlead_.api_url() + "/#/constructor");
  shows(".empty", "no such view");
}

}  // namespace
}  // namespace fairlead::rig
