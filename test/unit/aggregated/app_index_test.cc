#include "pkg/aggregated/app_index.h"

#include <gmock/gmock.h>

#include "pkg/aggregated/item.h"
#include "test/unit/api/served_core.h"

namespace fairlead::aggregated {
namespace {

class AppsByName : public api::ServedCore {
 protected:
  AppsByName() { Fill(); }

  AppIndex::Found Find(const std::string& ns, const std::string& name, const std::string& queue) {
    return index_.Find(ns, NameOf(ApplicationView{.name = name, .queue = queue}));
  }

  api::Reader reader_{scheduler_};
  AppIndex index_{reader_};
};

TEST_F(AppsByName, AreWholeAndUpToDateWhetherOrNotTheNameIsRemembered) {
  const ApplicationView first = Find("dev", "job/etl", "root.data.etl").app.value();
  EXPECT_EQ(first.next_pod, "etl-2");
  EXPECT_EQ(first.pending_pods, 1);

  AddPod("dev", "etl-3", "job/etl", "root.data.etl");
  const ApplicationView again = Find("dev", "job/etl", "root.data.etl").app.value();
  EXPECT_EQ(again.next_pod, "etl-2");
  EXPECT_EQ(again.pending_pods, 2);
}

TEST_F(AppsByName, ComeAndGoAtOnce) {
  EXPECT_FALSE(Find("lab", "fit", "root.ml.adhoc").app);
  AddPod("lab", "fit-1", "fit", "root.ml.adhoc", "n2");
  EXPECT_EQ(Find("lab", "fit", "root.ml.adhoc").app.value().queue, "root.ml.adhoc");

  scheduler_.Change([](Scheduler& core, TimePoint now) { core.RemovePod("uid-fit-1", now); });
  EXPECT_FALSE(Find("lab", "fit", "root.ml.adhoc").app);
  EXPECT_EQ(Find("lab", "fit", "root.ml.train").app.value().queue, "root.ml.train");
}

TEST_F(AppsByName, AreFoundAndSuggestedOnlyInTheirNamespace) {
  EXPECT_THAT(index_.Find("dev", "job-etl").similar, testing::MatchesRegex("job-etl-[0-9a-f]{8}"));
  EXPECT_EQ(index_.Find("lab", "job-etl").similar, "");
  EXPECT_FALSE(Find("lab", "job/etl", "root.data.etl").app);
}

TEST_F(AppsByName, TheReaderKnowsWhetherTheReplicaIsActive) {
  EXPECT_TRUE(reader_.IsActive());
  scheduler_.Deactivate();
  EXPECT_FALSE(reader_.IsActive());
}

}  // namespace
}  // namespace fairlead::aggregated
