#include "pkg/kube/decode.h"

#include <gmock/gmock.h>

#include "pkg/kube/formats.h"
#include "test/harness/support/json_text.h"

namespace fairlead::kube {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr TimePoint kMorning = std::chrono::sys_days(2026y / 1 / 2) + 3h + 4min + 5s;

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

TEST(Formats, Times) {
  EXPECT_EQ(FormatTime(kMorning + 999ms), "2026-01-02T03:04:05Z");
  EXPECT_EQ(FormatMicroTime(kMorning), "2026-01-02T03:04:05.000000Z");
  EXPECT_EQ(ParseTime("2026-01-02T03:04:05Z").value(), kMorning);
  EXPECT_EQ(ParseTime("2026-01-02T03:04:05.25Z").value(), kMorning + 250ms);
  EXPECT_EQ(ParseTime("2026-01-02T03:04:05.000001999Z").value(), kMorning + 1us);
  EXPECT_EQ(ParseTime("2026-01-01T21:34:05-05:30").value(), kMorning);
  EXPECT_EQ(FormatTime(ParseTime("9999-12-31T23:59:59Z").value()), "9999-12-31T23:59:59Z");
  for (const char* text :
       {"", "2026-01-02", "2026-01-02T03:04:05", "2026-02-30T00:00:00Z", "2026-01-02T03:04:05Zz",
        "2026-13-02T03:04:05Z", "2026-01-02T25:04:05Z", "2026-01-02T03:04:0xZ"}) {
    EXPECT_FALSE(ParseTime(text)) << text;
  }
}

// Running pods carry this text across upgrades.
constexpr std::string_view kStoredCharge =
    R"({"version":1,"queue":"root.a.etl","application":"job/x","user":"team","speed":1.54,)"
    R"("master":true,"gang":true,"applicationStart":"2026-01-02T03:04:05Z","gangSize":0})";
constexpr std::string_view kChargeOfFirstRelease =
    R"({"version":1,"queue":"root.a.etl","application":"job/x","user":"team","speed":1.54,)"
    R"("master":true,"gang":true,"applicationStart":"2026-01-02T03:04:05Z"})";

TEST(Formats, TheStoredChargeIsPinned) {
  const ChargeRecord charge{.queue = "root.a.etl",
                            .application = "job/x",
                            .user = "team",
                            .speed = {1'540},
                            .master = true,
                            .gang_member = true,
                            .application_start = kMorning};
  EXPECT_EQ(FormatCharge(charge), kStoredCharge);
  EXPECT_EQ(ParseCharge(kStoredCharge), charge);
  EXPECT_EQ(ParseCharge(test::Merged(kStoredCharge, R"({"later":{"field":1}})")), charge);
  EXPECT_EQ(ParseCharge(kChargeOfFirstRelease), charge);
  EXPECT_TRUE(IsChargeOfFirstRelease(kChargeOfFirstRelease));
  EXPECT_FALSE(IsChargeOfFirstRelease(kStoredCharge));
}

TEST(Formats, APoolIsAddedToTheStoredChargeUnderTheSameVersion) {
  ChargeRecord charge = ParseCharge(kStoredCharge).value();
  EXPECT_EQ(charge.pool, "");
  charge.pool = "h100";
  const std::string_view unclosed = kStoredCharge.substr(0, kStoredCharge.size() - 1);
  EXPECT_EQ(FormatCharge(charge), std::string(unclosed) + R"(,"pool":"h100"})");
  EXPECT_EQ(ParseCharge(FormatCharge(charge)), charge);
}

TEST(Formats, EverySpeedSurvivesBeingStored) {
  for (int64_t thousandths = 1; thousandths <= Speed::kMaxThousandths; thousandths += 3) {
    const ChargeRecord charge{.queue = "root.a", .speed = {thousandths}};
    ASSERT_EQ(ParseCharge(FormatCharge(charge)), charge);
  }
}

TEST(Formats, AMalformedChargeIsAbsent) {
  for (const char* damage :
       {R"({"version":2})", R"({"queue":null})", R"({"speed":0})", R"({"master":"yes"})",
        R"({"applicationStart":"soon"})", R"({"pool":7})", "[]"}) {
    EXPECT_FALSE(ParseCharge(test::Merged(kStoredCharge, damage))) << damage;
  }
  EXPECT_FALSE(ParseCharge(kStoredCharge.substr(0, 40)));
}

TEST(Formats, CpuScores) {
  EXPECT_EQ(FormatCpuScores({1.5, 20, 3}), "integer=1.5,float=20,memory=3");
  for (const char* text : {"integer=1,float=1", "integer=0,float=1,memory=1", "1,2,3",
                           "integer=inf,float=1,memory=1", "integer=1,float=1,memory=1,float=2"}) {
    EXPECT_FALSE(ParseCpuScores(text)) << text;
  }
}

}  // namespace
}  // namespace fairlead::kube
