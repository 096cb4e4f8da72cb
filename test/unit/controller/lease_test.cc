#include "pkg/controller/lease.h"

#include <chrono>
#include <format>
#include <future>
#include <string>
#include <thread>

#include <gmock/gmock.h>

#include "test/harness/service/service.h"
#include "test/harness/support/eventually.h"

namespace fairlead::test {
namespace {

using controller::ObjectName;
using controller::Tenure;
using std::chrono::seconds;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Tenure::Instant At(int second) { return Tenure::Instant(seconds(second)); }

// The holder's clock is far from ours.
kube::Lease Held(std::string holder, int renewal) {
  return {.holder = std::move(holder),
          .duration = seconds(10),
          .renewed = TimePoint(seconds(1'000'000 + renewal))};
}

TEST(Tenure, BeginsWithARenewalAndCountsFromTheReadBeforeIt) {
  Tenure tenure("me");
  EXPECT_FALSE(tenure.Observe(Held("me_1", 1), At(100)));
  EXPECT_FALSE(tenure.Observe(Held("me_1", 1), At(101)));  // It may be left from long ago.
  EXPECT_LT(tenure.until(), At(100));

  EXPECT_TRUE(tenure.Observe(Held("me_1", 2), At(102)));
  EXPECT_EQ(tenure.until(), At(109));  // 101 + 4/5 of 10.
  EXPECT_FALSE(tenure.Observe(Held("me_1", 2), At(103)));
  EXPECT_EQ(tenure.until(), At(109));

  tenure.Observe(Held("me_1", 3), At(200));  // The renewal may have come just after 103.
  EXPECT_EQ(tenure.until(), At(111));
}

TEST(Tenure, EndsAtOnceWithAnyChangeOfHolder) {
  for (const std::optional<kube::Lease>& next : std::initializer_list<std::optional<kube::Lease>>{
           Held("other_1", 3), Held("", 3), Held("me_2", 3), std::nullopt}) {
    Tenure tenure("me");
    tenure.Observe(Held("me_1", 1), At(100));
    ASSERT_TRUE(tenure.Observe(Held("me_1", 2), At(101)));
    EXPECT_FALSE(tenure.Observe(next, At(102)));
    EXPECT_LT(tenure.until(), At(102));
  }
}

TEST(Tenure, TakesNoSimilarNameForOurs) {
  for (const char* holder : {"me2_1", "me_too_1", "m_1", "_1"}) {
    Tenure tenure("me");
    tenure.Observe(Held(holder, 1), At(100));
    EXPECT_FALSE(tenure.Observe(Held(holder, 2), At(101))) << holder;
  }
}

TEST(ObjectName, NeedsBothParts) {
  EXPECT_EQ(ObjectName::Parse("a/b").value().ToString(), "a/b");
  for (const char* text : {"", "b", "a/", "/b", "a/b/c"}) {
    EXPECT_THAT(ObjectName::Parse(text).error().message, HasSubstr("NAMESPACE/NAME"));
  }
}

// Fairlead as "me", and a kube-scheduler that keeps renewing a Lease of 3 s.
class Lease : public testing::Test {
 protected:
  Lease() {
    EXPECT_TRUE(service_.controller().Start({{.lease = {"ns", "lock"}, .identity = "me"}}));
    EXPECT_TRUE(Eventually([&] { return service_.Get("/readyz").status == 200; }));
  }

  void Renew(const std::string& holder) {
    constexpr std::string_view kLease = R"({{"metadata":{{"namespace":"ns","name":"lock"}},"spec":{{
        "holderIdentity":"{}_1","leaseDurationSeconds":3,"renewTime":"2026-01-01T00:00:00.{:06}Z"}}}})";
    api().Put(Kind::kLease, std::format(kLease, holder, ++renewals_));
  }

  // Returns once the Lease says so.
  void HoldAs(const std::string& holder) {
    renewer_ = {};
    Renew(holder);
    renewer_ = std::jthread([this, holder](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        Renew(holder);
      }
    });
  }

  bool BecomesActive(bool active) {
    return Eventually([&] { return service_.Metric("fairlead_active") == (active ? 1 : 0); });
  }
  // Lets time pass, by Fairlead's own measure.
  void AwaitReads(size_t count) {
    const size_t wanted = api().Requests("GET", "/leases/").size() + count;
    ASSERT_TRUE(Eventually([&] { return api().Requests("GET", "/leases/").size() >= wanted; }));
  }
  FakeApiServer& api() { return service_.api(); }

  Service service_{QueueA(1)};
  int renewals_ = 0;
  std::jthread renewer_;
};

TEST_F(Lease, AStandbyKeepsAccountsAndWritesNothingUntilItTakesOver) {
  HoldAs("other");
  const Pod gated{.name = "gated", .gates = {kOurGate}};
  const Pod running{.name = "running", .node = "n1"};
  service_.Create(running);
  service_.Create(gated);
  AwaitReads(3);
  EXPECT_EQ(service_.Used(), 1);
  api().Delete(Kind::kPod, running.Key());
  AwaitReads(2);
  EXPECT_THAT(service_.Bind(gated, "n1"), HasSubstr("not active"));
  EXPECT_THAT(api().Requests("PATCH"), IsEmpty());
  EXPECT_THAT(api().Requests("POST"), IsEmpty());

  HoldAs("me");
  EXPECT_TRUE(Eventually([&] { return !service_.IsGated(gated); }));
  EXPECT_TRUE(service_.Schedule(gated));
}

TEST_F(Lease, ATakeoverSeesWhatTheWatchHadNotShown) {
  const Pod waiting{.name = "waiting"};
  service_.Create(waiting);
  api().HoldWatches(true);
  api().Put(Kind::kPod, Pod{.name = "bound-by-the-last-leader", .node = "n1"}.Json());
  HoldAs("me");
  ASSERT_TRUE(BecomesActive(true));
  EXPECT_FALSE(service_.Schedule(waiting));
}

TEST_F(Lease, ATakeoverDoesNotWaitForKindsThatAreRefused) {
  api().SetAccess({"persistentvolumeclaims"}, Access::kForbidden);
  api().SetAccess({"persistentvolumes"}, Access::kListOnly);
  api().SetAccess({"storageclasses"}, Access::kNotServed);
  for (int takeover = 0; takeover < 2; ++takeover) {
    HoldAs("me");
    ASSERT_TRUE(BecomesActive(true));
    ASSERT_TRUE(Eventually([&] {
      return service_.Metric(R"(fairlead_watch_available{kind="persistentvolumes"})") == 0;
    }));
    HoldAs("other");
    ASSERT_TRUE(BecomesActive(false));
  }
}

TEST_F(Lease, ItStopsWhileAReadOfTheLeaseHangsAndDropsItsRetries) {
  HoldAs("me");
  ASSERT_TRUE(BecomesActive(true));
  api().Inject({.method = "PATCH", .times = -1, .status = 429, .retry_after_seconds = 1});
  const Pod gated{.name = "gated", .gates = {kOurGate}};
  service_.Create(gated);
  ASSERT_TRUE(Eventually([&] { return !api().Requests("PATCH").empty(); }));

  api().Inject({.target = "/leases/", .times = -1, .delay = std::chrono::minutes(5)});
  ASSERT_TRUE(BecomesActive(false));
  EXPECT_EQ(service_.Get("/readyz").status, 200);
  HoldAs("other");
  api().ClearFaults();
  AwaitReads(4);  // Longer than the retry's delay.
  EXPECT_TRUE(service_.IsGated(gated));

  HoldAs("me");
  EXPECT_TRUE(Eventually([&] { return !service_.IsGated(gated); }));
}

TEST_F(Lease, SettlesABindThatTheLossCutOff) {
  HoldAs("me");
  ASSERT_TRUE(BecomesActive(true));
  const Pod pod{.name = "p"};
  service_.Create(pod);
  api().Inject({.target = "/binding", .delay = std::chrono::minutes(5), .status = 500});
  auto bind = std::async(std::launch::async, [&] { return service_.Schedule(pod); });
  ASSERT_TRUE(Eventually([&] { return !api().Requests("POST", "/binding").empty(); }));

  HoldAs("other");
  EXPECT_FALSE(bind.get());
  AwaitReads(6);  // Past the time at which an active replica would have read the pod.
  HoldAs("me");
  EXPECT_TRUE(Eventually([&] { return service_.Schedule(pod); }));
}

}  // namespace
}  // namespace fairlead::test
