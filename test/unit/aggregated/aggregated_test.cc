#include <algorithm>
#include <string>

#include <gmock/gmock.h>

#include "pkg/aggregated/item.h"
#include "pkg/aggregated/query.h"
#include "pkg/aggregated/schemas.h"

namespace fairlead::aggregated {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

std::string AppName(const std::string& name, const std::string& queue = "root.a") {
  return NameOf(ApplicationView{.name = name, .queue = queue});
}

TEST(Names, AnApplicationsIsADnsLabelThatTellsQueuesApart) {
  // The start of: printf 'root.a\njob/etl' | sha256sum
  EXPECT_EQ(AppName("job/etl"), "job-etl-4a63e980");
  EXPECT_NE(AppName("job/etl"), AppName("job/etl", "root.b"));
  EXPECT_NE(AppName("job/etl"), AppName("job-etl"));
  for (const std::string& name : {std::string("//"), std::string("_Été %2f."),
                                  std::string(253, 'x'), std::string(53, 'x') + "/y"}) {
    EXPECT_THAT(AppName(name), MatchesRegex("[a-z0-9][-a-z0-9]{0,61}[a-z0-9]")) << name;
  }
}

TEST(Names, AQueuesIsItsPathIfThatIsPlain) {
  EXPECT_EQ(NameOf(QueueView{.path = "root.Team_1"}), "root.Team_1");
  const Item item = ItemOf(QueueView{.path = "root.café"});
  EXPECT_THAT(item.name, MatchesRegex("root-caf-[0-9a-f]{8}"));
  EXPECT_TRUE(item.labels.empty());
}

TEST(Status, HasQuantitiesAndNoNulls) {
  const Item item = ItemOf(QueueView{
      .path = "root.a", .used = {.cpu = 500'000, .memory = 2'048 * kMebibyte}, .running_pods = 3});
  EXPECT_THAT(Schemas().Status(QueueKind(), item.status.root()).text(),
              AllOf(HasSubstr(R"("used":{"vcores":"0.5","memory":"2Gi"})"),
                    HasSubstr(R"("runningPods":3)"), Not(HasSubstr("null"))));
  for (const Kind* kind : Kinds()) {
    EXPECT_THAT(
        Schemas().StatusSchema(*kind).ToString(),
        AllOf(Not(HasSubstr("$ref")), Not(HasSubstr("oneOf")), Not(HasSubstr(R"("number")"))));
  }
}

TEST(Columns, AShareShowsOnlyTheResourcesThatTheQueueDealsIn) {
  const auto queue = json::Document::Parse(R"({"parent":"root","pending":{"a.io/gpu":1},
      "fairShare":{"vcores":2,"memory":1073741824,"ephemeral-storage":5,"a.io/gpu":4}})");
  const auto share = std::ranges::find(QueueKind().columns, "Share", &Column::name);
  EXPECT_EQ(share->cell(queue.value().root()), "2,1Gi,a.io/gpu=4");
}

Answer<Query> Parse(const std::string& below, http::Fields query = {},
                    const std::string& accept = "") {
  const std::string path = "/apis/fairlead.io/v1/" + below;
  return ParseQuery(
      {.method = "GET", .path = path, .query = std::move(query), .headers = {{"accept", accept}}});
}

TEST(Query, KnowsOnlyEachKindsOwnPaths) {
  for (const char* path : {"queues", "queues/root", "applications", "namespaces/a/applications",
                           "namespaces/a/applications/x"}) {
    EXPECT_TRUE(Parse(path)) << path;
  }
  for (const char* path :
       {"", "pods", "queues/root/status", "namespaces/a/queues", "applications/x",
        "namespaces//applications", "namespaces/a", "watch/queues"}) {
    EXPECT_EQ(Parse(path).error().status, 404) << path;
  }
}

TEST(Query, RefusesWhatItCannotHonourAndIgnoresTheUnknown) {
  EXPECT_TRUE(Parse("queues", {{"timeout", "32s"}, {"watch", "false"}, {"limit", "0"}}));
  EXPECT_EQ(Parse("queues", {{"watch", "1"}}).error().status, 405);
  for (const char* name : {"limit", "continue", "labelSelector", "fieldSelector"}) {
    EXPECT_THAT(Parse("queues", {{name, "-1 ("}}).error().message, HasSubstr(name));
  }
  const Query query = Parse("applications", {{"fieldSelector", R"(status.name!=a\,b\=c)"}}).value();
  EXPECT_THAT(query.fields,
              ElementsAre(Requirement{"status.name", Requirement::Operator::kNotIn, {"a,b=c"}}));
}

TEST(Query, AListOfOneNameHasOnePage) {
  const auto limit_with = [](const std::string& selector) {
    return Parse("queues", {{"limit", "1"}, {"fieldSelector", selector}}).value().limit;
  };
  EXPECT_EQ(limit_with("metadata.name=root.a"), SIZE_MAX);
  EXPECT_EQ(limit_with("metadata.name!=root.a"), 1U);
}

TEST(Query, TakesTheFirstFormThatIsServed) {
  EXPECT_TRUE(Parse("queues", {}, "application/json;as=Table;v=v1;g=meta.k8s.io,application/json")
                  .value()
                  .table);
  EXPECT_FALSE(
      Parse("queues", {}, "application/json;as=PartialObjectMetadataList, */*").value().table);
  EXPECT_EQ(Parse("queues", {}, "application/vnd.kubernetes.protobuf").error().status, 406);
}

}  // namespace
}  // namespace fairlead::aggregated
