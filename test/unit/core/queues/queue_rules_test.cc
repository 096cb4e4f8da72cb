#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

auto From(std::string ns) {
  return [ns = std::move(ns)](PodInfo& pod) { pod.ref.ns = ns; };
}
void AsMaster(PodInfo& pod) { pod.master = true; }

Settings Capacities(std::vector<QueueSettings> queues, Policy policy = Policy::kCapacity) {
  Settings settings = WithQueues(std::move(queues));
  settings.root.rules.policy = policy;
  return settings;
}

TEST(Capacity, QueuesShareByTheirGuaranteesAndStretchToTheirMaximum) {
  ModelCluster cluster(
      Capacities({Leaf("a", {.capacity = Spec("25%"), .max_capacity = Spec("50%")}),
                  Leaf("b", {.capacity = Spec("75%")})}));
  cluster.AddNodes(2, "cpu=8");
  cluster.AddJob("a", "a", 16);
  cluster.AddJob("b", "b", 12);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(4));
  for (const std::string& name : cluster.Bound("b")) cluster.Finish(name);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(8));
}

TEST(Capacity, PriorityDecidesAmongThoseOnTheSameSideOfTheirGuarantee) {
  ModelCluster cluster(Capacities(
      {Leaf("a", {.capacity = Spec("25%")}), Leaf("b", {.priority = 1, .capacity = Spec("25%")}),
       Leaf("idle", {.capacity = Spec("50%")})},
      Policy::kCapacityPriority));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("a", "a", 8);
  cluster.AddJob("b", "b", 8);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound("a"), SizeIs(2));
  EXPECT_THAT(cluster.Bound("b"), SizeIs(6));
}

TEST(UserLimits, TwoUsersSplitAFifoQueue) {
  ModelCluster cluster(Capacities({Leaf("q", {.policy = Policy::kFifo,
                                              .capacity = Spec("100%"),
                                              .user_limits = UserLimits{.minimum_percent = 50}})}));
  cluster.AddNodes(1, "cpu=12");
  cluster.AddJob("ann", "q", 20, "cpu=1", From("ann"));
  cluster.AddJob("bob", "q", 20, "cpu=1", From("bob"));
  cluster.Settle();
  // The limit is 6, and a user at it may still take one more.
  EXPECT_THAT(cluster.Bound("ann"), SizeIs(7));
  EXPECT_THAT(cluster.Bound("bob"), SizeIs(5));
}

TEST(UserLimits, TheFactorCapsALoneUserAndLiftsAsPodsFinish) {
  ModelCluster cluster(
      Capacities({Leaf("q", {.capacity = Spec("25%"), .user_limits = UserLimits{.factor = 2}}),
                  Leaf("idle", {.capacity = Spec("75%")})}));
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("job", "q", 16);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(9));  // Twice the guarantee of 4, and one over.
  EXPECT_EQ(cluster.Why("job-9").cause, Cause::kUserLimit);
  cluster.Finish("job-0");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(9));
}

TEST(AppLimits, HoldPerQueueAndPerUserAndReleaseByStartTime) {
  Settings settings = WithQueues({Leaf("q", {.max_running_apps = 2})});
  settings.max_running_apps_per_user = 1;
  ModelCluster cluster(settings);
  cluster.AddNodes(1, "cpu=32");
  for (const auto& [app, user] :
       {std::pair{"a1", "u1"}, {"a2", "u1"}, {"b1", "u2"}, {"c1", "u3"}}) {
    cluster.AddJob(app, "q", 1, "cpu=1", From(user));
    cluster.RunFor(1s);
  }
  PodInfo executor = MakePod("a1-later", "q", "cpu=1", "a1");
  executor.ref.ns = "u1";
  cluster.Add(executor);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("a1-0", "a1-later", "b1-0"));
  EXPECT_EQ(cluster.Why("c1-0").text, "queue root.q runs its maximum of applications");

  cluster.Restart();
  cluster.Finish("a1-0");
  cluster.Finish("a1-later");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("a2-0", "b1-0"));
}

TEST(AppLimits, APodThatAloneIsOverTheMaximumTakesNoPlace) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=50%"), .max_running_apps = 1})}));
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("large", "q", 1, "cpu=5");
  cluster.AddJob("small", "q", 1);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("small-0"));
  EXPECT_EQ(cluster.Why("large-0").cause, Cause::kQueueMax);

  cluster.Finish("small-0");
  cluster.AddNode(MakeNode("more", "cpu=2"));
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("large-0"));
}

struct Drivers {
  int cpus;
  int apps;
};
class MasterShare : public testing::TestWithParam<Drivers> {};

TEST_P(MasterShare, DriversNeverStarveTheirExecutors) {
  ModelCluster cluster;
  cluster.AddNodes(1, std::format("cpu={}", GetParam().cpus));
  int finished = 0;
  cluster.on_bound = [&](const PodInfo& pod) {
    if (pod.master) {
      cluster.Add(MakePod(pod.application + "-executor", "", "cpu=2", pod.application));
      return;
    }
    ++finished;
    cluster.pod(pod.ref.uid).ends = cluster.pod(pod.application + "-0").ends = cluster.now() + 1s;
  };
  for (int i = 0; i < GetParam().apps; ++i) {
    cluster.AddJob(std::format("spark{}", i), "", 1, "cpu=1", AsMaster);
  }
  cluster.RunFor(2min);
  EXPECT_EQ(finished, GetParam().apps);
}

INSTANTIATE_TEST_SUITE_P(Masters, MasterShare, testing::Values(Drivers{3, 2}, Drivers{12, 100}),
                         [](const auto& test) { return std::to_string(test.param.apps); });

TEST(Masters, OnlyTheFirstMayExceedAShare) {
  ModelCluster cluster(WithQueues({Leaf("a"), Leaf("b"), Leaf("c")}));
  cluster.AddNodes(1, "cpu=16");
  cluster.AddJob("a1", "a", 1, "cpu=9", AsMaster);  // Over its queue's share and the cluster's.
  cluster.AddJob("b1", "b", 1, "cpu=4", AsMaster);
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("a1-0"));
  EXPECT_EQ(cluster.Why("b1-0").text, "masters would exceed their share of the cluster");

  cluster.Finish("a1-0");
  cluster.AddJob("b2", "b", 1, "cpu=1", AsMaster);
  cluster.AddJob("c1", "c", 1);
  cluster.Settle();
  EXPECT_EQ(cluster.Why("b2-0").text, "masters would exceed their share of queue root.b");
  cluster.Finish("c1-0");  // The share doubles.
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), ElementsAre("b1-0", "b2-0"));
}

TEST(Masters, WorkersWaitForTheirOwn) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=8");
  cluster.AddJob("first", "", 1, "cpu=4", AsMaster);
  cluster.Settle();
  PodInfo head = MakePod("ray-head", "", "cpu=1", "ray");
  head.master = true;
  cluster.Add(head);
  cluster.AddJob("ray", "", 8);
  cluster.Settle();
  EXPECT_EQ(cluster.Why("ray-0").cause, Cause::kMasterFirst);
  cluster.Finish("first-0");
  cluster.Settle();
  EXPECT_THAT(cluster.Bound(), SizeIs(8));
  EXPECT_THAT(cluster.Bound(), Contains("ray-head"));
}

// The queue that a pod is charged to, or why it has none.
std::string Placed(ModelCluster& cluster, const std::string& ns, const std::string& queue) {
  const std::string name = std::format("pod{}", cluster.pods().size());
  cluster.AddNodes(1, "cpu=64");
  cluster.AddJob(name, queue, 1, "cpu=1", From(ns));
  cluster.Settle();
  const Boxed<ChargeRecord>& charge = cluster.pod(name + "-0").info.charge;
  return charge ? charge->queue : cluster.Why(name + "-0").text;
}

TEST(Placement, ByFullPathOrUniqueLastComponent) {
  ModelCluster cluster(
      WithQueues({Parent("x", {}, {Leaf("etl"), Leaf("dev")}), Parent("y", {}, {Leaf("dev")})}));
  cluster.AddNamespace({.name = "routed", .queue = "root.y.dev"});
  EXPECT_EQ(Placed(cluster, "team", "etl"), "root.x.etl");
  EXPECT_EQ(Placed(cluster, "team", "root.x.dev"), "root.x.dev");
  EXPECT_EQ(Placed(cluster, "routed", ""), "root.y.dev");
  EXPECT_EQ(Placed(cluster, "team", ""), "root.team");
  EXPECT_EQ(Placed(cluster, "team", "dev"),
            "queue name \"dev\" is ambiguous; use one of root.x.dev, root.y.dev");
  EXPECT_EQ(Placed(cluster, "team", "elt"),
            "unknown queue \"elt\"; candidates: root.x.etl, root.x.dev, root.y.dev");
  EXPECT_EQ(Placed(cluster, "team", "y"),
            "queue root.y is a parent, and pods go in leaves; candidates: root.y.dev");
  EXPECT_THAT(Placed(cluster, "other", "root.team"), HasSubstr("unknown queue"));
}

TEST(Placement, RulesAreTriedInOrder) {
  Settings settings =
      WithQueues({Leaf("default"), Leaf("ops"), Leaf("vip"), Parent("users", {}, {})});
  settings.placement = {{.users = {"banned"}},
                        {.queue = "%specified", .default_is_unspecified = true},
                        {.groups = {"board"}, .queue = "vip"},
                        {.queue = "%secondary_group"},
                        {.groups = {"staff"}, .queue = "root.users.%user", .create = true},
                        {.queue = "default"}};
  ModelCluster cluster(settings);
  cluster.AddNamespace({.name = "n1", .groups = {"staff", "board"}});
  cluster.AddNamespace({.name = "n2", .groups = {"staff", "nowhere", "ops"}});
  cluster.AddNamespace({.name = "n3", .user = "first.last", .groups = {"staff"}});
  EXPECT_EQ(Placed(cluster, "n1", "ops"), "root.ops");
  EXPECT_EQ(Placed(cluster, "n1", "default"), "root.vip");
  EXPECT_EQ(Placed(cluster, "n2", ""), "root.ops");
  EXPECT_EQ(Placed(cluster, "n3", ""), "root.users.first_dot_last");
  EXPECT_EQ(Placed(cluster, "n4", "root.users.first_dot_last"), "root.default");
  EXPECT_EQ(Placed(cluster, "banned", "ops"), "no placement rule gives user banned a queue");
}

TEST(Placement, CreatedQueuesTakeTheTemplateAreBoundedAndGoWhenIdle) {
  QueueSettings users = Parent("users", {}, {});
  users.leaf_template = QueueRules{.weight = 7};
  users.max_created_children = 1;
  Settings settings = WithQueues({users});
  settings.placement = {{.queue = "root.users.%user", .create = true}};
  ModelCluster cluster(settings);
  EXPECT_EQ(Placed(cluster, "ann", ""), "root.users.ann");
  EXPECT_THAT(Placed(cluster, "bob", ""), HasSubstr("maximum of 1 created queues"));
  cluster.Restart();
  EXPECT_EQ(cluster.Queue("root.users.ann").weight, 7);
  EXPECT_EQ(cluster.Queue("root.users.ann").state, QueueState::kRunning);

  cluster.Finish("pod0-0");
  cluster.RunFor(61s);
  EXPECT_THAT(cluster.QueuePaths(), ElementsAre("root", "root.users", "root.users.bob"));
  EXPECT_THAT(cluster.Bound(), ElementsAre("pod1-0"));
}

TEST(Placement, ACreatedQueueMayBeAsDeepAsADeclaredOne) {
  ModelCluster cluster(
      {.placement = {{.queue = "%specified", .create = true, .create_parents = true}}});
  const std::string sixteen_levels = "a.b.c.d.e.f.g.h.i.j.k.l.m.n.o.p";
  EXPECT_EQ(Placed(cluster, "team", sixteen_levels), "root." + sixteen_levels);
  EXPECT_THAT(Placed(cluster, "team", "z." + sixteen_levels), HasSubstr("not a valid queue path"));
}

TEST(Placement, AnAclIsInheritedAndIdentityComesFromTheNamespace) {
  Settings settings =
      WithQueues({Parent("prod", {.submit_acl = Acl{.groups = {"sre"}}},
                         {Leaf("web", {.submit_acl = Acl{.users = {"shop/default"}}}), Leaf("db")}),
                  Leaf("open")});
  settings.identity = Identity::kServiceAccount;
  ModelCluster cluster(settings);
  cluster.AddNamespace({.name = "oncall", .groups = {"sre"}});
  EXPECT_EQ(Placed(cluster, "oncall", "web"), "root.prod.web");
  EXPECT_EQ(Placed(cluster, "shop", "web"), "root.prod.web");
  EXPECT_EQ(Placed(cluster, "shop", "db"),
            "user shop/default may not submit to queue root.prod.db");
  EXPECT_EQ(Placed(cluster, "shop", "open"), "root.open");
}

TEST(Placement, ALargestContainerHoldsForDescendants) {
  ModelCluster cluster(
      WithQueues({Parent("p", {.max_container = Spec("vcores=0.5")}, {Leaf("q")})}));
  EXPECT_EQ(Placed(cluster, "team", "q"), "queue root.p takes no pod with more than 0.5 vcores");
}

TEST(Admission, GatesOnlyWhatWouldWaitAndLeavesNoTrace) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=2")}), Leaf("b")}));
  cluster.AddNodes(1, "cpu=4");
  cluster.core().SetActive(false, cluster.now());  // As a standby.
  const auto admit = [&](const std::string& queue, std::string_view request) {
    return cluster.core().Admit(MakePod("", queue, request));
  };
  EXPECT_EQ(admit("a", "cpu=2"), AdmissionVerdict::kLetThrough);
  EXPECT_EQ(admit("", "cpu=1"), AdmissionVerdict::kLetThrough);
  EXPECT_THAT(cluster.QueuePaths(), ElementsAre("root", "root.a", "root.b"));

  cluster.AddJob("gated", "a", 5, "cpu=1", Gate);
  cluster.AddJob("visible", "a", 2);
  EXPECT_EQ(admit("a", "cpu=1"), AdmissionVerdict::kGate);
  EXPECT_EQ(admit("b", "cpu=2"), AdmissionVerdict::kLetThrough);
  EXPECT_EQ(admit("b", "cpu=3"), AdmissionVerdict::kGate);
  EXPECT_FALSE(admit("c", "cpu=1"));
}

TEST(Admission, RefusesWhatWouldGetRoundALimit) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=4"), .max_apps = 1})}));
  cluster.AddNode(MakeNode("n", "cpu=8", 2));
  cluster.AddJob("job", "a", 1);
  cluster.Settle();
  Scheduler& core = cluster.core();
  EXPECT_EQ(core.Admit(MakePod("more", "a", "cpu=1", "job")), AdmissionVerdict::kLetThrough);
  EXPECT_EQ(core.Admit(MakePod("second", "a")).error().text,
            "queue root.a has its maximum of 1 applications");
  EXPECT_TRUE(core.AdmitResize(MakePod("job-0", "a", "cpu=2")));
  EXPECT_FALSE(core.AdmitResize(MakePod("job-0", "a", "cpu=2001m")));
}

TEST(Admission, ResizesThatComeTogetherDoNotShareTheHeadroom) {
  ModelCluster cluster(WithQueues({Leaf("a", {.max = Spec("vcores=10")})}));
  cluster.AddNodes(1, "cpu=32");
  cluster.AddJob("job", "a", 2);
  cluster.Settle();
  cluster.core().ExpectResize(MakePod("job-0", "a", "cpu=7"), cluster.now());
  cluster.Update("job-0", [](PodInfo&) {});  // An event from before the resize.
  EXPECT_FALSE(cluster.core().AdmitResize(MakePod("job-1", "a", "cpu=7")));

  cluster.RunFor(3s);  // The first was never made.
  EXPECT_EQ(cluster.Queue("root.a").used, Charged("vcores=2,pods=2"));
}

int64_t Visible(const ModelCluster& cluster) {
  return std::ranges::count_if(cluster.pods(), [](const auto& entry) {
    return !entry.second.info.gated && entry.second.info.node.empty();
  });
}

TEST(Autoscalers, SeeNoMoreThanTheQueueCouldUse) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=9")})}));
  cluster.AddNodes(1, "cpu=2");
  cluster.AddJob("driver", "q", 1);
  cluster.AddJob("executor", "q", 5, "cpu=8", Gate);
  cluster.RunFor(1min);
  EXPECT_EQ(Visible(cluster), 1);

  cluster.AddNode(MakeNode("bought", "cpu=8"));
  cluster.RunFor(1min);
  EXPECT_THAT(cluster.Bound("executor"), SizeIs(1));
  EXPECT_EQ(Visible(cluster), 0);
}

TEST(Autoscalers, SeeABoundedNumberOfEachShape) {
  ModelCluster cluster({.autoscaler_visible_pods = 3});
  cluster.AddNodes(1, "cpu=1");
  cluster.AddJob("small", "", 20, "cpu=1", Gate);
  cluster.AddJob("large", "", 20, "cpu=4", Gate);
  cluster.RunFor(1min);
  EXPECT_EQ(Visible(cluster), 6);
}

// A leader and a worker, each of which fills a node.
void AddGroup(ModelCluster& cluster, const std::string& name, int64_t gang_size = 0) {
  for (const bool master : {true, false}) {
    PodInfo pod = MakePod(name + (master ? "-leader" : "-worker"), "q", "cpu=1,x.io/gpu=8", name);
    pod.master = master;
    pod.gated = true;
    pod.spec.gang_size = gang_size;
    cluster.Add(pod);
  }
  cluster.RunFor(2s);
}

TEST(Autoscalers, SeeAnApplicationThatOnlyTheMasterShareHoldsBack) {
  for (const auto& [nodes, gang_size] : {std::pair(2, 0), {3, 0}, {2, 2}, {3, 2}}) {
    SCOPED_TRACE(std::format("{} nodes, gangs of {}", nodes, gang_size));
    ModelCluster cluster(WithQueues({Leaf("q")}));
    cluster.AddNodes(nodes, "cpu=8,x.io/gpu=8");
    AddGroup(cluster, "first", gang_size);
    AddGroup(cluster, "second", gang_size);
    EXPECT_EQ(cluster.Why("second-leader").cause, Cause::kMasterShare);
    EXPECT_THAT(cluster.Bound(), ElementsAre("first-leader", "first-worker"));
    EXPECT_EQ(Visible(cluster), 2);

    cluster.AddNodes(4, "cpu=8,x.io/gpu=8");
    cluster.RunFor(2s);
    EXPECT_THAT(cluster.Bound(), SizeIs(4));
  }
}

TEST(Autoscalers, SeeNoMoreMastersThanTheirShareOfAMaximum) {
  ModelCluster cluster(WithQueues({Leaf("q", {.max = Spec("vcores=8")})}));
  cluster.AddNodes(1, "cpu=2");
  cluster.AddJob("executor", "q", 1);
  for (int i = 0; i < 8; ++i) {
    cluster.AddJob(std::format("driver{}", i), "q", 1, "cpu=1",
                   [](PodInfo& pod) { pod.master = pod.gated = true; });
  }
  cluster.RunFor(1min);
  EXPECT_THAT(cluster.Bound("driver"), SizeIs(1));
  EXPECT_EQ(Visible(cluster), 3);  // Masters may have half of the 8, on any cluster.
}

TEST(Autoscalers, DoNotSeeALoneMasterThatANodeHasRoomFor) {
  ModelCluster cluster;
  cluster.AddNodes(1, "cpu=2");
  for (const char* name : {"first", "second"}) {
    cluster.AddJob(name, "", 1, "cpu=1", [](PodInfo& pod) { pod.master = pod.gated = true; });
  }
  cluster.RunFor(1min);
  EXPECT_EQ(cluster.Why("second-0").cause, Cause::kMasterShare);
  EXPECT_EQ(Visible(cluster), 0);
}

}  // namespace
}  // namespace fairlead
