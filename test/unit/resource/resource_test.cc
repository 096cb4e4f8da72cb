#include <limits>
#include <utility>

#include <gmock/gmock.h>

#include "pkg/resource/quantity.h"
#include "pkg/resource/resources.h"
#include "pkg/resource/selector.h"
#include "pkg/resource/vcore.h"
#include "pkg/resource/wording.h"

namespace fairlead {
namespace {

constexpr int64_t kMax = std::numeric_limits<int64_t>::max();

Quantity Q(std::string_view text) { return Quantity::Parse(text).value(); }

TEST(AmountOf, HasAUnitForEveryResourceAndSize) {
  EXPECT_EQ(AmountOf(kVcores, 1'000'000), "1 vcore");
  EXPECT_EQ(AmountOf(kCpu, 1'500), "1.5 CPUs");
  EXPECT_EQ(AmountOf(kPods, 2), "2 pod slots");
  EXPECT_EQ(AmountOf(kMemory, 1'536 * kMebibyte), "1536Mi of memory");
  EXPECT_EQ(AmountOf(kMemory, 500'000'000), "500000000 bytes of memory");
  EXPECT_EQ(AmountOf(kMemory, 0), "0 bytes of memory");
  EXPECT_EQ(AmountOf("hugepages-2Mi", 4 * kMebibyte), "4Mi of hugepages-2Mi");
  EXPECT_EQ(AmountOf("nvidia.com/gpu", 4), "4 nvidia.com/gpu");
}

TEST(Quantity, ReadsEveryForm) {
  for (const auto& [text, milli] :
       std::initializer_list<std::pair<const char*, int64_t>>{{"1", 1'000},
                                                              {"1.", 1'000},
                                                              {".5", 500},
                                                              {"+250m", 250},
                                                              {" 2k ", 2'000'000},
                                                              {"1.5Ki", 1'536'000},
                                                              {"1e3", 1'000'000},
                                                              {"1E3", 1'000'000},
                                                              {"12e-3", 12},
                                                              {"-1500u", -2},
                                                              {"1n", 1},
                                                              {"0", 0},
                                                              {"0e999999999", 0},
                                                              {"1e-999999999", 1}}) {
    EXPECT_EQ(Q(text).Milli(), milli) << text;
  }
  EXPECT_EQ(Q("1E").Whole(), 1'000'000'000'000'000'000);
  EXPECT_EQ(Q("1.5Gi"), Q("1536Mi"));
}

TEST(Quantity, RefusesWhatKubernetesDoes) {
  for (const char* text :
       {"", "1K", "1ki", "Mi", ".", "1 Gi", "1e", "1.2.3", "1e1.5", "--1", "0x10"}) {
    EXPECT_FALSE(Quantity::Parse(text)) << text;
  }
}

TEST(Quantity, SumsBeforeRoundingAndSaturates) {
  EXPECT_EQ((Q("100m") + Q("900m")).Whole(), 1);
  EXPECT_EQ(Q("0.000000000000000000000000000000000000000001Ki"), Q("1n"));
  EXPECT_EQ(Q("9Ei").Whole(), kMax);
  EXPECT_EQ((Q("1e400") + Q("1e400")).Milli(), kMax);
}

TEST(Amounts, FormatExactly) {
  EXPECT_EQ(FormatAmount(kVcores, 1'540'000), "1.54");
  EXPECT_EQ(FormatAmount(kCpu, 10'000), "10");
  EXPECT_EQ(FormatAmount(kCpu, 0), "0");
  EXPECT_EQ(FormatAmount(kMemory, 1'536 * kMebibyte), "1536Mi");
  EXPECT_EQ(FormatAmount("nvidia.com/gpu", 1'024), "1024");
}

TEST(Amounts, CoverAnyResourceAndFitByWhatIsAsked) {
  Resources gpus;
  gpus.Set("nvidia.com/gpu", 2);
  const Resources overdrawn = gpus + Resources{.cpu = -1};
  EXPECT_TRUE(gpus.FitsIn(overdrawn));
  EXPECT_FALSE((gpus + gpus).FitsIn(overdrawn));
  EXPECT_EQ(overdrawn - gpus, Resources{.cpu = -1});
  EXPECT_EQ(overdrawn.AtLeastZero(), gpus);
}

TEST(Selector, HasKubernetesOperators) {
  using enum Requirement::Operator;
  const Labels labels = {{"zone", "a"}, {"cores", "16"}};
  EXPECT_TRUE(Matches({{"zone", kIn, {"a", "b"}},
                       {"absent", kNotIn, {"x"}},
                       {"zone", kExists},
                       {"absent", kDoesNotExist},
                       {"cores", kGreaterThan, {"8"}},
                       {"cores", kLessThan, {"100"}}},
                      labels));
  for (const Requirement& unmet : Selector{{"zone", kNotIn, {"a"}},
                                           {"absent", kIn, {""}},
                                           {"cores", kGreaterThan, {"16"}},
                                           {"zone", kLessThan, {"1"}}}) {
    EXPECT_FALSE(Matches({unmet}, labels)) << unmet.key;
  }
}

TEST(Vcores, AChargeIsTheRequestTimesTheSpeedWithNoRounding) {
  EXPECT_EQ(ChargeFor({.cpu = 1, .memory = 7}, Speed{1'333}), (Charge{.cpu = 1'333, .memory = 7}));
}

TEST(Vcores, SpeedsAreDecimalsInRange) {
  EXPECT_EQ(Speed::Parse(" 1.5404 ").value(), Speed{1'540});
  for (const char* text : {"", "0", "-1", "101", "nan", "inf", "1,5", "fast", "1x"}) {
    EXPECT_FALSE(Speed::Parse(text)) << text;
  }
}

TEST(Vcores, ANodesOwnSpeedBeatsItsScoresAndThoseItsClass) {
  CpuModel model{.reference = "old",
                 .reference_scores = CpuScores{100, 100, 100},
                 .classes = {{"new", {{"family", {}, {"new"}}}, {3, 4, 1}},
                             {"old", {{"family", Requirement::Operator::kExists}}, {2, 2, 2}}}};
  const Labels labels = {{"family", "new"}};
  const CpuScores scores{250, 50, 100};
  EXPECT_EQ(model.Rate(labels, {Speed{700}, scores}).speed.floating, Speed{700});
  EXPECT_EQ(model.Rate(labels, {.scores = scores}).speed,
            (PerProfile<Speed>{{2'500}, {500}, {1'000}}));
  EXPECT_EQ(model.Rate(labels, {}).speed, (PerProfile<Speed>{{1'500}, {2'000}, {500}}));
  EXPECT_EQ(model.Rate({}, {}), (CpuRating{.source = CpuRating::Source::kUnrated}));

  model.reference = "new";
  EXPECT_EQ(model.Rate({{"family", "other"}}, {}).speed.integer, Speed{667});
}

}  // namespace
}  // namespace fairlead
