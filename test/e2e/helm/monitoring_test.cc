// A real Prometheus scrapes a busy Fairlead.

#include <algorithm>
#include <set>
#include <string>

#include "test/e2e/helm/fixture.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;
using testing::IsEmpty;
using testing::Not;

const Strings kVariables = {
    {"$queue", "root.a"}, {"$pool", "main"}, {"$resource", "vcores"}, {"$__rate_interval", "5m"}};

// Contend() goes as under kContended, and there is a series for every kind of rule.
constexpr std::string_view kEveryRule = R"(
dashboards: {enabled: true}
config:
  preemption: {enabled: true, warning: 1s}
  history: {enabled: true}
  nodePools: [{name: main, nodeSelector: {kubernetes.io/hostname: "n"}}]
  queues:
    - name: a
      guaranteed: {vcores: 1, memory: 1Gi}
      lendingLimit: {vcores: 1, memory: 1Gi}
      max: {vcores: 4, memory: 50%}
      budget: {period: month, hours: {vcores: 1000}}
      pools: {main: {max: {vcores: 4}}}
    - name: b
      pools: {main: {guaranteed: {vcores: 2}, lendingLimit: {vcores: 2}}}
      preemption: {guaranteeTimeout: 1s}
)";

class Monitoring : public Installed {
 protected:
  // Those of the dashboards that the chart gave the cluster, with their variables filled in.
  std::set<std::string> Queries() {
    std::set<std::string> queries;
    const json::Document map =
        api().Get("/api/v1/namespaces/fairlead/configmaps/fairlead-dashboards");
    EXPECT_EQ(map.root()["data"].Members().size(), 4);
    for (const json::Value file : map.root()["data"].Members()) {
      const json::Document dashboard = Parse(file.Text());
      for (const json::Value panel : dashboard.root()["panels"].Items()) {
        EXPECT_NE(panel["description"].View(), "") << panel["title"].View();
        EXPECT_NE(panel["fieldConfig"]["defaults"]["unit"].View(), "") << panel["title"].View();
        EXPECT_EQ(panel["datasource"]["uid"].View(), "${datasource}") << panel["title"].View();
        for (const json::Value target : panel["targets"].Items()) {
          std::string query = target["expr"].Text();
          for (const auto& [variable, value] : kVariables) query = Replaced(query, variable, value);
          queries.insert(query);
        }
      }
    }
    return queries;
  }

  [[nodiscard]] bool HasData(const std::string& query) const {
    const auto body = Fetch(prometheus_, "/api/v1/query?query=" + http::Escape(query));
    if (!body) return false;
    const json::Document reply = Parse(*body);
    return std::ranges::any_of(reply.root()["data"]["result"].Items(), [](json::Value series) {
      return !series["value"].ToJson().contains("NaN");
    });
  }

  http::Address prometheus_ = FreeAddress();
};

TEST_F(Monitoring, EveryQueryOfEveryDashboardReturnsData) {
  const Release release(plane(), kEveryRule);
  const Replica replica(release, "one", {.behind_service = true});
  const Object job{
      {"job_name", "fairlead"},
      {"scrape_interval", "200ms"},
      {"static_configs", Array{Object{{"targets", Array{replica.metrics_address().ToString()}}}}}};
  const Object config{{"scrape_configs", Array{job}},
                      {"rule_files", Array{SourcePath("charts/fairlead/alerts/rules.yaml")}}};
  const Process prometheus(
      {"prometheus",
       "--config.file=" + files().Write("prometheus.yaml", config.ToString()).string(),
       "--storage.tsdb.path=" + files().PathOf("tsdb"),
       "--web.listen-address=" + prometheus_.ToString()},
      files().PathOf("prometheus.log"));
  AwaitServing(replica);
  Await("the first scrape", [&] { return HasData("fairlead_active == 1"); });
  Contend();
  Add(Node("gpus", 0).Offer("nvidia.com/gpu", "4"));
  Submit(Pod("a/member").Annotate("fairlead.io/gang-size", "2"));

  const std::set<std::string> queries = Queries();
  ASSERT_THAT(queries, Not(IsEmpty()));
  for (const std::string& query : queries) Await(query, [&] { return HasData(query); });
  Await("the preemptions",
        [&] { return HasData(R"(fairlead_queue_preempted_pods_total{queue="root.a"} == 2)"); });
  EXPECT_TRUE(HasData(R"(fairlead_queue_locality_total{queue="root.a",level="node"} == 4)"));

  const Output lint = files().Run({"sh", "-c", R"(promtool check metrics <"$0")",
                                   files().Write("metrics.txt", replica.Metrics())});
  EXPECT_EQ(lint.status, 0);
  EXPECT_EQ(lint.text, "");
}

}  // namespace
}  // namespace fairlead::rig
