// Finding one's way in the web page's long lists, and reading their figures.

#include <format>
#include <string>

#include "test/e2e/cluster/gpus.h"
#include "test/e2e/ui/tab.h"

namespace fairlead::rig {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::SizeIs;

constexpr const char* kFirstNode = "table.nodes tbody tr:first-child th";

TEST_F(PageOnAFake, SortsAndTotalsTheNodesOfAllPages) {
  for (int i = 0; i < 120; ++i) Put(Node(std::format("n{:03}", i), 8));
  Put(GpuNode("z", 8, 4).Label(kGpuModel, "H100"));
  api_.Put(test::Kind::kNamespace, R"({"metadata":{"name":"a"}})");
  Put(Pod("a/p").Cpu("6").On("n110"));
  Put(GpuPod("a/q").Cpu("2").On("z"));
  Serve("queues: [{name: a}]");
  tab_->Open(fairlead_.api_url() + "/#/nodes");
  tab_->AwaitText("table.totals", "121 nodes 121 usable 8 of 968");
  EXPECT_THAT(tab_->Texts("table.nodes thead th"), Contains(kGpu));  // Though z is on page 2.

  tab_->Click("button.sort[name=cpu]");
  tab_->AwaitTexts("table.nodes tbody tr:nth-child(-n+3) th", {"n110", "z", "n000"});
  EXPECT_THAT(tab_->Texts("th[aria-sort=descending]"), ElementsAre("CPUs"));
  Photograph(tab_, "sorted-nodes");
  tab_->Click("button.sort[name=cpu]");
  tab_->AwaitTexts(kFirstNode, {"n000"});
  tab_->Follow("Next page");
  tab_->AwaitTexts("table.nodes tbody tr:nth-last-child(-n+2) th", {"z", "n110"});

  tab_->Type("/N11");
  tab_->AwaitText("table.totals", "10 nodes 10 usable 6 of 80");
  tab_->Press(key::kEscape);
  tab_->Type("j");  // The totals have no link.
  EXPECT_THAT(tab_->Texts("tr:focus th"), ElementsAre("10 nodes 10 usable"));
  tab_->Type("j");
  EXPECT_EQ(tab_->Evaluate(kFocus), "n111");
  tab_->Open(fairlead_.api_url() + "/#/nodes?selector=nvidia.com/gpu.product=h100");
  tab_->AwaitTexts(kFirstNode, {"z"});
}

TEST_F(PageOnAFake, ALinkKeepsTheBranchesAndBackTheScrollPosition) {
  std::string config = "queues:\n";
  for (int i = 0; i < 50; ++i)
    config += std::format("  - {{name: t{:02}, queues: [{{name: in{:02}}}]}}\n", i, i);
  Serve(config);
  tab_->Open(fairlead_.api_url() + "/#/queues?busy=false");
  tab_->AwaitText(kQueueNames, "t49");
  EXPECT_THAT(tab_->Texts(kQueueNames), SizeIs(51));
  tab_->Click("button[aria-label='Queues in root.t30']");
  const std::string link = tab_->Evaluate("location.href");
  tab_->Open("about:blank");
  tab_->Open(link);
  tab_->AwaitText(kQueueNames, "in30");
  EXPECT_THAT(tab_->Texts(kQueueNames), SizeIs(52));

  tab_->Evaluate("scrollTo(0, 1100)");
  tab_->Follow("in30");
  tab_->AwaitText("table.shares", "Vcores");
  EXPECT_EQ(tab_->Evaluate("scrollY"), "0");
  tab_->Back();
  tab_->AwaitText(kQueueNames, "t49");
  EXPECT_EQ(tab_->Evaluate("scrollY"), "1100");
  tab_->Reload();
  tab_->AwaitText(kQueueNames, "t49");
  EXPECT_EQ(tab_->Evaluate("scrollY"), "1100");
}

TEST_F(PageOnAFake, HidesNoNameNoFigureAndNoMaximum) {
  const std::string name = "the-nightly-feature-pipeline-of-the-recommendations-team";
  Put(Node("n", 16).Offer("memory", "64Gi"));
  api_.Put(test::Kind::kNamespace, R"({"metadata":{"name":"a"}})");
  Put(Pod("a/p").Cpu("10250m").Memory("1Gi").On("n"));
  Put(Pod("a/next"));
  Put(Pod("a/big").Queue(name).Memory("8Gi").On("n"));
  Serve(std::format(
      "queues: [{{name: a, max: {{vcores: 10.25}}}}, {{name: {}, max: {{memory: 8Gi}}}}]", name));
  tab_->Open(fairlead_.api_url() + "/#/explain?namespace=a&name=next");
  tab_->AwaitText(".verdict .detail", "10.25");
  tab_->AwaitText(".verdict .legend", "Vcores used: 10.25 Asked for: 1 Limit: 10.25");

  tab_->Follow("Queues");
  tab_->AwaitTexts("table.queues tbody th", {"root", "a", name + " at maximum: Memory"});
  tab_->AwaitText("table.queues tr", "a 10.25 8 0 10.25 1");  // Its fair share is 16 / 2.
  Photograph(tab_, "long-names");
  tab_->Click("button[name=memory]");
  tab_->AwaitTexts("table.queues tbody th", {"root", "a at maximum: Vcores", name});

  tab_->Emulate(390, 844, "light");
  EXPECT_EQ(tab_->Evaluate(R"([...document.querySelectorAll("th, td, th a")].filter(
      (e) => !e.checkVisibility() || e.scrollWidth > e.clientWidth + 1).map((e) => e.outerHTML))"),
            "[]");
  tab_->Evaluate("document.querySelector('.scroller').scrollTo(9999, 0)");
  EXPECT_EQ(tab_->Evaluate(R"([...document.querySelectorAll("thead th")].filter((e, i, all) =>
      i % (all.length - 1) === 0).map((e) => e.getBoundingClientRect()).map(
      ({left, right}) => left >= 0 && right <= innerWidth))"),
            "[true,true]");  // First and last.
  tab_->Screenshot("scrolled-narrow");
}

}  // namespace
}  // namespace fairlead::rig
