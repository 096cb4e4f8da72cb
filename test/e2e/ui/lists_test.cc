// Sorting and totals of the lists of queues, applications and pods.

#include <format>
#include <string>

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

TEST_F(ListsOnAFake, AnOrderFromTheMenuIsNotReversed) {
  tab_->Open(fairlead_.api_url() + "/#/apps?sort=vcores&reverse=true");
  tab_->AwaitTexts(kAppNames, {"small", "medium", "census"});
  tab_->Click("select[name=sort] option[value=namespace]");
  EXPECT_EQ(tab_->Evaluate("location.hash"), "#/apps?sort=namespace");
}

TEST_F(ListsOnAFake, ArrowDownLeadsFromABoxToItsListAndStaysInAMenu) {
  tab_->Open(fairlead_.api_url() + "/#/queue?path=root");
  tab_->Click("input[name=user]");
  tab_->Press(key::kDown);
  EXPECT_EQ(tab_->Evaluate(kFocus), "small");
  tab_->Evaluate("document.querySelector('select[name=sort]').focus()");
  tab_->Press(key::kDown);
  EXPECT_EQ(tab_->Evaluate("document.activeElement.tagName"), "SELECT");
}

TEST_F(ListsOnAFake, ABoxKeepsTheFocusWhileOutdatedFiguresGo) {
  tab_->Open(fairlead_.api_url() + "/#/queue?path=root");
  tab_->Click("input[name=user]");
  tab_->Evaluate("void (window.fetch = () => new Promise(() => {}))");  // No answer comes.
  tab_->Type("b");
  tab_->AwaitTexts(kAppNames, {"", "", ""});
  tab_->AwaitTexts(".facts, .legend", {"", ""});
  tab_->Type("en");
  EXPECT_EQ(tab_->Evaluate("location.hash"), "#/queue?path=root&user=ben");
}

TEST_F(ListsOnAFake, KeepsTheFiguresOfAViewThatTimesOut) {
  tab_->Open(fairlead_.api_url() + "/#/apps");
  tab_->AwaitTexts(kAppNames, {"small", "medium", "census"});
  tab_->Evaluate(R"(void (window.fetch = ((real) => (url, options) => url.includes("/apps")
      ? Promise.reject(new DOMException("", "TimeoutError")) : real(url, options))(fetch)))");
  tab_->AwaitTexts(".status", {"Slow"});
  tab_->AwaitText(".notice", "takes too long");
  tab_->AwaitTexts(".stale tbody th a", {"small", "medium", "census"});
}

TEST_F(PageOnAFake, TurnsThePagesOfAQueuesApplicationsApartFromItsTree) {
  Put(Node("n", 128));
  api_.Put(test::Kind::kNamespace, R"({"metadata":{"name":"a"}})");
  for (int i = 0; i < 120; ++i) {
    const std::string name = std::format("app{:03}", i);
    Put(Pod("a/" + name).App(name).On("n"));
  }
  Serve("queues: [{name: a}]");
  const auto is_on_a_later_page = [&] {
    return tab_->Evaluate("location.hash").contains("continue=");
  };
  tab_->Open(fairlead_.api_url() + "/#/queue?path=root");
  tab_->Follow("Next page");
  tab_->AwaitText(kAppNames, "app119");
  EXPECT_EQ(tab_->Evaluate(R"((({top}) => scrollY > 0 && top >= 0 && top < innerHeight / 2)(
      document.querySelector("table.applications").getBoundingClientRect()))"),
            "true");

  for (const char* control :
       {"button[name=memory]", "button.sort[name=used]", "button[name=busy]"}) {
    tab_->Click(control);
    EXPECT_TRUE(is_on_a_later_page()) << control;
  }
  tab_->Back();
  tab_->AwaitText(kAppNames, "app000");

  tab_->Follow("Next page");
  tab_->AwaitText(kAppNames, "app119");
  tab_->Click("button[name=waiting]");
  EXPECT_FALSE(is_on_a_later_page());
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
