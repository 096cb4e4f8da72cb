#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/json/writer.h"
#include "test/unit/sim/recording.h"

namespace fairlead::sim {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using Cases = std::vector<std::pair<std::string, std::string>>;

using Log = Recording<TraceFormat::kLog>;

const std::string kTrain =
    R"({"time":"2026-12-31T10:00:00.000000Z","level":"info","message":"application ended",)"
    R"("namespace":"ml","application":"job/train","queue":"root.ml","user":"alice","priority":3,)"
    R"("submitted":"2026-12-31T09:00:00Z","started":"2026-12-31T09:01:00Z",)"
    R"("ended":"2026-12-31T10:00:00Z","gangSize":4,"completedPods":5,"resourceSeconds":{)"
    R"("vcores":28320,"memory":1.5e13,"pods":17700,"nvidia.com/gpu":14160},"pods":[{"count":4,)"
    R"("master":false,"requests":{"cpu":2,"memory":1073741824,"nvidia.com/gpu":1},)"
    R"("meanSeconds":3540,"meanSubmittedAfterSeconds":0}]})";
const std::string kLater = Replaced(kTrain, "T09:00:00Z", "T09:00:30Z");
const std::string kOther = R"({"level":"info","message":"active"})";

TEST_F(Log, ReadsARecord) {
  EXPECT_EQ(Summary(kTrain), "job/train 4x3540@0/4");
  const Job job = Read(kTrain).jobs.at(0);
  EXPECT_EQ(std::tie(job.ns, job.user, job.charged_queue, job.groups[0].priority),
            std::tuple("ml", "alice", "root.ml", 3));
  EXPECT_EQ(
      job.groups[0].request,
      (Resources{.cpu = 2'000, .memory = kGibibyte, .pods = 1, .others = {{"nvidia.com/gpu", 1}}}));
  EXPECT_EQ(Queue(Ran(kTrain, ""), "root.ml").vcore_seconds, 28'320);
}

TEST_F(Log, VcoreSecondsGiveTheSpeedOfItsNodes) {
  EXPECT_EQ(Summary(Replaced(kTrain, "28320", "56640")), "job/train 4x7080@0/4");
  EXPECT_EQ(Summary(Replaced(kTrain, "resourceSeconds", "unknown")), "job/train 4x3540@0/4");
}

TEST_F(Log, AMasterIsAMemberOnlyIfTheGangNeedsIt) {
  const std::string led = Replaced(kTrain, R"([{"count":4)",
                                   R"([{"count":1,"master":true,"meanSeconds":9},{"count":4)");
  EXPECT_EQ(Summary(led), "job/train 1x9@0, job/train 4x3540@0/4");
  EXPECT_EQ(Summary(Replaced(led, R"(Size":4)", R"(Size":5)")),
            "job/train 1x9@0/5, job/train 4x3540@0/5");
  EXPECT_EQ(Summary(Replaced(Replaced(led, R"(Size":4)", R"(Size":0)"), R"(AfterSeconds":0)",
                             R"(AfterSeconds":8)")),
            "job/train 1x9@0, job/train 4x3540@8");
}

TEST_F(Log, TwoRunsOfOneNameAreTwoApplicationsToTheSameRule) {
  const Outcome run =
      Ran(kTrain + '\n' + kLater, "", R"(placement: [{queue: "%application", create: true}])");
  EXPECT_EQ(Queue(run, "root.train").apps.completion.count, 2);
  EXPECT_EQ(run.gangs.size(), 2);
}

TEST_F(Log, AServiceAccountIsTheUserAgainUnderThatIdentity) {
  EXPECT_THAT(Ran(Replaced(kTrain, "alice", "ml/spark"), "",
                  "identity: serviceAccount\nqueues: [{name: ml, submitAcl: {users: [ml/spark]}}]")
                  .unfinished,
              IsEmpty());
}

TEST_F(Log, ReadsItAsPeopleSaveIt) {
  const std::string clean = kTrain + '\n' + kLater + '\n';
  const std::string prefix = "[pod/fairlead-0/fairlead] 2026-12-31T10:00:00.1Z ";
  const std::string idle =
      Replaced(Replaced(kTrain, "train", "idle"), R"("pods":[)", R"("pods":[],"was":[)");
  const std::vector<std::string> texts = {
      clean,
      kLater + "\r\n" + kTrain,
      "\xEF\xBB\xBF" + clean,
      Utf16(clean),
      clean + clean,
      prefix + kTrain + '\n' + prefix + kLater,
      clean + idle,
      clean + kTrain.substr(0, 200),
      kOther + "\nI1231 {plain} text\n\n" + clean + R"({"message":"x","of":"application ended"})",
      json::Object{{"log", kTrain + '\n'}}.ToString() + '\n' + kLater};
  for (const std::string& text : texts) {
    EXPECT_EQ(Summary(text), "job/train 4x3540@0/4, job#2/train 4x3540@30/4") << text;
  }
  EXPECT_THAT(Read(clean + clean + kTrain.substr(0, 30)).assumptions,
              AllOf(Contains(HasSubstr("repeat an earlier one (2)")),
                    Contains(HasSubstr("last line, 5, is cut off"))));
}

TEST_F(Log, ARefusalNamesTheLineAndTheCause) {
  const auto second = [](std::string_view from, std::string_view to) {
    return kOther + '\n' + Replaced(kTrain, from, to);
  };
  const Cases cases = {
      {kOther, "no line has the message \"application ended\""},
      {kTrain.substr(0, 200) + '\n' + kTrain, "line 1: invalid JSON"},
      {"{\n  \"message\": \"application ended\",\n}", "line 2: this is part of a record"},
      {second(R"("count":4)", R"("count":0)"), "line 2: pods[0].count: expected a number from 1"},
      {second(R"("cpu":2)", R"("cpu":-2)"),
       "line 2: pods[0].requests.cpu: expected a number from 0"},
      {second(R"("cpu":2)", R"("vcores":2)"), "no pod can ask for that"},
      {second("3540", "1e30"), "line 2: pods[0].meanSeconds"},
      {second("2026-12-31T09:00:00Z", "today"), "line 2: submitted: \"today\" is not a time"},
      {second("namespace", "x"), "line 2: namespace: is required"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(Summary(text), HasSubstr(error));
}

TEST_F(Log, TheExampleFilesRun) {
  const std::filesystem::path folder = FAIRLEAD_EXAMPLES;
  for (const auto& [file, format] :
       {std::pair("cluster.json", TraceFormat::kPods), std::pair("log.jsonl", TraceFormat::kLog)}) {
    const Simulation simulation = Succeeded(Simulate({.config = {folder / "../../queues.yaml"},
                                                      .trace = folder / file,
                                                      .trace_format = format}));
    EXPECT_EQ(simulation.runs[0].root().apps.completion.count, 3) << file;
  }
}

}  // namespace
}  // namespace fairlead::sim
