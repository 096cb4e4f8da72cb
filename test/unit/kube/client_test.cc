#include "pkg/kube/client.h"

#include <future>
#include <mutex>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/kube/events.h"
#include "pkg/kube/leases.h"
#include "pkg/kube/requests.h"
#include "pkg/kube/transport/rate_limiter.h"
#include "test/harness/support/eventually.h"
#include "test/harness/support/fake_api_server.h"
#include "test/harness/support/json_text.h"
#include "test/harness/support/scratch.h"

namespace fairlead::kube {
namespace {

using namespace std::chrono_literals;
using test::Eventually;
using testing::ElementsAre;
using testing::HasSubstr;
using Kind = ApiError::Kind;
using Outcome = BindResult::Outcome;

const PodRef kPod{"u1", "ns", "p"};
const ChargeRecord kCharge{.queue = "root.a", .application = "job/x", .user = "ns"};

class Api : public testing::Test {
 protected:
  Api() {
    server_.Put(test::Kind::kPod, R"({"metadata":{"uid":"u1","namespace":"ns","name":"p"}})");
    Connect(server_.connection());
  }

  void Connect(Connection connection, ClientOptions options = {}) {
    options.observer = [this](std::string_view operation, int status) {
      const std::scoped_lock lock(mutex_);
      observed_.push_back(std::format("{} {}", operation, status));
    };
    client_ = Client::Create(std::move(connection), std::move(options)).value();
  }

  PodInfo Stored() { return GetPod(*client_, kPod).value().value(); }
  void PatchPod(std::string_view patch) { server_.Patch(test::Kind::kPod, "ns/p", patch); }

  test::FakeApiServer server_;
  std::mutex mutex_;
  std::vector<std::string> observed_;
  std::unique_ptr<Client> client_;
};

TEST_F(Api, RetriesWhenToldToAndReportsEachAttempt) {
  server_.Inject({.status = 429, .retry_after_seconds = 0});
  server_.Inject({.status = 503, .retry_after_seconds = 0});
  EXPECT_TRUE(Wake(*client_, kPod, {}));
  server_.Inject({.status = 500});
  EXPECT_EQ(Wake(*client_, kPod, {}).error().message, "wake: HTTP 500: injected fault");
  EXPECT_THAT(observed_, ElementsAre("wake 429", "wake 503", "wake 200", "wake 500"));
}

TEST_F(Api, RetriesAreBoundedInNumberAndTime) {
  server_.Inject({.status = 429, .retry_after_seconds = 3'600});
  EXPECT_EQ(Wake(*client_, kPod, {}).error().kind, Kind::kRejected);
  EXPECT_EQ(observed_.size(), 1);
  server_.Inject({.times = -1, .status = 429, .retry_after_seconds = 0});
  EXPECT_EQ(Wake(*client_, kPod, {}).error().status, 429);
  EXPECT_EQ(observed_.size(), 1 + 10);
}

TEST_F(Api, ARotatedTokenIsPickedUpAfterOne401) {
  test::Scratch files;
  Connection connection = server_.connection();
  connection.token_file = files.Write("token", connection.token);
  Connect(connection);
  server_.RequireToken("rotated");
  EXPECT_EQ(Wake(*client_, kPod, {}).error().status, 401);
  files.Write("token", "rotated");
  EXPECT_TRUE(Wake(*client_, kPod, {}));
  EXPECT_THAT(observed_, ElementsAre("wake 401", "wake 401", "wake 200"));
}

TEST(ApiClient, BadSettingsFailAtCreation) {
  const http::Url plain = http::Url::Parse("http://api.invalid").value();
  EXPECT_THAT(Client::Create({.server = plain, .token = "t"}).error().message,
              HasSubstr("use https"));
  EXPECT_THAT(Client::Create({.server = {.tls = true}, .tls = {.ca_pem = "x"}}).error().message,
              HasSubstr("no PEM certificate"));
}

TEST_F(Api, ABusyPoolHoldsBackAllButTheLeaseAndShutdownEndsTheCalls) {
  Connect(server_.connection(), {.connections = 1, .timeout = 1h});
  server_.Inject({.method = "PATCH", .delay = 1h});
  auto stuck = std::async(std::launch::async, [&] { return Wake(*client_, kPod, {}); });
  ASSERT_TRUE(Eventually([&] { return server_.Requests("PATCH").size() == 1; }));
  EXPECT_THAT(client_->Send({.target = "/api/v1/pods", .patience = 1ms}).error().message,
              HasSubstr("are busy"));
  EXPECT_TRUE(GetLease(*client_, "ns", "lock"));

  client_->Shutdown();
  EXPECT_EQ(stuck.get().error().kind, Kind::kUnknown);
  EXPECT_EQ(Wake(*client_, kPod, {}).error().kind, Kind::kRejected);
}

TEST_F(Api, ManyThreadsShareAFewConnections) {
  Connect(server_.connection(), {.connections = 3});
  std::vector<std::jthread> callers(12);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int call = 0; call < 20; ++call) EXPECT_EQ(Stored().ref, kPod);
    });
  }
  callers.clear();
  EXPECT_EQ(server_.Requests().size(), 12 * 20);
}

TEST_F(Api, TheRateLimitHoldsBackAllButTheLease) {
  Connect(server_.connection(), {.qps = 0.001});
  EXPECT_TRUE(Wake(*client_, kPod, {}));
  EXPECT_THAT(Wake(*client_, kPod, {}).error().message, HasSubstr("over our limit"));
  EXPECT_TRUE(GetLease(*client_, "ns", "lock"));
}

TEST(RateLimiter, AllowsOneSecondsBurstAndThenPaces) {
  RateLimiter limiter(4);
  const Instant start(1h);
  for (int call = 0; call < 4; ++call) EXPECT_EQ(limiter.Reserve(start, start), start);
  EXPECT_EQ(limiter.Reserve(start, start + 249ms), std::nullopt);
  EXPECT_EQ(limiter.Reserve(start, start + 1s), start + 250ms);
  EXPECT_EQ(limiter.Reserve(start, start + 1s), start + 500ms);
  EXPECT_EQ(limiter.Reserve(start + 1min, start + 1min), start + 1min);
}

TEST_F(Api, BindStoresTheChargeInTheSameWrite) {
  EXPECT_EQ(Bind(*client_, kPod, "n1", kCharge).outcome, Outcome::kBound);
  EXPECT_EQ(server_.Requests().size(), 1);
  EXPECT_EQ(Stored().node, "n1");
  EXPECT_EQ(Stored().charge, kCharge);
}

TEST_F(Api, ABindWhoseReplyIsLostIsUnknownAndThenAConflict) {
  server_.Inject({.target = "/binding", .lose_reply = true});
  EXPECT_EQ(Bind(*client_, kPod, "n1", kCharge).outcome, Outcome::kUnknown);
  EXPECT_EQ(Bind(*client_, kPod, "n2", kCharge).outcome, Outcome::kConflict);
  EXPECT_EQ(Stored().node, "n1");
}

TEST_F(Api, ABindIsRejectedOnlyIfNoAttemptCanHaveWorked) {
  server_.Inject({.status = 403});
  EXPECT_EQ(Bind(*client_, kPod, "n1", {}).outcome, Outcome::kRejected);
  server_.Inject({.status = 504, .retry_after_seconds = 0});
  server_.Inject({.status = 403});
  EXPECT_EQ(Bind(*client_, kPod, "n1", {}).outcome, Outcome::kUnknown);

  Connection distrustful = server_.connection();
  distrustful.tls.server_name = "other.example";
  Connect(distrustful);
  EXPECT_EQ(Bind(*client_, kPod, "n1", {}).outcome, Outcome::kRejected);
}

TEST_F(Api, NoWriteReachesALaterPodOfTheSameName) {
  const PodRef earlier{"u0", "ns", "p"};
  const std::optional<std::string> before = server_.Get(test::Kind::kPod, "ns/p");
  for (const ApiResult<Version>& result :
       {Ungate(*client_, earlier), Wake(*client_, earlier, {}), Nominate(*client_, earlier, "n1"),
        RecordCharge(*client_, earlier, kCharge),
        MarkForPreemption(*client_, earlier, TimePoint())}) {
    EXPECT_EQ(result.error_or(ApiError{}).kind, Kind::kGone);
  }
  EXPECT_EQ(Evict(*client_, earlier).error_or(ApiError{}).kind, Kind::kGone);
  EXPECT_EQ(Bind(*client_, earlier, "n1", {}).outcome, Outcome::kRejected);
  EXPECT_EQ(server_.Get(test::Kind::kPod, "ns/p"), before);
}

TEST_F(Api, GetPodByNameTakesAnyUidAndAsksOnlyOfNames) {
  EXPECT_EQ(GetPodByName(*client_, "ns", "p").value().value_or(PodInfo{}).ref, kPod);
  for (const char* name : {"other", "..", "job/p", ""}) {
    EXPECT_FALSE(GetPodByName(*client_, "ns", name).value()) << name;
  }
  EXPECT_THAT(observed_, ElementsAre("get_pod 200", "get_pod 404"));
}

TEST_F(Api, GetPodGivesNoneForAPodThatIsGoneReplacedOrFinished) {
  EXPECT_FALSE(GetPod(*client_, {"u1", "ns", "other"}).value());
  EXPECT_FALSE(GetPod(*client_, {"u0", "ns", "p"}).value());
  PatchPod(R"({"spec":{"priority":"high"}})");
  EXPECT_THAT(GetPod(*client_, kPod).error().message, HasSubstr("Pod.spec.priority"));
  PatchPod(R"({"status":{"phase":"Failed"}})");
  EXPECT_FALSE(GetPod(*client_, kPod).value());
}

TEST_F(Api, PatchesChangeOnlyWhatTheyName) {
  PatchPod(R"({"spec":{"schedulingGates":[{"name":"fairlead.io/queue"},{"name":"other"}]}})");
  ASSERT_TRUE(Ungate(*client_, kPod));
  EXPECT_EQ(server_.Requests("PATCH").back().content_type,
            "application/strategic-merge-patch+json");
  ASSERT_TRUE(Nominate(*client_, kPod, "n1"));
  EXPECT_THAT(server_.Requests("PATCH").back().target, testing::EndsWith("/pods/p/status"));
  ASSERT_TRUE(MarkForPreemption(*client_, kPod, TimePoint(15s)));
  ASSERT_TRUE(Wake(*client_, kPod, TimePoint(1us)));
  EXPECT_THAT(server_.Get(test::Kind::kPod, "ns/p").value(),
              HasSubstr(R"({"fairlead.io/preempt-at":"1970-01-01T00:00:15Z",)"
                        R"("fairlead.io/woken-at":"1970-01-01T00:00:00.000001Z"})"));
  EXPECT_FALSE(Stored().gated);
  EXPECT_TRUE(Stored().gated_by_others);
  EXPECT_EQ(Stored().nominated_node, "n1");

  ASSERT_TRUE(Nominate(*client_, kPod, ""));
  ASSERT_TRUE(MarkForPreemption(*client_, kPod, std::nullopt));
  EXPECT_EQ(Stored().nominated_node, "");
  EXPECT_FALSE(Stored().preempt_at);

  PatchPod(R"({"spec":{"nodeName":"n1"}})");
  ASSERT_TRUE(RecordCharge(*client_, kPod, kCharge));
  EXPECT_EQ(Stored().charge, kCharge);
}

TEST_F(Api, EvictTellsABudgetFromThrottling) {
  server_.Inject({.status = 429, .retry_after_seconds = 0, .cause = "DisruptionBudget"});
  EXPECT_EQ(Evict(*client_, kPod).error().kind, Kind::kBudget);
  server_.Inject({.status = 429, .retry_after_seconds = 0});
  EXPECT_TRUE(Evict(*client_, kPod));
  EXPECT_THAT(observed_, ElementsAre("evict 429", "evict 429", "evict 201"));
  EXPECT_TRUE(Stored().terminating);
}

TEST_F(Api, AnEventsNoteIsCutBetweenCharacters) {
  const std::string kept(1'023, 'a');
  ASSERT_TRUE(CreateEvent(*client_, kPod, {.reason = "Waiting", .note = kept + "é"}));
  const json::Document event = test::Parsed(server_.List(test::Kind::kEvent).at(0));
  EXPECT_EQ(event.root()["note"].View(), kept);
  EXPECT_EQ(event.root()["regarding"]["uid"].View(), "u1");
}

TEST_F(Api, AnnotatesANodeAndReadsALease) {
  server_.Put(test::Kind::kNode, R"({"metadata":{"name":"n1"}})");
  ASSERT_TRUE(AnnotateNode(*client_, "n1", "k", "v"));
  EXPECT_THAT(server_.Get(test::Kind::kNode, "n1").value(),
              HasSubstr(R"("annotations":{"k":"v"})"));

  EXPECT_EQ(GetLease(*client_, "ns", "lock").value(), std::nullopt);
  server_.Put(test::Kind::kLease, R"({"metadata":{"namespace":"ns","name":"lock"},"spec":{
    "holderIdentity":"a_1","leaseDurationSeconds":10,"renewTime":"1970-01-01T00:00:01.500000Z"}})");
  EXPECT_EQ(GetLease(*client_, "ns", "lock").value(), (Lease{"a_1", 10s, TimePoint(1'500ms)}));
}

}  // namespace
}  // namespace fairlead::kube
