// The orders and totals of lists, and the names of Spark applications.

#include "pkg/api/client.h"
#include "pkg/api/paths.h"
#include "pkg/api/tables.h"
#include "test/unit/api/served_core.h"

namespace fairlead::api {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Texts = std::vector<std::string>;

// Beside Fill's dev/job/etl (2+1 pods) and lab/fit (1), lab/spark/9 runs 3 pods as "census".
class Lists : public ServedCore {
 protected:
  Lists() {
    Fill();
    AddNode("n3");
    for (const char* name : {"s-b", "s-c", "s-a"})
      AddPod("lab", name, "spark/9", "root.data-lake", "n3", {{"spark-app-name", "census"}});
  }

  // It asks for one item at a time too, which must give the same.
  Texts Names(const std::string& list, http::Fields parameters) {
    const auto fetch = [&] {
      const json::Document reply = Fetch(url(), "/api/v1/" + list, parameters).value();
      Texts names;
      for (const json::Value item : reply.root()[list == "node" ? "pods" : list].Items())
        names.push_back(item["path"].Text() + item[list == "users" ? "user" : "name"].Text());
      return names;
    };
    Texts whole = fetch();
    parameters["limit"] = "1";
    EXPECT_EQ(fetch(), whole);
    return whole;
  }

  Texts Sorted(const std::string& list, const std::string& key, http::Fields parameters = {}) {
    parameters["sort"] = key.substr(key.starts_with('-') ? 1 : 0);
    parameters["reverse"] = key.starts_with('-') ? "true" : "";
    return Names(list, parameters);
  }

  std::string ErrorOf(const std::string& target) {
    const http::Reply reply = Get("/api/v1/" + target);
    EXPECT_EQ(reply.status, 400) << target;
    return reply.body;
  }
};

TEST_F(Lists, SortApplications) {
  EXPECT_THAT(Sorted("apps", "queue"), ElementsAre("job/etl", "spark/9", "fit"));
  EXPECT_THAT(Sorted("apps", "-queue"), ElementsAre("fit", "spark/9", "job/etl"));
  EXPECT_THAT(Sorted("apps", "name"), ElementsAre("spark/9", "fit", "job/etl"));  // As "census".
  EXPECT_THAT(Sorted("apps", "-user"), ElementsAre("spark/9", "fit", "job/etl"));
  EXPECT_THAT(Sorted("apps", "age"), ElementsAre("job/etl", "fit", "spark/9"));
  for (const char* key : {"pods", "vcores", "memory"})
    EXPECT_THAT(Sorted("apps", key), ElementsAre("spark/9", "job/etl", "fit")) << key;
  EXPECT_THAT(Sorted("apps", "-waiting"), ElementsAre("spark/9", "fit", "job/etl"));
  EXPECT_THAT(Sorted("apps", "-pods", {{"namespace", "lab"}}), ElementsAre("fit", "spark/9"));
}

TEST_F(Lists, ASortedApplicationHasAllItsFields) {
  const json::Document sorted = Ask("apps?sort=waiting&limit=1");
  const json::Document usual = Ask("apps?limit=1");
  const json::Value app = *sorted.root()["apps"].Items().begin();
  EXPECT_EQ(app["why"]["cause"].Text(), "queue_max");
  EXPECT_EQ(app["headroom"].ToJson(), (*usual.root()["apps"].Items().begin())["headroom"].ToJson());
}

TEST_F(Lists, SortAndTotalMoreThanTheCoreGivesInOneTurn) {
  for (int i = 0; i < 450; ++i)
    AddPod("many", std::format("p{}", i), std::format("a{:03}", i), "root.ml.adhoc", "far");
  AddPod("many", "second", "a449", "root.ml.adhoc", "far");
  const json::Document reply = Ask("apps?namespace=many&sort=pods&limit=1&totals=true");
  EXPECT_EQ((*reply.root()["apps"].Items().begin())["name"].Text(), "a449");
  EXPECT_EQ(reply.root()["totals"]["apps"].Int(), 450);
  EXPECT_EQ(reply.root()["totals"]["used"]["vcores"].Number(), 451 * 2);
  EXPECT_EQ(Ask("apps?sort=name&limit=1000").root()["apps"].Items().size(), 453);
}

TEST_F(Lists, TotalApplicationsByUser) {
  EXPECT_EQ(UserTable(Ask("users").root()),
            "USER   APPS  PODS  USED    PENDING\n"
            "dev    1     2+1   4,2Gi   2,1Gi\n"
            "lab    2     4+0   8,4Gi   0,0\n"
            "(all)  3     6+1   12,6Gi  2,1Gi\n"
            "\nPODS are granted or running+waiting. USED and PENDING are vcores,memory.\n");
  EXPECT_THAT(Sorted("users", "apps"), ElementsAre("lab", "dev"));
  EXPECT_THAT(Sorted("users", "waiting"), ElementsAre("dev", "lab"));
  EXPECT_THAT(Sorted("users", "-user"), ElementsAre("lab", "dev"));
  EXPECT_EQ(Ask("users?queue=ml").root()["totals"]["livePods"].Int(), 1);
  EXPECT_EQ(UserTable(Ask("users?user=nobody").root()), "No applications found.\n");
}

TEST_F(Lists, TotalAnUnplacedPodOnceThoughItsApplicationIsInTwoQueues) {
  AddPod("dev", "etl-3", "job/etl", "root.ml.adhoc", "n2");
  AddPod("dev", "etl-4", "job/etl", "nowhere");
  const json::Document reply = Ask("users?user=dev");
  for (const json::Value totals :
       {reply.root()["totals"], *reply.root()["users"].Items().begin()}) {
    EXPECT_EQ(totals["apps"].Int(), 2);
    EXPECT_EQ(totals["pendingPods"].Int(), 1);
    EXPECT_EQ(totals["unplacedPods"].Int(), 1);
  }
  EXPECT_THAT(UserTable(reply.root()), ContainsRegex(R"(dev +2 +3\+2 )"));
}

TEST_F(Lists, SortSiblingQueuesAndKeepTheTree) {
  EXPECT_THAT(Sorted("queues", "vcores"),
              ElementsAre("root", "root.data-lake", "root.data", "root.data.etl", "root.data.adhoc",
                          "root.ml", "root.ml.train", "root.ml.adhoc"));
  EXPECT_THAT(Sorted("queues", "-name"),
              ElementsAre("root", "root.ml", "root.ml.train", "root.ml.adhoc", "root.data-lake",
                          "root.data", "root.data.etl", "root.data.adhoc"));
  EXPECT_THAT(Sorted("queues", "-waiting", {{"busy", "true"}}),
              ElementsAre("root", "root.data-lake", "root.ml", "root.ml.train", "root.data",
                          "root.data.etl"));
  EXPECT_THAT(Sorted("queues", "apps", {{"queue", "ml"}}),
              ElementsAre("root.ml", "root.ml.train", "root.ml.adhoc"));
}

TEST_F(Lists, SortPods) {
  const http::Fields etl = {{"namespace", "dev"}, {"app", "job/etl"}};
  EXPECT_THAT(Sorted("pods", "state", etl), ElementsAre("etl-2", "etl-0", "etl-1"));
  EXPECT_THAT(Sorted("pods", "-state", etl), ElementsAre("etl-0", "etl-1", "etl-2"));
  EXPECT_THAT(Sorted("pods", "-name", etl), ElementsAre("etl-2", "etl-1", "etl-0"));
  scheduler_.Change([](Scheduler& core, TimePoint now) {
    core.UpsertPod({.ref = {.uid = "u", .ns = "sys", .name = "agent"},
                    .scheduler_name = "other",
                    .created = now,
                    .priority = -1,
                    .request = {.cpu = 100, .memory = 2'048 * kMebibyte},
                    .node = "n3"},
                   now);
  });
  const http::Fields n3 = {{"name", "n3"}};
  EXPECT_THAT(Sorted("node", "age", n3), ElementsAre("s-b", "s-c", "s-a", "agent"));
  EXPECT_THAT(Sorted("node", "priority", n3), ElementsAre("s-a", "s-b", "s-c", "agent"));
  for (const char* key : {"memory", "-cpu"})
    EXPECT_THAT(Sorted("node", key, n3), ElementsAre("agent", "s-a", "s-b", "s-c")) << key;
  EXPECT_EQ(Ask("unplaced?sort=cpu").root()["pods"].Items().size(), 1);
}

TEST_F(Lists, RefuseAnUnknownKeyAndATokenOfAnotherOrder) {
  EXPECT_THAT(ErrorOf("apps?sort=size"), HasSubstr("is not queue, name, namespace"));
  EXPECT_THAT(ErrorOf("users?sort=age"), HasSubstr("is not user, apps"));
  EXPECT_THAT(ErrorOf("queues?sort=cpu"), HasSubstr("is not name, apps"));
  EXPECT_THAT(ErrorOf("unplaced?sort=vcores"), HasSubstr("is not state, name"));
  const std::string token = Ask("apps?sort=pods&limit=1").root()["continue"].Text();
  for (const std::string list : {"apps?sort=age&", "apps?", "users?sort=pods&"})
    EXPECT_THAT(ErrorOf(std::format("{}continue={}", list, token)), HasSubstr("not a token"));
}

TEST_F(Lists, ASparkApplicationGoesByItsOwnNameToo) {
  EXPECT_THAT(AppTable(Ask("apps").root()), ContainsRegex("lab +spark/9 +census +root.data-lake"));
  EXPECT_THAT(AppTable(Ask("apps?namespace=dev").root()), Not(HasSubstr("DISPLAY-NAME")));
  for (const char* name : {"census", "spark/9"})
    EXPECT_THAT(Names("apps", {{"namespace", "lab"}, {"name", name}}), ElementsAre("spark/9"));
  EXPECT_THAT(Names("apps", {{"name", "Census"}, {"ignoreCase", "true"}}), ElementsAre("spark/9"));
  EXPECT_THAT(ExplanationText(Ask("explain?namespace=lab&name=census").root()),
              ContainsRegex("Application: +lab/spark/9\nDisplay name: +census"));
  EXPECT_THAT(Get("/api/v1/explain?namespace=lab&name=censis").body,
              HasSubstr("did you mean lab/census"));

  AddPod("lab", "again", "spark/10", "root.data-lake", "n3", {{"spark-app-name", "census"}});
  EXPECT_THAT(ErrorOf("explain?namespace=lab&name=census"),
              HasSubstr("lab/spark/10 in root.data-lake, lab/spark/9"));
  // An application's own name comes first, and has no other.
  AddPod("lab", "mine", "census", "root.data-lake", "n3", {{"spark-app-name", "other"}});
  const json::Document mine = Ask("explain?namespace=lab&name=census");
  EXPECT_EQ(mine.root()["app"]["name"].Text(), "census");
  EXPECT_EQ(mine.root()["app"]["displayName"].Text(), "");
}

}  // namespace
}  // namespace fairlead::api
