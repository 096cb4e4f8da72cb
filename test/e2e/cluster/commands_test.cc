// fairlead queues, apps, nodes and explain.

#include <string>

#include "test/e2e/cluster/fixture.h"

namespace fairlead::rig {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Commands : public ClusterTest {
 protected:
  // Two of the Job's three pods fill root.data, at 1.5 vcores each.
  Commands() {
    Add(Node("fast", 8).Speed("1.5").Label("pool", "batch"));
    Start(
        {.config = "queues: [{name: data, max: {vcores: 4}, queues: [{name: etl}]}, {name: web}]"});
    Submit(Pod("dev/load").Queue("etl").Label("batch.kubernetes.io/job-name", "load"), 2);
    AwaitRunning({{"dev/*", 2}});
    Submit(Pod("dev/load-2").Queue("etl").Label("batch.kubernetes.io/job-name", "load"));
    Submit(Pod("dev/typo").Queue("elt"));
    AwaitRunning({{"dev/*", 2}});
  }
};

TEST_F(Commands, ShowTheClusterAndSayWhyAPodWaitsUntilItRuns) {
  EXPECT_THAT(
      Show({"queues", "--queue=data"}),
      AllOf(ContainsRegex("root.data +running +drf +1 +1\\+0 +2\\+1 +vcores +3 +4 +0 +4 +1.5"),
            Not(HasSubstr("root.web"))));
  EXPECT_THAT(Show({"queues"}), Not(ContainsRegex(" pods +[0-9]")));  // No queue limits them.
  EXPECT_THAT(Show({"apps", "-n", "dev", "--waiting"}),
              ContainsRegex("dev +job/load +root.data.etl +2\\+1 +3,0 +1,.* queue_max\n"));
  EXPECT_EQ(Show({"apps", "--queue=web"}), "No applications found.\n");
  EXPECT_THAT(Show({"apps", "--unplaced"}), ContainsRegex("dev +typo .* no_queue .*elt"));
  EXPECT_THAT(Show({"nodes", "-l", "pool=batch"}),
              ContainsRegex("fast +usable +- +1.5 +override +3 +2/8 "));

  const auto names_the_maximum = AllOf(ContainsRegex("Cause: .*root.data.*\\(queue_max\\)"),
                                       HasSubstr("Detail:"), HasSubstr("Remedy:"));
  EXPECT_THAT(Show({"explain", "dev/load-2"}), names_the_maximum);
  EXPECT_THAT(Show({"explain", "dev/job/load"}),
              AllOf(ContainsRegex("Next pod: +dev/load-2"), names_the_maximum));
  EXPECT_EQ(Parse(Show({"explain", "dev/load-2", "--output=json"}))
                .root()["explanation"]["figures"]
                .ToJson(),
            R"({"resource":"vcores","used":3,"asked":1.5,"limit":4})");
  EXPECT_THAT(Show({"explain", "dev/load"}, 1), HasSubstr("did you mean dev/job/load"));

  Finish("dev/load-0");
  AwaitRunning({{"dev/load-2", 1}});
  EXPECT_THAT(Show({"explain", "dev/load-2"}),
              AllOf(ContainsRegex("State: +running, on fast"), Not(HasSubstr("Cause:"))));
}

}  // namespace
}  // namespace fairlead::rig
