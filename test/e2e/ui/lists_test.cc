// Sorting and totals of the lists of queues, applications and pods.

#include "test/e2e/ui/tab.h"

namespace fairlead::rig {
namespace {

constexpr const char* kAppNames = "table.applications tbody th a";

// ann runs 1 vcore in root.a. bob runs 2 in root.b.x, and Spark's "census" with 3+1 in root.b.y.
class ListsOnAFake : public PageOnAFake {
 protected:
  ListsOnAFake() {
    Put(Node("n", 8));
    api_.Put(test::Kind::kNamespace, R"({"metadata":{"name":"ann"}})");
    api_.Put(test::Kind::kNamespace, R"({"metadata":{"name":"bob"}})");
    Put(Pod("ann/p").App("small").Queue("a").On("n"));
    Put(Pod("bob/q").App("medium").Cpu("2").Queue("x").On("n"));
    for (const auto& [key, cpu] : {std::pair("bob/e1", "1"), {"bob/e2", "3"}}) {
      Put(Pod(key)
              .Cpu(cpu)
              .Queue("y")
              .Label("spark-app-selector", "1f")
              .Label("spark-app-name", "census")
              .On("n"));
    }
    Serve("queues: [{name: a}, {name: b, queues: [{name: x}, {name: y}]}]");
  }
};

TEST_F(ListsOnAFake, SortsSiblingQueuesApartFromTheirApplications) {
  tab_->Open(fairlead_.api_url() + "/#/queue?path=root");
  tab_->AwaitTexts(kQueueNames, {"root", "a", "b", "x", "y"});
  tab_->Click("table.queues button.sort[name=used]");
  tab_->AwaitTexts(kQueueNames, {"root", "b", "y", "x", "a"});
  tab_->AwaitTexts(kAppNames, {"small", "medium", "census"});
  tab_->Click("table.applications button.sort[name=vcores]");
  tab_->AwaitTexts(kAppNames, {"census", "medium", "small"});
  tab_->Click("table.queues button.sort[name=used]");
  tab_->AwaitTexts(kQueueNames, {"root", "a", "b", "x", "y"});
}

TEST_F(ListsOnAFake, TotalsApplicationsByUser) {
  tab_->Open(fairlead_.api_url() + "/#/apps?sort=age");
  tab_->AwaitText("table.applications", "census bob · spark/1f");
  Photograph(tab_, "sorted-apps");
  tab_->Click("button[name=byUser]");
  tab_->AwaitText("table.users", "bob 2 3 6 vcores");
  tab_->AwaitText("table.users", "All users 3 4 7 vcores");
  tab_->Click("button.sort[name=apps]");
  tab_->AwaitTexts("table.users tbody th", {"bob", "ann", "All users"});
  Photograph(tab_, "users");
  tab_->Follow("bob");
  tab_->AwaitTexts(kAppNames, {"medium", "census"});
}

TEST_F(ListsOnAFake, FindsASparkApplicationByItsNameAndSortsItsPods) {
  tab_->Open(fairlead_.api_url() + "/#/apps?name=Census");
  tab_->AwaitTexts(kAppNames, {"census"});
  tab_->Follow("census");
  tab_->AwaitText("h1", "bob/census");
  tab_->AwaitTexts("table.pods tbody th a", {"e1", "e2"});
  tab_->Click("button.sort[name=cpu]");
  tab_->AwaitTexts("table.pods tbody th a", {"e2", "e1"});
}

}  // namespace
}  // namespace fairlead::rig
