#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;

class Workers : public testing::Test {
 protected:
  static PodInfo Driver(const std::string& queue, const std::string& name = "driver") {
    PodInfo pod = MakePod(name, queue, "cpu=1", "spark/1");
    pod.master = true;
    return pod;
  }
  static PodInfo Executor(const std::string& name, const std::string& queue = "") {
    return MakePod(name, queue, "cpu=1", "spark/1");
  }

  std::string QueueOf(const std::string& name) {
    cluster_.Settle();
    return cluster_.core()
        .Explain(cluster_.pod(name).info.ref.ns, name, cluster_.now())
        .value()
        .pod.queue;
  }

  ModelCluster cluster_{WithQueues({Leaf("default"), Leaf("etl", {.max = Spec("vcores=2")}),
                                    Leaf("ml"), Leaf("ops", {.submit_acl = Acl{{"ann"}}})})};
};

TEST_F(Workers, FollowTheirMastersQueueUnlessTheyNameOne) {
  cluster_.AddNodes(1, "cpu=8");
  cluster_.Add(Driver("etl"));
  cluster_.Settle();
  cluster_.Add(Executor("e1"));
  cluster_.Add(Executor("e2"));
  cluster_.Add(Executor("own", "ml"));
  cluster_.Add(MakePod("stranger", "", "cpu=1", "spark/2"));
  PodInfo abroad = Executor("abroad");
  abroad.ref.ns = "other";
  cluster_.Add(abroad);
  for (int life = 0; life < 2; ++life) {
    EXPECT_EQ(QueueOf("e1"), "root.etl");
    EXPECT_EQ(cluster_.Why("e2").cause, Cause::kQueueMax);
    EXPECT_EQ(QueueOf("own"), "root.ml");
    EXPECT_EQ(QueueOf("stranger"), "root.default");
    EXPECT_EQ(QueueOf("abroad"), "root.default");
    // root.etl is full, and root.default is not.
    EXPECT_EQ(cluster_.core().Admit(Executor("new")), AdmissionVerdict::kGate);
    cluster_.Restart();
  }
}

TEST_F(Workers, ThatWaitJoinAMasterThatIsSeenLaterOrRelabelled) {
  cluster_.Add(Executor("a"));
  EXPECT_EQ(QueueOf("a"), "root.default");
  cluster_.Add(Driver("etl"));
  EXPECT_EQ(QueueOf("a"), "root.etl");
  cluster_.Update("driver", [](PodInfo& pod) { pod.spec.queue = "ml"; });
  EXPECT_EQ(QueueOf("a"), "root.ml");
  cluster_.Restart();  // It sees "a" first.
  cluster_.AddNodes(1, "cpu=8");
  EXPECT_EQ(QueueOf("a"), "root.ml");
  EXPECT_EQ(cluster_.pod("a").info.charge.value().queue, "root.ml");
}

TEST_F(Workers, GiveUpAGrantButNotACharge) {
  cluster_.AddNodes(1, "cpu=8");
  cluster_.Add(Executor("bound"));
  cluster_.Settle();
  cluster_.scheduler_is_up = false;
  cluster_.Add(Executor("granted"));
  cluster_.Settle();
  ASSERT_EQ(cluster_.Queue("root.default").granted_pods, 1);
  cluster_.Add(Driver("ml"));
  EXPECT_EQ(QueueOf("granted"), "root.ml");
  EXPECT_EQ(QueueOf("bound"), "root.default");
}

TEST_F(Workers, ThatCameBoundFollowUntilTheirChargeIsOnRecord) {
  PodInfo early = Executor("early");
  early.node = "n0";  // Which is unknown yet.
  cluster_.Add(early);
  cluster_.Add(Driver("ml"));
  EXPECT_EQ(QueueOf("early"), "root.ml");
  cluster_.AddNodes(1, "cpu=8");
  cluster_.Settle();
  EXPECT_EQ(cluster_.pod("early").info.charge.value().queue, "root.ml");
}

TEST_F(Workers, FollowTheNewestMasterAndStayWhenItGoes) {
  cluster_.Add(Driver("etl", "old"));
  cluster_.RunFor(2s);
  cluster_.Add(Driver("ml", "new"));
  cluster_.Add(Executor("a"));
  cluster_.Update("old", [](PodInfo&) {});
  EXPECT_EQ(QueueOf("a"), "root.ml");
  cluster_.Finish("new");
  cluster_.Finish("old");
  cluster_.Add(Executor("orphan"));
  EXPECT_EQ(QueueOf("a"), "root.ml");
  EXPECT_EQ(QueueOf("orphan"), "root.default");
}

TEST_F(Workers, GainNoRightFromTheirMaster) {
  Settings settings = cluster_.core().settings();
  settings.identity = Identity::kServiceAccount;
  settings.root.children.back().rules.submit_acl = Acl{{"default/boss"}};
  cluster_.Reconfigure(settings);
  PodInfo driver = Driver("ops");
  driver.service_account = "boss";
  cluster_.Add(driver);
  cluster_.Add(Executor("a"));
  EXPECT_EQ(QueueOf("driver"), "root.ops");
  EXPECT_EQ(QueueOf("a"), "root.default");
}

}  // namespace
}  // namespace fairlead
