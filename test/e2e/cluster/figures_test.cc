// The commands, the API and the metrics give the same figures, and true ones.

#include <string>

#include "test/e2e/cluster/fixture.h"

namespace fairlead::rig {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Figures : public ClusterTest {
 protected:
  Figures() {
    Add(Node("small", 8));
    Start(
        {.config = "queues: [{name: data, max: {vcores: 2}, queues: [{name: etl}]}, {name: ml}]"});
  }
};

TEST_F(Figures, OfTenApplicationsUnderAParentOfTwoVcores) {
  Submit(Pod("dev/job").Queue("etl"), 10);
  AwaitRunning({{"dev/*", 2}});

  EXPECT_THAT(
      Show({"queues"}),
      AllOf(
          ContainsRegex("root.data +running +drf +1 +2\\+8 +2\\+8 +vcores +2 +2 +0 +2 +8 +0\n"),
          ContainsRegex("root.data.etl +running +drf +1 +2\\+8 +2\\+8 +vcores +2 +2 +0 +- +8 +0\n"),
          ContainsRegex("root.ml +running +drf +1 +0\\+0 .* 6\n")));

  const json::Document queues = Parse(Show({"queues", "--queue=etl", "--output=json"}));
  const json::Value etl = *queues.root()["queues"].Items().begin();
  EXPECT_EQ(etl["runningApps"].Int(), 2);
  EXPECT_EQ(etl["waitingApps"].Int(), 8);
  EXPECT_EQ(etl["headroom"]["vcores"].ToJson(), "0");
  const json::Document apps = Parse(Show({"apps", "--output=json"}));
  EXPECT_EQ(apps.root()["apps"].Items().size(), 10);
  for (const json::Value app : apps.root()["apps"].Items()) {
    EXPECT_EQ(app["headroom"]["vcores"].ToJson(), "0");
  }

  const std::string queue = R"(queue="root.data.etl")";
  EXPECT_EQ(Metric("fairlead_queue_applications", {queue, R"(state="running")"}), 2);
  EXPECT_EQ(Metric("fairlead_queue_applications", {queue, R"(state="waiting")"}), 8);
  EXPECT_EQ(fairlead().Metric("fairlead_queue_headroom", {queue, R"(resource="vcores")"}), 0);
  EXPECT_EQ(fairlead().Metric("fairlead_queue_starved", {queue}), 0);
}

TEST_F(Figures, WorkersWaitForAMasterThatFitsNoNode) {
  Submit(Pod("ml/head").Cpu("12").App("ray").Annotate("fairlead.io/role", "master"));
  Submit(Pod("ml/worker").App("ray"), 3);
  Await("the workers to wait for it",
        [&] { return fairlead().Queue("root.ml").pending_pods == 4; });
  EXPECT_THAT(Show({"explain", "ml/worker-0"}),
              AllOf(HasSubstr("(master_first)"), HasSubstr("see why ml/head waits")));
  EXPECT_THAT(Show({"explain", "ml/ray"}), HasSubstr("(fits_no_node)"));

  Add(Node("large", 32));
  AwaitRunning({{"ml/*", 4}});
  EXPECT_EQ(Parkings(), 0);
}

TEST_F(Figures, AnApplicationWaitsWhileAPodOfItIsRefused) {
  Submit(Pod("ml/good").App("fit"));
  Submit(Pod("ml/typo").Queue("lm").App("fit"));
  AwaitRunning({{"ml/*", 1}});
  EXPECT_THAT(Show({"explain", "ml/fit"}),
              AllOf(HasSubstr("1 granted or running, 1 waiting"), HasSubstr("(no_queue)"),
                    Not(HasSubstr("None of its pods waits"))));

  Finish("ml/good");
  AwaitRunning({{"ml/*", 0}});
  EXPECT_THAT(Show({"explain", "ml/fit"}), ContainsRegex("Pod: +ml/typo"));
  EXPECT_THAT(Show({"explain", "ml/good"}, 1), HasSubstr("no pod or application"));
}

}  // namespace
}  // namespace fairlead::rig
