#include "pkg/sim/input/app_log.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/base/wording.h"
#include "pkg/config/values.h"
#include "pkg/json/reader.h"
#include "pkg/sim/input/cells.h"
#include "pkg/sim/input/json_files.h"
#include "pkg/sim/input/recordings.h"

namespace fairlead::sim {
namespace {

constexpr std::string_view kMessage = "application ended";
constexpr std::string_view kQuotedMessage = "\"application ended";  // A backslash may follow.

double ReadUpTo(json::Value field, double most) {
  const double number = field.Number();
  if (number >= 0 && number <= most) return number;
  field.Reject(std::format("expected a number from 0 to {:.0f}", most));
  return 0;
}

Duration ReadSeconds(json::Value field) {
  return FromSeconds(ReadUpTo(field, InSeconds(kLongestPod)));
}

int64_t ReadPods(json::Value field, int64_t least) {
  const int64_t pods = field.Int(least);
  if (pods >= least && pods <= kMostPods) return pods;
  field.Reject(std::format("expected a number from {} to {}", least, kMostPods));
  return least;
}

Resources ReadRequests(json::Value requests) {
  Resources request;
  for (const json::Value amount : requests.Members()) {
    const std::string_view resource = amount.Key();
    if (resource == kVcores || (resource != kCpu && !config::ParseResourceName(resource))) {
      amount.Reject("no pod can ask for that");
    }
    const double unit = resource == kCpu ? 1'000 : 1;
    const double most = static_cast<double>(LargestAmount(resource)) / unit;
    request.Set(resource, std::llround(ReadUpTo(amount, most) * unit));
  }
  request.pods = 1;
  return request;
}

std::vector<PodGroup> ReadGroups(json::Value record, Duration submitted) {
  const json::Value priority = record["priority"];
  if (!std::in_range<int32_t>(priority.Int())) priority.Reject("expected a 32-bit integer");
  std::vector<PodGroup> groups;
  for (const json::Value item : record["pods"].Required().Items()) {
    // Clocks differ, so a pod can seem to be older than its application.
    const json::Value after = item["meanSubmittedAfterSeconds"];
    groups.push_back({.submit = submitted + (after.Number() > 0 ? ReadSeconds(after) : Duration()),
                      .pods = ReadPods(item["count"].Required(), 1),
                      .request = ReadRequests(item["requests"]),
                      .duration = ReadSeconds(item["meanSeconds"].Required()),
                      .priority = static_cast<int32_t>(priority.Int()),
                      .master = item["master"].Bool()});
  }
  return groups;
}

// Vcore-seconds over CPU-seconds is the mean speed of the nodes that it ran on.
void MoveToReferenceCpu(json::Value record, std::vector<PodGroup>& groups) {
  double cpu_seconds = 0;
  for (const PodGroup& group : groups) {
    cpu_seconds += InBaseUnits(kCpu, group.request.cpu) * static_cast<double>(group.pods) *
                   InSeconds(group.duration);
  }
  const double vcore_seconds = record["resourceSeconds"][kVcores].Number();
  if (cpu_seconds <= 0 || vcore_seconds <= 0) return;
  const Speed speed = Speed::FromRatio(vcore_seconds / cpu_seconds);
  for (PodGroup& group : groups) group.duration = OnReferenceCpu(group.duration, speed);
}

// A record does not say which pods were members. Masters were, if the others are too few.
void MarkMembers(int64_t gang_size, std::vector<PodGroup>& groups) {
  int64_t workers = 0;
  for (const PodGroup& group : groups) workers += group.master ? 0 : group.pods;
  for (PodGroup& group : groups) {
    if (!group.master || workers < gang_size) group.gang_size = gang_size;
  }
}

class LogReader {
 public:
  Result<> ReadLine(std::string_view line);
  Result<Workload> Finish() &&;

 private:
  Result<> ReadRecord(json::Value record);
  void KeepApart(Job& job);

  Workload workload_;
  // Namespace, application, queue, submitted and ended.
  std::set<std::tuple<std::string, std::string, std::string, Duration, std::optional<Duration>>>
      seen_;
  std::map<std::pair<std::string, std::string>, int64_t> runs_;  // By namespace and name.
  int64_t pods_ = 0;
  int64_t repeated_ = 0;
  int64_t never_ran_ = 0;
  int64_t shrunk_ = 0;
};

Result<> LogReader::ReadLine(std::string_view line) {
  const size_t message = line.find(kQuotedMessage);
  if (message == std::string_view::npos) return {};
  const size_t start = line.find('{');
  if (start > message) {
    // Such as the command that made the file.
    if (!line.contains("\"message\"")) return {};
    return Fail("this is part of a record, and each must be whole on one line, as from jq -c");
  }
  const Result<json::Document> document = json::Document::Parse(std::string(line.substr(start)));
  if (!document) return std::unexpected(document.error());
  const json::Value root = document->root();
  if (root["message"].IsString() && root["message"].View() == kMessage) return ReadRecord(root);
  // Docker and log collectors wrap each line.
  return root["log"].IsString() ? ReadLine(root["log"].View()) : Result<>();
}

Result<> LogReader::ReadRecord(json::Value record) {
  Job job{.name = Printable(record["application"].Required().View()),
          .ns = Printable(record["namespace"].Required().View()),
          .user = Printable(record["user"].View()),
          .charged_queue = Printable(record["queue"].View())};
  // As `identity: serviceAccount` writes it.
  if (const size_t slash = job.user.rfind('/'); slash != std::string::npos) {
    job.service_account = job.user.substr(slash + 1);
    job.user.resize(slash);
  }
  const Duration submitted = ReadMoment(record["submitted"].Required()).value_or(Duration());
  const Duration started = ReadMoment(record["started"]).value_or(submitted);
  const std::optional<Duration> ended = ReadMoment(record["ended"]);
  job.groups = ReadGroups(record, submitted);
  MoveToReferenceCpu(record, job.groups);
  MarkMembers(ReadPods(record["gangSize"], 0), job.groups);
  if (Result<> checked = record.Check(); !checked) return checked;

  if (!seen_.emplace(job.ns, job.name, job.charged_queue, submitted, ended).second) {
    ++repeated_;
  } else if (job.groups.empty()) {
    ++never_ran_;
  } else {
    for (const PodGroup& group : job.groups) pods_ += group.pods;
    if (pods_ > kMostPods) return Fail("this takes the trace past {} pods", kMostPods);
    if (SettleGang(job, started)) ++shrunk_;
    workload_.jobs.push_back(std::move(job));
  }
  return {};
}

// Two runs of one name that overlap here would be one application to the scheduler. The number goes
// before the slash, since placement rules look at what follows it.
void LogReader::KeepApart(Job& job) {
  const int64_t run = ++runs_[{job.ns, job.name}];
  if (run == 1) return;
  const size_t slash = job.name.find('/');
  if (slash == std::string::npos) {
    job.name.insert(0, std::format("#{}/", run));
  } else {
    job.name.insert(slash, std::format("#{}", run));
  }
}

Result<Workload> LogReader::Finish() && {
  if (workload_.jobs.empty()) {
    if (never_ran_ > 0) return Fail("none of its applications ran a pod");
    return Fail("no line has the message \"{}\", which fairlead serve logs at the level info",
                kMessage);
  }
  // So that the order in which logs were joined does not matter.
  std::ranges::stable_sort(workload_.jobs, {}, [](const Job& job) {
    return std::tie(job.groups.front().submit, job.ns, job.name, job.charged_queue);
  });
  for (Job& job : workload_.jobs) KeepApart(job);

  Assumptions& notes = workload_.assumptions;
  notes = {
      "The log has only the applications that ended. Alike pods are created together, at their "
      "mean time, and run for their mean time, corrected for the speed of the nodes they had.",
      "The log has no selectors, tolerations or other constraints, and no groups of users."};
  NoteCount("Records that repeat an earlier one ({}) count once.", repeated_, notes);
  NoteCount("Applications that never ran a pod ({}) are left out.", never_ran_, notes);
  NoteCount(kShrunkGangs, shrunk_, notes);
  CompleteRecording(workload_);
  return std::move(workload_);
}

// The log was still being written, or the copy was interrupted.
bool IsCutOff(std::string_view last_line) {
  const size_t start = last_line.find('{');
  return start != std::string_view::npos &&
         !json::Document::Parse(std::string(last_line.substr(start)));
}

Result<Workload> ParseLines(std::string_view text) {
  std::vector<std::string_view> lines = Split(text, '\n');
  while (lines.size() > 1 && Trim(lines.back()).empty()) lines.pop_back();
  const bool is_cut_off = lines.size() > 1 && IsCutOff(lines.back());
  LogReader reader;
  for (size_t i = 0; i < lines.size() - (is_cut_off ? 1 : 0); ++i) {
    if (const Result<> read = reader.ReadLine(lines[i]); !read) {
      return Fail("line {}: {}", i + 1, Printable(read.error().message));
    }
  }
  Result<Workload> workload = std::move(reader).Finish();
  if (!is_cut_off) return workload;
  if (!workload) return Fail("line {} is cut off, and {}", lines.size(), workload.error().message);
  workload->assumptions.push_back(
      std::format("The log's last line, {}, is cut off or broken, and is left out.", lines.size()));
  return workload;
}

}  // namespace

Result<Workload> ParseAppLog(std::string_view bytes) { return AsUtf8(bytes).and_then(ParseLines); }

}  // namespace fairlead::sim
