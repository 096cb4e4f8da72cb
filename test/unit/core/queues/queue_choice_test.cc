// Which queue a pod goes to: names, placement rules, created queues and ACLs.

#include <format>

#include <gmock/gmock.h>

#include "test/unit/core/harness/model_cluster.h"

namespace fairlead {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// The queue that a pod is charged to, or why it has none.
std::string Placed(ModelCluster& cluster, const std::string& ns, const std::string& queue) {
  const std::string name = std::format("pod{}", cluster.pods().size());
  cluster.AddNodes(1, "cpu=64");
  cluster.AddJob(name, queue, 1, "cpu=1", [&](PodInfo& pod) { pod.ref.ns = ns; });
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

}  // namespace
}  // namespace fairlead
