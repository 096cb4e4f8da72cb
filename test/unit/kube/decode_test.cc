#include "pkg/kube/decode.h"

#include <gmock/gmock.h>

#include "test/harness/support/json_text.h"

namespace fairlead::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

DecodedNode Node(std::string_view patch) {
  return DecodeNode(test::Parsed(test::Merged(R"({"metadata":{"name":"n1"}})", patch)).root())
      .value();
}

TEST(DecodeNode, ReadsEveryField) {
  const DecodedNode node = Node(R"({
    "metadata":{"labels":{"fairlead.io/cpu-speed":"2"},"annotations":{
      "fairlead.io/cpu-speed":"0.5","fairlead.io/cpu-scores":"memory=3, integer=1.5, float=2e3"}},
    "spec":{"unschedulable":true,"taints":[{"key":"k","value":"v","effect":"PreferNoSchedule"}]},
    "status":{"capacity":{"cpu":"8"},
              "allocatable":{"cpu":"7910m","memory":"1Ki","pods":"110","nvidia.com/gpu":"4"}}})");
  EXPECT_EQ(node.info, (NodeInfo{.name = "n1",
                                 .labels = {{"fairlead.io/cpu-speed", "2"}},
                                 .taints = {{"k", "v", TaintEffect::kPreferNoSchedule}},
                                 .cordoned = true,
                                 .allocatable = {7'910, 1'024, 110, {{"nvidia.com/gpu", 4}}},
                                 .cpu = {Speed{500}, CpuScores{1.5, 2'000, 3}}}));
  EXPECT_THAT(node.warnings, testing::IsEmpty());
}

TEST(DecodeNode, MalformedClaimsAreIgnoredWithAWarning) {
  const DecodedNode node = Node(R"({"metadata":{"labels":{"fairlead.io/cpu-speed":"2"},
    "annotations":{"fairlead.io/cpu-speed":"fast","fairlead.io/cpu-scores":"integer=1"}}})");
  EXPECT_EQ(node.info.cpu, CpuAnnotations{.speed = Speed{2'000}});
  EXPECT_THAT(
      node.warnings,
      ElementsAre(HasSubstr("node n1: ignoring the annotation fairlead.io/cpu-speed: \"fast\""),
                  HasSubstr("fairlead.io/cpu-scores: \"integer=1\"")));
}

TEST(DecodeNamespace, ReadsEveryField) {
  const json::Document ns = test::Parsed(R"({"metadata":{"name":"team",
    "labels":{"fairlead.io/enrolled":"true"},
    "annotations":{"fairlead.io/queue":"etl ","fairlead.io/user":"ann","fairlead.io/groups":"a, b"}}})");
  EXPECT_EQ(
      DecodeNamespace(ns.root()).value(),
      (NamespaceInfo{"team", {{"fairlead.io/enrolled", "true"}}, "etl", "ann", {"a", "b"}, true}));
}

TEST(DecodeNamespace, AKeyInTheWrongPlaceWorksOrIsAProblem) {
  const auto decode = [](std::string_view labels, std::string_view annotations) {
    const json::Document ns = test::Parsed(
        std::format(R"({{"metadata":{{"name":"a","labels":{{{}}},"annotations":{{{}}}}}}})", labels,
                    annotations));
    return DecodeNamespace(ns.root()).value();
  };
  EXPECT_EQ(decode(R"("fairlead.io/queue":"etl")", "").queue, "etl");
  EXPECT_EQ(decode(R"("fairlead.io/queue":"etl")", R"("fairlead.io/queue":"ml")").queue, "ml");

  const NamespaceInfo swapped = decode(R"("fairlead.io/user":"ann","fairlead.io/groups":"ops")",
                                       R"("fairlead.io/enrolled":"true")");
  EXPECT_EQ(swapped.user, "");
  EXPECT_THAT(swapped.groups, testing::IsEmpty());
  EXPECT_FALSE(swapped.enrolled);
  EXPECT_EQ(swapped.problem,
            "fairlead.io/user has no effect as a label; make it an annotation. "
            "fairlead.io/groups has no effect as a label; make it an annotation. "
            "fairlead.io/enrolled has no effect as an annotation; make it a label");
  EXPECT_EQ(decode(R"("fairlead.io/enrolled":"True")", "").problem,
            R"(fairlead.io/enrolled=True has no effect; write "true")");
  const std::string_view both = R"("fairlead.io/user":"ann","fairlead.io/enrolled":"false")";
  EXPECT_EQ(decode(both, both).problem, "");
}

TEST(DecodeDisruptionBudget, ReadsEveryField) {
  const json::Document budget = test::Parsed(R"({"metadata":{"namespace":"ns","name":"b"},
    "spec":{"selector":{"matchLabels":{"app":"db"},
                        "matchExpressions":[{"key":"canary","operator":"DoesNotExist"}]}},
    "status":{"disruptionsAllowed":2}})");
  const Selector selector{{"app", Requirement::Operator::kIn, {"db"}},
                          {"canary", Requirement::Operator::kDoesNotExist, {}}};
  EXPECT_EQ(DecodeDisruptionBudget(budget.root()).value(),
            (DisruptionBudgetInfo{"ns", "b", selector, 2}));
}

TEST(DecodeDisruptionBudget, NeedsOnlyItsNamesAndTellsNoSelectorFromAnEmptyOne) {
  const auto decode = [](std::string_view patch) {
    const std::string text = test::Merged(R"({"metadata":{"namespace":"ns","name":"b"}})", patch);
    return DecodeDisruptionBudget(test::Parsed(text).root());
  };
  EXPECT_EQ(decode("{}").value(), (DisruptionBudgetInfo{"ns", "b", std::nullopt, 0}));
  EXPECT_EQ(decode(R"({"spec":{"selector":{"matchLabels":{}}}})").value(),
            (DisruptionBudgetInfo{"ns", "b", Selector{}, 0}));
  EXPECT_FALSE(decode(R"({"metadata":{"name":""}})"));
}

}  // namespace
}  // namespace fairlead::kube
