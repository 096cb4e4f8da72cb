// Pods that kube-scheduler turns down for a cause that Fairlead cannot see.

#include "test/e2e/cluster/devices.h"
#include "test/e2e/cluster/fixture.h"

namespace fairlead::rig {
namespace {

constexpr int kSlots = 12;
constexpr int kBroken = 36;

class Parking : public ClusterTest {
 protected:
  Parking() { Add(Node("n", 4), kSlots / 4); }

  // The sound pods are the youngest of their application, so each broken one is ahead of them.
  void RunSoundPodsBehind(const Pod& broken) {
    Start({.webhook = true});
    Submit(Pod(broken).App("job"), kBroken);
    Submit(Pod("a/sound").App("job"), 3 * kSlots);
    AwaitPods("a/sound-*", Stage::kBound, kSlots);
    EXPECT_GE(Parkings(), kBroken);

    ReplaceTheSoundPods();
    StartFairlead({.webhook = true});
    ReplaceTheSoundPods();
  }

  // The broken pods have failed before, so the room that comes free is not offered to each in turn.
  void ReplaceTheSoundPods() {
    const double earlier = Parkings();
    Finish("a/sound-*");
    AwaitPods("a/sound-*", Stage::kBound, kSlots);
    EXPECT_LT(Parkings() - earlier, kBroken / 2);
  }
};

TEST_F(Parking, PodsWhoseVolumeIsInUseHoldBackNoSiblingAndStartWhenItIsFree) {
  Add(Volume{.name = "disk"});
  Add(Claim{.ns = "a", .name = "single", .volume = "disk", .access_mode = "ReadWriteOncePod"});
  Submit(Pod("a/user").Foreign().Cpu("0").On("n-0").Mount("single"));
  RunSoundPodsBehind(Pod("a/broken").Mount("single"));

  Finish("a/sound-*");
  AwaitExplanation("a/broken-7", {"(parked)", "ReadWriteOncePod"});
  Delete("a/user");
  AwaitPods("a/broken-*", Stage::kBound, 1);
}

TEST_F(Parking, APodWhoseResourceClaimFitsOnlyAReservedNodeSaysSoAndStartsWhenThatIsFree) {
  Add(Node("large", 8));
  AddDeviceClass(api());
  AddSlice(api(), "n-0", {"slow"});
  AddSlice(api(), "large", {"fast"});
  AddNamespace("a");
  // Fairlead cannot read this, and so takes either device to suit it.
  AddResourceClaim(
      api(), "a", "fast",
      Exactly({{"selectors", Cel("device.attributes['gpu.example.com'].model.startsWith('f')")}}));

  Start();
  Submit(Pod("a/resident").Spec("nodeSelector", ToJson({{kHostKey, "large"}})));
  AwaitRunning({{"a/resident", 1}});
  Submit(Pod("a/whole").Cpu("8"));
  AwaitExplanation("a/whole", {"node large is reserved"});

  Submit(Claiming(Pod("a/picky"), "fast"));
  AwaitExplanation("a/picky", {"(parked)", "offered node large", "reserved for another pod"});
  Delete("a/whole");
  AwaitPods("a/picky", Stage::kBound, 1);
}

}  // namespace
}  // namespace fairlead::rig
