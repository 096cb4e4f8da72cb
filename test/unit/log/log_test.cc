#include "pkg/log/log.h"

#include <string>

#include <gmock/gmock.h>

namespace fairlead::log {
namespace {

TEST(Log, WritesOneJsonLineWhateverTheTextAndOnlyFromItsLevelUp) {
  testing::internal::CaptureStderr();
  Debug("hidden");
  Warning("bind failed", {{"pod", "a\"\n{}%v\x1b\xff"}, {"attempt", 2}});
  const std::string line = testing::internal::GetCapturedStderr();

  const size_t level = line.find("\"level\"");
  EXPECT_THAT(line.substr(0, level), testing::MatchesRegex(R"(\{"time":"[-0-9]+T[:.0-9]+Z",)"));
  EXPECT_EQ(line.substr(level), R"("level":"warning","message":"bind failed",)"
                                R"("pod":"a\"\u000a{}%v\u001b)"
                                "\uFFFD\",\"attempt\":2}\n");
}

}  // namespace
}  // namespace fairlead::log
