#include "pkg/controller/controller.h"

#include <chrono>
#include <future>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/controller/performer.h"
#include "pkg/controller/release.h"
#include "pkg/kube/watched_kinds.h"
#include "test/harness/service/service.h"
#include "test/harness/support/eventually.h"

namespace fairlead::test {
namespace {

using controller::Progress;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr auto kUntilCleared = std::chrono::minutes(5);

TEST(Controller, IsNotActiveUntilEveryListIsComplete) {
  for (const kube::WatchedKind& kind : kube::WatchedKinds()) {
    const std::string path = kind.Path() + '?';
    SCOPED_TRACE(path);
    Service service;
    const Pod pod{.name = "p", .gates = {kOurGate}};
    service.api().Put(Kind::kPod, pod.Json());
    service.api().Inject({.target = path, .times = -1, .status = 500});
    ASSERT_TRUE(service.controller().Start());
    ASSERT_TRUE(
        Eventually([&] { return service.api().OpenWatches() == kube::WatchedKinds().size() - 1; }));

    EXPECT_EQ(service.Get("/readyz").status, 503);
    EXPECT_EQ(service.Get("/healthz").status, 200);
    EXPECT_EQ(service.Metric("fairlead_active"), 0);
    EXPECT_EQ(service.Used(), std::nullopt);
    EXPECT_TRUE(service.IsGated(pod));

    service.api().ClearFaults();
    EXPECT_TRUE(Eventually([&] { return !service.IsGated(pod); }));
    EXPECT_EQ(service.Get("/readyz").status, 200);
    EXPECT_EQ(service.Metric("fairlead_active"), 1);
  }
}

TEST(Controller, UngatesTheNextPodWhenQuotaIsFreed) {
  Service service(QueueA(1));
  service.Start();
  const Pod first{.name = "p1"};
  const Pod second{.name = "p2", .gates = {kOurGate}};
  service.Create(first);
  ASSERT_TRUE(service.Schedule(first));
  service.Create(second);
  EXPECT_TRUE(service.IsGated(second));

  service.api().Delete(Kind::kPod, first.Key());
  EXPECT_TRUE(Eventually([&] { return !service.IsGated(second); }));
}

TEST(Controller, KeepsUngatingThroughFailuresAndCountsThem) {
  Service service;
  service.Start();
  service.api().Inject({.method = "PATCH", .times = 5, .status = 500});
  const Pod pod{.name = "p", .gates = {kOurGate}};
  service.Create(pod);
  EXPECT_TRUE(Eventually([&] { return !service.IsGated(pod); }));
  EXPECT_EQ(service.Metric(R"(fairlead_apiserver_errors_total{operation="ungate"})"), 5);
}

class FailingUngate : public testing::TestWithParam<int> {};

TEST_P(FailingUngate, LosesItsGrantAndIsMadeLater) {
  Service service(QueueA(1));
  service.Start();
  service.api().Inject({.method = "PATCH", .target = "/stuck", .times = -1, .status = GetParam()});
  const Pod stuck{.name = "stuck", .gates = {kOurGate}};
  const Pod next{.name = "next"};
  service.Create(stuck);
  ASSERT_TRUE(Eventually([&] { return !service.api().Requests("PATCH", "/stuck").empty(); }));
  service.Create(next);
  EXPECT_TRUE(Eventually([&] { return service.Schedule(next); }));

  service.api().Delete(Kind::kPod, next.Key());
  service.api().ClearFaults();
  EXPECT_TRUE(Eventually([&] { return !service.IsGated(stuck); }));
}

INSTANTIATE_TEST_SUITE_P(Controller, FailingUngate, testing::Values(403, 500));

TEST(Controller, RecordsTheChargeOfAPodBoundWithoutUs) {
  Service service;
  service.Start();
  const Pod pod{.name = "p", .node = "n1"};
  service.Create(pod);
  EXPECT_TRUE(Eventually(
      [&] { return service.api().Get(Kind::kPod, pod.Key())->contains("fairlead.io/charge"); }));
  EXPECT_EQ(service.Used(), 1);
}

TEST(Controller, WritesARefusedChargeOnceThatIsAllowed) {
  Service service;
  service.Start();
  service.api().Inject({.method = "PATCH", .status = 403});
  const Pod pod{.name = "p", .node = "n1"};
  service.Create(pod);
  EXPECT_TRUE(Eventually(
      [&] { return service.api().Get(Kind::kPod, pod.Key())->contains("fairlead.io/charge"); }));
}

TEST(Controller, ARefusedRecordOfAMoveHoldsUpNoUngateAndIsWrittenLater) {
  Service service("queues: [{name: a, max: {vcores: 0}}, {name: b}]");
  service.Start();
  service.api().Inject({.method = "PATCH", .target = "/status", .times = -1, .status = 403});
  const Pod pod{
      .name = "p",
      .gates = {kOurGate},
      .metadata = R"("annotations":{"fairlead.io/request":"{\"id\":\"1\",\"queue\":\"b\"}"})"};
  const auto has_record = [&] {
    return service.api().Get(Kind::kPod, pod.Key())->contains("fairlead.io/overrides");
  };
  service.Create(pod);
  ASSERT_TRUE(Eventually([&] { return !service.IsGated(pod); }));
  EXPECT_FALSE(has_record());

  service.api().ClearFaults();
  EXPECT_TRUE(Eventually(has_record));
}

TEST(Controller, StuckEventsHoldUpNeitherUngatesNorBinds) {
  Service service;
  service.Start();
  service.api().Inject({.target = "/events", .times = -1, .delay = kUntilCleared});
  service.Create({.name = "bad",
                  .gates = {kOurGate},
                  .metadata = R"("annotations":{"fairlead.io/vcores":"many"})"});
  ASSERT_TRUE(Eventually([&] { return !service.api().Requests("POST", "/events").empty(); }));
  EXPECT_THAT(service.api().Requests("POST", "/events")[0].body, HasSubstr("fairlead.io/vcores"));

  service.Create({.name = "p", .gates = {kOurGate}});
  const Pod pod{.name = "p"};
  ASSERT_TRUE(Eventually([&] { return !service.IsGated(pod); }));
  EXPECT_TRUE(Eventually([&] { return service.Schedule(pod); }));
  EXPECT_THAT(service.api().List(Kind::kEvent), IsEmpty());
}

TEST(Controller, StuckWritesDoNotHoldUpBinds) {
  Service service;
  service.Start();
  service.api().Inject({.method = "PATCH", .times = -1, .delay = kUntilCleared});
  for (int i = 0; i < 24; ++i) {
    service.Create({.name = "x" + std::to_string(i), .requests = R"("cpu":"1m")", .node = "n1"});
  }
  ASSERT_TRUE(Eventually([&] { return service.api().Requests("PATCH").size() >= 16; }));
  const Pod pod{.name = "p"};
  service.Create(pod);
  EXPECT_TRUE(service.Schedule(pod));
  EXPECT_EQ(service.Metric("fairlead_queued_actions"), 24);
}

TEST(Controller, APodDeletedDuringAWatchGapLosesItsCharge) {
  Service service("queues: [{name: a, max: {nvidia.com/gpu: 8}}]");
  service.Start();
  const Pod old_pod{.name = "p1", .uid = "old", .requests = R"("nvidia.com/gpu":"8")"};
  const Pod new_pod{.name = "p1", .uid = "new", .requests = old_pod.requests};
  service.Create(old_pod);
  ASSERT_TRUE(service.Schedule(old_pod));

  service.api().HoldWatches(true);
  service.api().Delete(Kind::kPod, old_pod.Key());
  service.api().Put(Kind::kPod, new_pod.Json());
  service.api().Compact();
  service.api().CutWatches();
  service.api().HoldWatches(false);

  ASSERT_TRUE(Eventually([&] { return !service.Knows(old_pod); }));
  EXPECT_TRUE(service.Schedule(new_pod));
  EXPECT_EQ(service.Used("nvidia.com/gpu"), 8);
}

TEST(Controller, RepeatedCallsAndStaleEventsChargeAPodOnce) {
  Service service(QueueA(2));
  service.Start();
  const Pod p1{.name = "p1"};
  const Pod p2{.name = "p2"};
  const Pod p3{.name = "p3"};
  const auto replay = [&](const std::string& type) {
    service.api().SendLine(Kind::kPod, R"({"type":")" + type + R"(","object":)" + p1.Json() + "}");
  };
  service.Create(p1);
  for (int i = 0; i < 50; ++i) {
    replay(i % 2 == 0 ? "ADDED" : "MODIFIED");
    ASSERT_THAT(service.Filter(p1), Not(IsEmpty()));
  }
  ASSERT_TRUE(service.Schedule(p1));
  replay("MODIFIED");
  service.Create(p2);  // By now the stale event has been seen too.
  EXPECT_TRUE(service.Schedule(p2));
  service.Create(p3);
  EXPECT_THAT(service.Filter(p3), IsEmpty());
  EXPECT_EQ(service.Used(), 2);
}

// root.a has room for one of its two pods, and p1 has passed filter.
class OneSlot : public testing::Test {
 protected:
  void SetUp() override {
    service_.Start();
    service_.Create(p1_);
    ASSERT_THAT(service_.Filter(p1_), Not(IsEmpty()));
    service_.Create(p2_);
    ASSERT_THAT(service_.Filter(p2_), IsEmpty());
  }

  void ExpectOnlyP2Runs() {
    EXPECT_TRUE(Eventually([&] { return service_.Schedule(p2_); }));
    EXPECT_EQ(service_.Used(), 1);
    EXPECT_EQ(service_.Metric(R"(fairlead_queue_pods{queue="root.a",state="running"})"), 1);
  }

  Service service_{QueueA(1)};
  Pod p1_{.name = "p1"};
  Pod p2_{.name = "p2"};
};

TEST_F(OneSlot, ABindThatFailsLeaksNoQuota) {
  for (const int status : {500, 403}) {
    service_.api().Inject({.target = "/binding", .status = status});
    EXPECT_THAT(service_.Bind(p1_, "n1"), HasSubstr(std::to_string(status)));
    if (status == 500) {
      ASSERT_TRUE(Eventually([&] { return !service_.Filter(p1_).empty(); }));
    }
  }
  ExpectOnlyP2Runs();
  EXPECT_THAT(service_.Filter(p1_), IsEmpty());
  EXPECT_EQ(service_.Metric(R"(fairlead_binds_total{outcome="failed"})"), 2);
}

TEST_F(OneSlot, APodDeletedAfterFilterLeaksNoQuota) {
  service_.api().Delete(Kind::kPod, p1_.Key());
  EXPECT_THAT(service_.Bind(p1_, "n1"), Not(IsEmpty()));
  ExpectOnlyP2Runs();
}

TEST_F(OneSlot, NodesDeletedAfterFilterLeakNoQuota) {
  service_.api().Delete(Kind::kNode, "n1");
  service_.api().Delete(Kind::kNode, "n2");
  service_.api().Put(Kind::kNode, NodeJson("n3"));
  const auto schedule = [&](const Pod& pod) {
    return !service_.Filter(pod, {"n3"}).empty() && service_.Bind(pod, "n3").empty();
  };
  EXPECT_TRUE(Eventually([&] { return schedule(p1_) || schedule(p2_); }));
  EXPECT_EQ(service_.NodeOf(p1_) + service_.NodeOf(p2_), "n3");
  EXPECT_EQ(service_.Used(), 1);
}

TEST_F(OneSlot, AGrantThatIsNeverBoundExpires) {
  ExpectOnlyP2Runs();
  EXPECT_THAT(service_.Bind(p1_, "n1"), Not(IsEmpty()));
  EXPECT_EQ(service_.NodeOf(p1_), "");
}

TEST_F(OneSlot, ALostReplyIsSettledByReadingThePod) {
  service_.api().HoldWatches(true);
  service_.api().Inject({.target = "/binding", .lose_reply = true});
  EXPECT_EQ(service_.Bind(p1_, "n1"), "");
  EXPECT_EQ(service_.Bind(p1_, "n1"), "");
  EXPECT_THAT(service_.Bind(p1_, "n2"), Not(IsEmpty()));

  EXPECT_EQ(service_.NodeOf(p1_), "n1");
  EXPECT_THAT(service_.Filter(p2_), IsEmpty());
  EXPECT_EQ(service_.Used(), 1);
}

TEST_F(OneSlot, AnUnknownOutcomeKeepsTheChargeUntilItIsSettled) {
  service_.api().HoldWatches(true);
  service_.api().Inject({.target = "/binding", .lose_reply = true});
  service_.api().Inject({.method = "GET", .target = "/pods/p1", .times = -1, .status = 500});
  EXPECT_THAT(service_.Bind(p1_, "n1"), Not(IsEmpty()));
  EXPECT_THAT(service_.Bind(p1_, "n2"), Not(IsEmpty()));
  EXPECT_THAT(service_.Filter(p2_), IsEmpty());

  service_.api().ClearFaults();
  EXPECT_EQ(service_.Bind(p1_, "n1"), "");
  EXPECT_THAT(service_.Filter(p2_), IsEmpty());
  EXPECT_EQ(service_.Used(), 1);
}

TEST_F(OneSlot, APodThatAnotherBoundElsewhereFailsTheBindAndStaysCharged) {
  service_.api().HoldWatches(true);
  service_.api().Patch(Kind::kPod, p1_.Key(), R"({"spec":{"nodeName":"n2"}})");
  EXPECT_THAT(service_.Bind(p1_, "n1"), Not(IsEmpty()));
  EXPECT_THAT(service_.Filter(p2_), IsEmpty());
  EXPECT_EQ(service_.Metric(R"(fairlead_queue_pods{queue="root.a",state="running"})"), 1);
}

TEST(Binder, ReadsAPodThatTheWatchHasNotShown) {
  Service service;
  service.Start();
  service.api().HoldWatches(true);
  const Pod pod{.name = "p"};
  service.api().Put(Kind::kPod, pod.Json());
  EXPECT_EQ(service.Bind(pod, "n2"), "");
  EXPECT_THAT(*service.api().Get(Kind::kPod, pod.Key()), HasSubstr("fairlead.io/charge"));
  EXPECT_EQ(service.Metric(R"(fairlead_queue_wait_seconds_count{queue="root.a"})"), 1);

  EXPECT_THAT(service.Bind({.name = "p", .uid = "earlier"}, "n1"), HasSubstr("no longer exists"));
  EXPECT_EQ(service.Used(), 1);
}

TEST(Binder, RefusesBindsBeyondItsLimitAtOnceAndThenRecovers) {
  Service service;
  service.Start();
  const auto client = kube::Client::Create(service.api().connection()).value();
  controller::Binder binder(*client, service.controller().scheduler(), service.metrics(), 1,
                            [](const Action&) {});
  const Pod slow{.name = "slow"};
  const Pod excess{.name = "excess"};
  service.Create(slow);
  service.Create(excess);
  service.api().Inject({.target = "/binding", .delay = kUntilCleared});
  auto first = std::async(std::launch::async, [&] { return binder.Bind(slow.Ref(), "n1"); });
  ASSERT_TRUE(Eventually([&] { return !service.api().Requests("POST", "/binding").empty(); }));

  EXPECT_FALSE(binder.Bind(excess.Ref(), "n1"));
  EXPECT_EQ(service.Metric(R"(fairlead_binds_total{outcome="overloaded"})"), 1);
  EXPECT_THAT(service.Filter(excess), Not(IsEmpty()));

  service.api().ClearFaults();
  EXPECT_TRUE(first.get());
  EXPECT_TRUE(binder.Bind(excess.Ref(), "n1"));
}

TEST(Performer, RetriesWhatCanStillSucceedAndMatters) {
  struct Case {
    const char* name;
    decltype(Action::what) what;
    Fault fault;
    int attempt;
    Progress expected;
  };
  const std::vector<Case> cases = {
      {"ungate, for ever", action::Ungate{}, {.status = 500}, 1000, Progress::kRetry},
      {"ungate, lost reply", action::Ungate{}, {.lose_reply = true}, 1, Progress::kRetry},
      {"ungate, forbidden", action::Ungate{}, {.status = 403}, 1000, Progress::kRetry},
      {"ungate, pod gone", action::Ungate{}, {.status = 404}, 1, Progress::kDone},
      {"verify, forbidden", action::Verify{}, {.status = 403}, 1000, Progress::kRetry},
      {"verify, pod gone", action::Verify{}, {.status = 404}, 1, Progress::kDone},
      {"wake, at first", action::Wake{}, {.status = 500}, 1, Progress::kRetry},
      {"wake, at last", action::Wake{}, {.status = 500}, 4, Progress::kDone},
      {"nominate, invalid", action::Nominate{"n1"}, {.status = 400}, 1, Progress::kDone},
      {"record, pod unknown", action::RecordCharge{}, {.status = 403}, 1, Progress::kDone},
      {"evict, at last", action::Evict{}, {.status = 500}, 4, Progress::kDone},
      {"evict, budget",
       action::Evict{},
       {.status = 429, .cause = "DisruptionBudget"},
       1,
       Progress::kDone},
  };
  FakeApiServer api;
  const Pod pod{.name = "p"};
  api.Put(Kind::kPod, pod.Json());
  const auto client = kube::Client::Create(api.connection()).value();
  controller::SharedScheduler scheduler({});
  const controller::Performer perform(*client, scheduler, "test");
  for (const Case& test : cases) {
    api.Inject(test.fault);
    EXPECT_EQ(perform({pod.Ref(), test.what}, test.attempt), test.expected) << test.name;
  }
  EXPECT_THAT(api.Requests(), SizeIs(cases.size()));
}

TEST(Release, RemovesOurGateFromEveryPageOfPodsAndReportsFailures) {
  FakeApiServer api;
  for (int i = 0; i < 500; ++i) api.Put(Kind::kPod, Pod{.name = "f" + std::to_string(i)}.Json());
  api.Put(Kind::kPod, Pod{.name = "both", .gates = {"example.com/x", kOurGate}}.Json());
  api.Put(Kind::kPod, Pod{.name = "theirs", .gates = {"example.com/x"}}.Json());
  api.Put(Kind::kPod, Pod{.name = "stuck", .gates = {kOurGate}}.Json());
  api.Put(Kind::kPod, Pod{.name = "z", .requests = R"("cpu":"x")", .gates = {kOurGate}}.Json());
  api.Inject({.method = "PATCH", .target = "/stuck", .status = 403});

  const auto released = controller::ReleaseAll(*kube::Client::Create(api.connection()).value());
  ASSERT_TRUE(released) << released.error().message;
  EXPECT_EQ(released->pods, 2);
  ASSERT_THAT(released->failures, SizeIs(1));
  EXPECT_THAT(released->failures[0].message, HasSubstr("a/stuck"));
  EXPECT_THAT(*api.Get(Kind::kPod, "a/both"),
              testing::AllOf(HasSubstr("example.com/x"), Not(HasSubstr(kOurGate))));
  EXPECT_THAT(*api.Get(Kind::kPod, "a/z"), Not(HasSubstr(kOurGate)));
  EXPECT_THAT(api.Requests("PATCH"), SizeIs(3));
}

}  // namespace
}  // namespace fairlead::test
