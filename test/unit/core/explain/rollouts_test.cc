#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

class Rollout : public testing::Test {
 protected:
  Rollout() { cluster_.AddNodes(1, "cpu=8"); }

  // The pod DEPLOYMENT-HASH-SUFFIX. It returns the remedy if the pod has to wait.
  std::string Add(const std::string& deployment, const std::string& hash, const std::string& suffix,
                  const std::string& application = "", std::string_view request = "cpu=1") {
    const std::string set = deployment + '-' + hash;
    const std::string name = set + '-' + suffix;
    PodInfo pod =
        MakePod(name, "a", request, application.empty() ? "replicaset/" + set : application);
    pod.labels["pod-template-hash"] = hash;
    pod.owner = OwnerRef{"apps/v1", "ReplicaSet", set, set};
    cluster_.Add(pod);
    cluster_.RunFor(5s);
    return cluster_.NodeOf(name).empty() ? cluster_.Explain(name).remedy : "";
  }

  ModelCluster cluster_{WithQueues({Leaf("a", {.max = Spec("vcores=2")})})};
};

TEST_F(Rollout, AtTheMaximumIsToldAboutMaxSurge) {
  Add("web", "old", "a");
  Add("web", "old", "b");
  EXPECT_THAT(Add("web", "new", "a"), HasSubstr("maxSurge: 0 and maxUnavailable: 1"));
  EXPECT_THAT(cluster_.pod("web-new-a").events,
              Contains(Field(&action::Notify::note, HasSubstr("maxSurge"))));
  cluster_.Restart();
  cluster_.Settle();
  EXPECT_THAT(cluster_.Explain("web-new-a").detail, HasSubstr("Deployment web is rolling out"));
}

TEST_F(Rollout, IsFoundWithinANamedApplication) {
  Add("web", "old", "a", "shop");
  Add("web", "old", "b", "shop");
  EXPECT_THAT(Add("web", "new", "a", "shop"), HasSubstr("maxSurge"));
  EXPECT_THAT(Add("cart", "new", "a", "shop"), testing::EndsWith("or raise its max"));
}

TEST_F(Rollout, IsNotScalingUpNorANamesakeNorAPodThatIsTooLarge) {
  Add("web", "v1", "a");
  Add("web-api", "v0", "a");
  EXPECT_THAT(Add("web", "v1", "b"), testing::EndsWith("or raise its max"));
  const std::string too_large = Add("web", "v2", "a", "", "cpu=3");
  EXPECT_THAT(too_large, HasSubstr("waiting will not help"));
  EXPECT_THAT(too_large, Not(HasSubstr("maxSurge")));
}

}  // namespace
}  // namespace fairlead
