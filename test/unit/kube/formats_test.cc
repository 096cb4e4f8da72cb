#include "pkg/kube/formats.h"

#include <chrono>
#include <string>
#include <string_view>

#include <gmock/gmock.h>

#include "test/harness/support/json_text.h"

namespace fairlead::kube {
namespace {

using namespace std::chrono_literals;

constexpr TimePoint kMorning = std::chrono::sys_days(2026y / 1 / 2) + 3h + 4min + 5s;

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
