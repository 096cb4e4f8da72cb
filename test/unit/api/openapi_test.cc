// Keeps openapi.json and the code from drifting apart.

#include <algorithm>
#include <set>
#include <utility>

#include "pkg/api/encode.h"
#include "pkg/base/text.h"
#include "pkg/core/names.h"
#include "pkg/kube/formats.h"
#include "test/harness/support/json_text.h"
#include "test/unit/api/served_core.h"

namespace fairlead::api {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Texts = std::vector<std::string>;

Texts TextsOf(json::Value list) {
  Texts texts;
  for (const json::Value item : list.Items()) texts.push_back(item.Text());
  return texts;
}

bool HasType(json::Value value, std::string_view type) {
  const std::string text = value.ToJson();
  if (type == "object") return value.IsObject();
  if (type == "string") return value.IsString();
  if (type == "array") return text.starts_with('[');
  if (type == "boolean") return text == "true" || text == "false";
  if (type == "integer") return text.find_first_not_of("-0123456789") == std::string::npos;
  return type == "number" && text.find_first_not_of("-+.e0123456789") == std::string::npos;
}

class OpenApi : public ServedCore {
 protected:
  [[nodiscard]] json::Value Schema(std::string_view name) const {
    return spec_.root()["components"]["schemas"][name];
  }

  json::Value Follow(json::Value value) {
    if (!value["$ref"].Exists()) return value;
    const std::vector<std::string_view> path = Split(value["$ref"].View(), '/');
    followed_.emplace(path.back());
    return spec_.root()[path.at(1)][path.at(2)][path.at(3)];
  }

  // Stricter than JSON Schema: a member that the schema does not name is a fault.
  void Validate(json::Value value, json::Value schema, const std::string& place) {
    schema = Follow(schema);
    if (schema["oneOf"].Exists()) {  // Something, or null.
      if (value.Exists()) Validate(value, *schema["oneOf"].Items().begin(), place);
    } else if (!HasType(value, schema["type"].View())) {
      faults_.push_back(std::format("{} is not of type \"{}\"", place, schema["type"].View()));
    } else if (value.IsObject()) {
      ValidateMembers(value, schema, place);
    } else if (schema["items"].Exists()) {
      for (const json::Value item : value.Items()) Validate(item, schema["items"], place + "[]");
    } else if (schema["enum"].Exists()) {
      EXPECT_THAT(TextsOf(schema["enum"]), testing::Contains(value.Text())) << place;
    } else if (schema["format"].View() == "date") {
      EXPECT_TRUE(kube::ParseDay(value.View())) << place;
    } else if (schema["format"].Exists()) {
      EXPECT_TRUE(kube::ParseTime(value.View())) << place;
    }
  }

  void ValidateMembers(json::Value object, json::Value schema, const std::string& place) {
    Texts missing = TextsOf(schema["required"]);
    for (const json::Value member : object.Members()) {
      std::erase(missing, member.Key());
      const json::Value named = schema["properties"][member.Key()];
      Validate(member, named.Exists() ? named : schema["additionalProperties"],
               std::format("{}.{}", place, member.Key()));
    }
    for (const std::string& key : missing)
      faults_.push_back(std::format("{} lacks {}", place, key));
  }

  void ValidateReply(const std::string& path, const std::string& query, int status) {
    const http::Reply reply = Get(path + '?' + query);
    ASSERT_EQ(reply.status, status) << path << '?' << query << ": " << reply.body;
    const std::string code = std::to_string(status);
    const json::Value response = Follow(spec_.root()["paths"][path]["get"]["responses"][code]);
    Validate(test::Parsed(reply.body).root(),
             response["content"][http::Find(reply.headers, "content-type")]["schema"], path);
  }

  const json::Document spec_ = Ask("openapi.json");
  std::set<std::string> followed_;
  Texts faults_;
};

TEST_F(OpenApi, DescribesEveryReply) {
  for (const json::Value path : spec_.root()["paths"].Members()) {
    ValidateReply(std::string(path.Key()), "", path.Key() == "/api/v1/status" ? 200 : 503);
  }
  Fill();
  ValidateReply("/api/v1/queues", "limit=4", 200);
  ValidateReply("/api/v1/queues", "queue=x", 404);
  ValidateReply("/api/v1/apps", "", 200);
  ValidateReply("/api/v1/apps", "queue=x", 404);
  ValidateReply("/api/v1/apps", "sort=pods&totals=true&limit=1", 200);
  ValidateReply("/api/v1/users", "limit=1", 200);
  ValidateReply("/api/v1/users", "queue=x", 404);
  ValidateReply("/api/v1/pods", "namespace=dev&app=job/etl", 200);
  ValidateReply("/api/v1/pods", "namespace=dev&app=x", 404);
  ValidateReply("/api/v1/unplaced", "", 200);
  ValidateReply("/api/v1/nodes", "", 200);
  ValidateReply("/api/v1/nodes", "pool=x", 404);
  ValidateReply("/api/v1/nodes", "sort=cpu&totals=true&limit=1", 200);
  ValidateReply("/api/v1/node", "name=n2", 200);
  ValidateReply("/api/v1/node", "name=x", 404);
  ValidateReply("/api/v1/status", "x=1", 400);
  for (const std::string name : {"etl-0", "etl-2", "lost", "job/etl"}) {
    ValidateReply("/api/v1/explain", "namespace=dev&name=" + name, 200);
  }
  ValidateReply("/api/v1/explain", "namespace=dev&name=x", 404);
  ValidateReply("/api/v1/explain", "", 400);
  AddPastUsage();
  ValidateReply("/api/v1/usage", "", 200);
  ValidateReply("/api/v1/usage", "by=user&daily=true", 200);
  ValidateReply("/api/v1/usage", "since=soon", 400);

  // What that cluster leaves null or empty.
  const auto validate = [&](const json::Object& object, const std::string& schema) {
    Validate(test::Parsed(object.ToString()).root(), Schema(schema), schema);
  };
  validate(ClusterJson({.pools = {PoolView()},
                        .accelerators = {AcceleratorView()},
                        .warnings = {NodeWarning()}}),
           "Cluster");
  validate(QueueJson({.recent_share = 0.5,
                      .budget = BudgetView{.hours = {{"vcores", 10, 2.5}}},
                      .max_runtime = std::chrono::hours(1),
                      .pools = {QueuePoolView()}}),
           "Queue");
  validate(NodeJson({.reserved_for = {PodRef()}}), "Node");
  validate(AppJson({.gang = GangView{.domains = {{"rack", "a/1", 2}}}}), "App");
  validate(AppJson({.reserved_nodes = {"n1"}, .locality = Locality::kRack}), "App");
  validate(ExplanationJson({.pods_ahead = 1, .until = TimePoint()}), "Explanation");
  for (const char* pod : {"", "dev/web"}) {
    validate(ExplanationJson({.obstacle = Explanation::Obstacle{.pod = pod}}), "Explanation");
  }

  EXPECT_THAT(faults_, IsEmpty());
  for (const json::Value schema : spec_.root()["components"]["schemas"].Members()) {
    EXPECT_THAT(followed_, testing::Contains(schema.Key())) << "no reply has one";
  }
}

TEST_F(OpenApi, TheCheckFindsAWrongAMissingAndAnUndescribedField) {
  Validate(test::Parsed(R"({"name":1,"uid":"u"})").root(), Schema("PodName"), "pod");
  EXPECT_THAT(faults_, ElementsAre(HasSubstr("pod.name is not"), HasSubstr("pod.uid is not"),
                                   "pod lacks namespace"));
}

TEST_F(OpenApi, NamesExactlyTheParametersThatEachPathKnows) {
  Fill();
  for (const json::Value path : spec_.root()["paths"].Members()) {
    Texts described;
    for (const json::Value parameter : path["get"]["parameters"].Items()) {
      described.push_back(Follow(parameter)["name"].Text());
    }
    const std::string error =
        test::Parsed(Get(std::string(path.Key()) + "?x=1").body).root()["error"].Text();
    EXPECT_THAT(SplitList(Split(error, ':').back()), testing::UnorderedElementsAreArray(described))
        << path.Key();
  }
}

template <class Enum>
Texts NamesUpTo(Enum last, std::string_view (*name_of)(Enum)) {
  Texts names;
  for (int i = 0; i <= std::to_underlying(last); ++i) names.emplace_back(name_of(Enum(i)));
  return names;
}

TEST_F(OpenApi, ListsEveryValueOfEachEnum) {
  const auto values = [&](std::string_view schema, std::string_view field) {
    return TextsOf(Follow(Schema(schema)["properties"][field])["enum"]);
  };
  EXPECT_EQ(values("Why", "cause"), NamesUpTo(Cause::kBinding, CauseName));
  EXPECT_EQ(values("Queue", "state"), NamesUpTo(QueueState::kDraining, QueueStateName));
  EXPECT_EQ(values("Queue", "policy"), NamesUpTo(Policy::kCapacityPriority, PolicyName));
  EXPECT_EQ(values("Budget", "period"), NamesUpTo(BudgetPeriod::kMonth, BudgetPeriodName));
  EXPECT_EQ(values("Pod", "state"), NamesUpTo(PodState::kForeign, PodStateName));
  EXPECT_EQ(values("Node", "speedSource"), NamesUpTo(CpuRating::Source::kClass, SpeedSourceName));
}

}  // namespace
}  // namespace fairlead::api
