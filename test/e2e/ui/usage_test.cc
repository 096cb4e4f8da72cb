// Usage and budgets on the web page, from a state that is stored in the cluster.

#include <chrono>
#include <format>
#include <string>

#include "pkg/kube/formats.h"
#include "test/e2e/cluster/fixture.h"
#include "test/e2e/ui/tab.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr int kHour = 3'600;
constexpr int64_t kGibibyte = int64_t{1} << 30;

// The data of a ConfigMap. Today ann has had 100 vcore-hours in root.ml.train, and <b>ob 85 in
// root.etl. On each of the ten days before, they had 40 and 20. Twenty days ago, each of 2,000
// others had 0.1 in root.etl. Only <b>ob had any memory, at 2 GiB to a vcore.
Object StoredUsage(TimePoint now) {
  const auto row = [](int key, int seconds) {
    return Array{key, seconds, key == 1 ? 2 * kGibibyte * seconds : 0, seconds};
  };
  const auto ago = [&](int days) { return kube::FormatDay(DayOf(now) - std::chrono::days(days)); };
  Array keys{Array{"root.ml.train", "ann", "ml", ""}, Array{"root.etl", "<b>ob", "etl", ""}};
  Array crowd;
  for (int i = 0; i < 2'000; ++i) {
    keys.Add(Array{"root.etl", std::format("user-{:04}", i), "etl", ""});
    crowd.Add(row(i + 2, kHour / 10));
  }
  Object days{{ago(20), crowd}, {ago(0), Array{row(0, 100 * kHour), row(1, 85 * kHour)}}};
  for (int i = 1; i <= 10; ++i) days.Add(ago(i), Array{row(0, 40 * kHour), row(1, 20 * kHour)});
  const Array recent = Array().Add(Array{"root.ml.train", "", 2, 0, 1});
  return {{"version", "1"},
          {"time", kube::FormatMicroTime(now)},
          {"pages", R"({"present":[],"months":{}})"},
          {"usage", Object{{"keys", keys}, {"days", days}, {"recent", recent}}.ToString()}};
}

class UsagePage : public ClusterTest {
 protected:
  void Serve() {
    StartFairlead({.config = R"(
history: {enabled: true}
queues:
  - {name: etl, budget: {period: day, hours: {vcores: 100, memory: 1000Gi}}}
  - name: ml
    budget: {period: day, hours: {vcores: 100}}
    queues: [{name: train, maxRuntime: 90m}])",
                   .flags = {"--state=default/usage"}});
  }

  Tab tab_;
};

TEST_F(UsagePage, ShowsBudgetsAndWhoSpentThemOnceTheStateCanBeRead) {
  Add(Node("n", 8));
  api().Create("/api/v1/namespaces/default/configmaps",
               {{"metadata", Object{{"name", "usage"}}}, {"data", Object{{"version", "99"}}}});
  Serve();
  tab_->Open(fairlead().api_url() + "/#/usage");
  tab_->AwaitText(".notice", "Budgets are suspended");
  tab_->AwaitText(".notice", "These figures are incomplete");
  tab_->Screenshot("suspended");

  const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  api().Patch("/api/v1/namespaces/default/configmaps/usage", {{"data", StoredUsage(now)}});
  Serve();
  Submit(Pod("ml/late").Queue("train"));
  tab_->Follow("Queues");
  tab_->AwaitTexts("table.queues tbody th",
                   {"root", "etl budget nearly spent", "ml budget spent", "train"});
  EXPECT_THAT(tab_->Texts(".notice"), IsEmpty());

  tab_->Follow("etl");
  const std::string renews = kube::FormatDay(DayOf(now) + std::chrono::days(1)) + " 00:00 UTC";
  tab_->AwaitText("table.budgets tr", "170 of 1,000 in credit root.etl " + renews);
  tab_->AwaitText("table.budgets tr", "Vcore-hours for each day 85 of 100 nearly spent");
  Photograph(tab_, "budgets");

  tab_->Open(fairlead().api_url() + "/#/explain?namespace=ml&name=late");
  tab_->AwaitTexts(".verdict h2", {"BUDGET SPENT"});
  tab_->AwaitText(".verdict .facts", "Renews in");
  tab_->Follow("train");
  tab_->AwaitText("table.budgets tr", "100 of 100 spent New work waits until it renews root.ml");
  tab_->AwaitText(".facts", "Recent share 25% of the cluster Maximum runtime 1h 30m");  // 2 of 8.

  tab_->Follow("By day");
  tab_->AwaitTexts("table.usage tbody tr",
                   {"root.ml.train 500 100% 0 500", "Total 500 100% 0 500"});
  tab_->Follow("All queues");
  tab_->Click("button[name=user]");
  // 500, 285 and 2,000 × 0.1.
  tab_->AwaitText("table.usage tr", "Total 985 100% 570 985");
  tab_->AwaitText("table.usage tr", "1,982 others 198.2 20.1% 0 198.2");
  EXPECT_THAT(tab_->Texts("table.usage tbody tr"), SizeIs(22));
  EXPECT_THAT(tab_->Texts(".legend li"), ElementsAre("ann", "<b>ob", "user-0000", "user-0001",
                                                     "user-0002", "user-0003", "1,996 others"));
  EXPECT_THAT(tab_->Texts(".day"), SizeIs(30));
  Photograph(tab_, "usage");

  tab_->Click("button[name='6d']");
  tab_->AwaitTexts(".legend li", {"ann", "<b>ob"});
  EXPECT_THAT(tab_->Texts(".levels span"), ElementsAre("200", "100", "0"));
  EXPECT_EQ(
      tab_->Evaluate(
          "[...document.querySelector('.day:last-child').children].map((e) => e.style.height)"),
      R"(["50%","42.5%"])");
  tab_->Click("button[name=memory]");
  tab_->AwaitText("table.usage tbody tr:first-child", "<b>ob 410 100%");  // (85 + 6 × 20) × 2.

  tab_->Open(fairlead().api_url() + "/#/usage?since=2026-03-02&until=2026-03-01");
  tab_->AwaitText(".empty", "That cannot be shown");
  EXPECT_EQ(tab_->Evaluate("[...document.querySelectorAll('[type=date]')].map((e) => e.value)"),
            R"(["2026-03-02","2026-03-01"])");
}

}  // namespace
}  // namespace fairlead::rig
