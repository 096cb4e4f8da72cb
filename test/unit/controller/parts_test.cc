#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/controller/action_queue.h"
#include "pkg/controller/config_files.h"
#include "pkg/controller/reload.h"
#include "pkg/controller/shared_scheduler.h"
#include "test/harness/service/service.h"
#include "test/harness/support/eventually.h"
#include "test/harness/support/scratch.h"

namespace fairlead::test {
namespace {

using controller::ActionQueue;
using controller::ConfigFiles;
using controller::Progress;
using testing::HasSubstr;

Action Numbered(std::string uid, int number) {
  return {.pod = {.uid = std::move(uid)}, .what = action::Nominate{std::to_string(number)}};
}

TEST(ActionQueue, KeepsEachPodsActionsInOrderAcrossRetries) {
  std::mutex mutex;
  std::map<std::string, std::string> done;
  ActionQueue queue(4, [&](const Action& next, int attempt) {
    const std::string& number = std::get<action::Nominate>(next.what).node;
    if (number == "3" && attempt < 3) return Progress::kRetry;
    const std::scoped_lock lock(mutex);
    done[next.pod.uid] += number;
    return Progress::kDone;
  });
  for (int number = 0; number < 10; ++number) {
    for (int pod = 0; pod < 50; ++pod) queue.Add(Numbered(std::to_string(pod), number));
  }
  ASSERT_TRUE(Eventually([&] { return queue.size() == 0; }));
  EXPECT_THAT(done, testing::SizeIs(50));
  EXPECT_THAT(done, testing::Each(testing::Pair(testing::_, "0123456789")));
}

TEST(ActionQueue, AFailingActionHoldsUpOnlyItsOwnPod) {
  std::atomic<int> others = 0;
  ActionQueue queue(1, [&](const Action& next, int) {
    if (next.pod.uid == "failing") return Progress::kRetry;
    ++others;
    return Progress::kDone;
  });
  queue.Add(Numbered("failing", 0));
  queue.Add(Numbered("failing", 1));
  queue.Add(Numbered("other", 0));
  EXPECT_TRUE(Eventually([&] { return others == 1 && queue.size() == 2; }));
}

TEST(ActionQueue, RepeatedUngatesDoNotPileUp) {
  ActionQueue queue(1, [](const Action&, int) { return Progress::kRetry; });
  for (int i = 0; i < 10; ++i) queue.Add({.pod = {.uid = "p"}, .what = action::Ungate{}});
  EXPECT_EQ(queue.size(), 2);
}

TEST(ActionQueue, NorDoRecordsAndAnswers) {
  ActionQueue queue(1, [](const Action&, int) { return Progress::kRetry; });
  for (int i = 0; i < 10; ++i) {
    queue.Add({.pod = {.uid = "p"}, .what = action::RecordOverrides{}});
    queue.Add({.pod = {.uid = "p"}, .what = action::Answer{}});
  }
  EXPECT_EQ(queue.size(), 3);  // The first is under way.
}

TEST(ActionQueue, APostponedActionLetsLaterOnesPassAndComesBack) {
  std::string done;
  ActionQueue queue(2, [&](const Action& next, int attempt) {
    const bool is_record = std::holds_alternative<action::RecordOverrides>(next.what);
    done += std::format("{}{} ", is_record ? "record" : "ungate", attempt);
    return is_record && attempt == 1 ? Progress::kPostpone : Progress::kDone;
  });
  queue.Add({.pod = {.uid = "p"}, .what = action::RecordOverrides{}});
  queue.Add({.pod = {.uid = "p"}, .what = action::Ungate{}});
  ASSERT_TRUE(Eventually([&] { return queue.size() == 0; }));
  EXPECT_EQ(done, "record1 ungate1 record2 ");
}

// Or the older could be written over the newer. The first is postponed while the second waits in
// line, and the second before the third is added.
TEST(ActionQueue, ALaterActionOfItsKindReplacesAPostponedOne) {
  std::atomic<bool> added = false;
  std::atomic<bool> passed = false;
  ActionQueue queue(1, [&](const Action& next, int) {
    EXPECT_TRUE(Eventually([&] { return added.load(); }));
    const auto* numbered = std::get_if<action::Nominate>(&next.what);
    if (numbered == nullptr) passed = true;
    return numbered == nullptr || numbered->node == "3" ? Progress::kDone : Progress::kPostpone;
  });
  queue.Add(Numbered("p", 1));
  queue.Add(Numbered("p", 2));
  queue.Add({.pod = {.uid = "p"}, .what = action::Wake{}});
  added = true;
  ASSERT_TRUE(Eventually([&] { return passed && queue.size() == 1; }));
  queue.Add(Numbered("p", 3));
  EXPECT_TRUE(Eventually([&] { return queue.size() == 0; }));
}

// What comes of polling for well over the quiet time: each load's first queue, or its error.
std::vector<std::string> Loads(ConfigFiles& files, int polls = 4 * ConfigFiles::kQuietPolls) {
  std::vector<std::string> loads;
  for (int i = 0; i < polls; ++i) {
    const auto loaded = files.Poll();
    if (!loaded) continue;
    loads.push_back(*loaded ? (*loaded)->settings.root.children.at(0).name
                            : loaded->error().message);
  }
  return loads;
}

// A change that names a new file takes two quiet times.
static_assert(2 * (ConfigFiles::kQuietPolls + 1) * ConfigFiles::kPollInterval <
              std::chrono::seconds(2));

TEST(ConfigFiles, LoadsOnceForEachChangeAndRecoversFromBadAndMissingFiles) {
  Scratch scratch;
  const auto file = scratch.Write("c.yaml", "queues: [{name: a}]");
  ConfigFiles files({.file = file});
  ASSERT_TRUE(files.Load());
  EXPECT_THAT(Loads(files), testing::IsEmpty());

  scratch.Write("c.yaml", "queues: [{name: b}]");
  EXPECT_THAT(Loads(files), testing::ElementsAre("b"));
  scratch.Write("c.yaml", "queuez: []");
  EXPECT_THAT(Loads(files), testing::ElementsAre(HasSubstr("c.yaml:1")));
  std::filesystem::remove(file);
  EXPECT_THAT(Loads(files), testing::ElementsAre(HasSubstr("c.yaml")));
  scratch.Write("c.yaml", "queues: [{name: c}]");
  EXPECT_THAT(Loads(files), testing::ElementsAre("c"));
}

TEST(ConfigFiles, SeesAConfigMapsSymlinkSwap) {
  Scratch scratch;
  const std::filesystem::path& root = scratch.path();
  scratch.Write("v1/c.yaml", "queues: [{name: a}]");
  scratch.Write("v2/c.yaml", "queues: [{name: b}]");
  std::filesystem::create_directory_symlink("v1", root / "..data");
  std::filesystem::create_symlink("..data/c.yaml", root / "c.yaml");
  ConfigFiles files({.file = root / "c.yaml"});
  ASSERT_TRUE(files.Load());

  std::filesystem::create_directory_symlink("v2", root / "..data_tmp");
  std::filesystem::rename(root / "..data_tmp", root / "..data");
  EXPECT_THAT(Loads(files), testing::ElementsAre("b"));
}

TEST(ConfigFiles, WaitsWhileAFileIsBeingWritten) {
  Scratch scratch;
  const auto file = scratch.Write("c.yaml", "queues: [{name: a}]");
  ConfigFiles files({.file = file});
  ASSERT_TRUE(files.Load());

  std::ofstream out(file);
  for (const char* piece : {"queues:\n", "- name: half", "-and-half\n"}) {
    out << piece << std::flush;
    EXPECT_THAT(Loads(files, ConfigFiles::kQuietPolls), testing::IsEmpty());
  }
  EXPECT_THAT(Loads(files), testing::ElementsAre("half-and-half"));
}

TEST(ConfigFiles, RefusesATruncatedCopyThatIsValidYaml) {
  Scratch scratch;
  ConfigFiles files({.file = scratch.Write("c.yaml", "queues:\n- name: production\n- name: b\n")});
  ASSERT_TRUE(files.Load());
  scratch.Write("c.yaml", "queues:\n- name: prod");
  EXPECT_THAT(Loads(files), testing::ElementsAre(HasSubstr("c.yaml:2")));
  EXPECT_FALSE(files.Load());
}

TEST(ConfigFiles, FollowsTheFilesThatTheConfigurationNames) {
  Scratch scratch;
  const auto file = scratch.Write("c.yaml", "queues: [{name: a}]");
  ConfigFiles files({.file = file});
  ASSERT_TRUE(files.Load());

  scratch.Write("c.yaml", "queuesFrom: fair.xml");
  EXPECT_THAT(Loads(files), testing::ElementsAre(HasSubstr("fair.xml")));
  for (const std::string name : {"b", "c"}) {
    scratch.Write("fair.xml", "<allocations><queue name='" + name + "'/></allocations>");
    EXPECT_THAT(Loads(files), testing::ElementsAre(name));
  }
}

TEST(SharedScheduler, StoresTheUsageAsOfTheEndOfItsTerm) {
  controller::SharedScheduler scheduler({});
  scheduler.ProvideUsage(UsageState{.time = scheduler.Now()});
  scheduler.Deactivate();
  const TimePoint ended = scheduler.Now();
  while (scheduler.Now() <= ended) {
  }
  EXPECT_LE(scheduler.UsageToStore().value().time, ended);
  scheduler.ProvideUsage(UsageState{.time = ended});
  EXPECT_GT(scheduler.UsageToStore().value().time, ended);
}

TEST(Reload, IsAllOrNothingAndSaysWhichInMetrics) {
  Service service(QueueA(4));
  service.Start();
  const auto reload = [&](const std::string& text) {
    controller::Reload(config::LoadText(text, {.file = "c.yaml"}).config,
                       service.controller().scheduler(), service.metrics());
    return service.Metric(R"(fairlead_queue_max{queue="root.a",resource="vcores"})");
  };
  EXPECT_EQ(reload(QueueA(6) + "nodePolicy: sideways\n"), 4);
  EXPECT_EQ(service.Metric("fairlead_config_last_reload_successful"), 0);
  EXPECT_EQ(reload(QueueA(6)), 6);
  EXPECT_EQ(service.Metric("fairlead_config_last_reload_successful"), 1);
  EXPECT_EQ(service.Metric(R"(fairlead_config_reloads_total{outcome="refused"})"), 1);
  EXPECT_EQ(service.Metric(R"(fairlead_config_reloads_total{outcome="applied"})"), 1);
  EXPECT_EQ(reload(QueueA(8) + "schedulerNames: [fairlead, other]\n"), 6);
}

}  // namespace
}  // namespace fairlead::test
