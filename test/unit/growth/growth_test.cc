// Neither the metrics nor the heap may grow with the number of applications that have ever run.

#include <malloc.h>

#include <algorithm>
#include <array>
#include <format>
#include <string>

#include <gmock/gmock.h>

#include "pkg/config/config.h"
#include "pkg/core/scheduler.h"
#include "pkg/metrics/metrics.h"

namespace fairlead {
namespace {

using std::chrono::minutes;
using testing::HasSubstr;
using testing::Not;

constexpr int kUsers = 5'000;
constexpr int kUsersAtOnce = 100;

Resources Size(int64_t cpus, int64_t pods) {
  return {.cpu = cpus * 1'000, .memory = cpus << 30, .pods = pods};
}

// Ten nodes, ten declared queues, and a created queue for each user.
class Growth : public testing::Test {
 protected:
  Growth() {
    for (int i = 0; i < 10; ++i) {
      core_.UpsertNode({.name = std::format("n{}", i), .allocatable = Size(16, 110)}, now_);
    }
    for (int i = 0; i < kUsers; ++i) core_.UpsertNamespace({.name = std::format("u{}", i)}, now_);
    core_.SetActive(true, now_);
  }

  // Every user runs `rounds` applications of one pod. Every seventh is deleted during its bind.
  void Run(int rounds) {
    for (int i = 0; i < rounds * kUsers; ++i) {
      const std::string name = std::format("app-{}", started_++);
      const PodInfo pod{.ref = {.uid = name, .ns = std::format("u{}", i % kUsers), .name = name},
                        .scheduler_name = "fairlead",
                        .created = now_,
                        .request = Size(1, 1),
                        .application = name};
      core_.UpsertPod(pod, now_);
      ASSERT_THAT(core_.Filter(pod, std::array<std::string_view, 1>{"n0"}, now_).passed,
                  testing::SizeIs(1));
      const BindPermit permit = core_.BeginBind(name, "n0", now_).value();
      if (i % 7 == 0) core_.RemovePod(name, now_);
      core_.FinishBind(name, i % 7 == 0 ? BindOutcome::kUnknown : BindOutcome::kBound, now_);
      metrics_.ObserveWait(permit.charge->queue, permit.waited);
      if (started_ == kUsersAtOnce) busy_page_ = Page();
      core_.RemovePod(name, now_);
      if (started_ % kUsersAtOnce == 0) Idle();
    }
  }

  void Idle() {
    std::ignore = core_.Advance(now_);
    now_ += std::chrono::seconds(70);  // All within a day, since each day's usage is kept.
    std::ignore = core_.Advance(now_);
    metrics_.Prune(core_.View());
  }

  std::string Page() { return metrics_.Render({.cluster = core_.View()}); }

  static Settings TenQueues() {
    std::string yaml = "queues:\n";
    for (int i = 0; i < 10; ++i) yaml += std::format("  - name: q{}\n", i);
    return config::LoadText(yaml, {.file = "queues.yaml"}).config.value().settings;
  }

  TimePoint now_{std::chrono::hours(1)};
  Scheduler core_{TenQueues()};
  metrics::Metrics metrics_{"test"};
  int started_ = 0;
  std::string busy_page_;
};

int HeapBytes() { return mallinfo().uordblks + mallinfo().hblkhd; }

TEST_F(Growth, AHundredThousandApplicationsLeaveNothingBehind) {
  const auto baseline = std::ranges::count(Page(), '\n');
  Run(12);
  const int warm = HeapBytes();
  Run(8);

  EXPECT_THAT(busy_page_, HasSubstr("root.u99"));
  EXPECT_THAT(busy_page_, Not(HasSubstr("app-")));
  EXPECT_EQ(std::ranges::count(Page(), '\n'), baseline);
  // The smallest leak, one allocation of 32 bytes for each of the last 40,000, would be 1.28 MB.
  EXPECT_LT(HeapBytes(), warm + 400'000);
}

}  // namespace
}  // namespace fairlead
