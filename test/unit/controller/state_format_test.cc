// The stored form of usage.

#include "pkg/controller/state_format.h"

#include <gmock/gmock.h>

namespace fairlead::controller {
namespace {

using testing::HasSubstr;

// Format 1, as released. Every later release must read it.
constexpr std::string_view kStored =
    R"({"keys":[["root.ml","a \"user\"","ns","h100"],["root.etl","etl","etl","default"]],)"
    R"("days":{"2026-01-30":[[0,1.5,1.099511628e+12,3,{"nvidia.com/gpu":24}],[1,2,0,2]],"2026-01-31":[[1,4,0,4]]},)"
    R"("recent":[["root.ml","h100",1e-07,0,0.25,{"nvidia.com/gpu":0.000344}]]})";

TEST(StateFormat, TheFirstVersionIsReadWholeAndWrittenAlike) {
  const UsageState state = DecodeUsage(std::string(kStored)).value();
  const UsageRow& row = state.days.at(std::chrono::year(2026) / 1 / 30)->at(0);
  EXPECT_EQ(*row.key, (UsageKey{"root.ml", "a \"user\"", "ns", "h100"}));
  EXPECT_EQ(row.seconds, (Quantities{1.5, 1.099511628e12, 3, {{"nvidia.com/gpu", 24}}}));
  EXPECT_EQ(state.recent.at(0).mean.Get("nvidia.com/gpu"), 0.000344);
  EXPECT_EQ(EncodeUsage(state), kStored);
}

TEST(StateFormat, WhatIsDamagedIsRefusedWithItsPlace) {
  for (const auto& [text, error] : std::vector<std::pair<std::string, std::string>>{
           {"{}", "usage.keys"},
           {R"({"keys":[["q"]],"days":{}})", "keys[0]: it has too few items"},
           {R"({"keys":[],"days":{"2026-01-01":[[0,1,1,1]]}})", "it names no key"},
           {R"({"keys":[],"days":{"2026-02-30":[]}})", "is not a date"},
           {R"({"keys":[],"days":{},"recent":[["q","p",-1,0,0]]})", "a number of 0 or more"}}) {
    EXPECT_THAT(DecodeUsage(text).error().message, HasSubstr(error));
  }
  for (size_t length = 0; length < kStored.size(); ++length) {
    EXPECT_FALSE(DecodeUsage(std::string(kStored.substr(0, length)))) << length;
  }
}

}  // namespace
}  // namespace fairlead::controller
