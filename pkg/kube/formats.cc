#include "pkg/kube/formats.h"

#include <cmath>
#include <map>
#include <spanstream>

#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"

namespace fairlead::kube {
namespace {

// New fields may be added under the same version, since readers ignore what they do not know.
constexpr int64_t kChargeVersion = 1;

std::optional<double> ParseScore(std::string_view text) {
  const double score = ParseNumber<double>(text).value_or(0);
  if (!std::isfinite(score) || score <= 0) return std::nullopt;
  return score;
}

}  // namespace

Result<TimePoint> ParseTime(std::string_view text) {
  std::ispanstream stream(text);
  // In two parts, as a time in nanoseconds, which Go may write, ends in the year 2262.
  std::chrono::sys_time<std::chrono::minutes> minute;
  std::chrono::nanoseconds seconds{};
  std::chrono::minutes offset{};
  stream >> std::chrono::parse("%FT%R:", minute) >>
      std::chrono::parse(text.ends_with('Z') ? "%SZ" : "%S%Ez", seconds, offset);
  if (stream.fail() || stream.peek() != EOF) {
    return Fail("\"{:.60}\" is not a time such as 2026-01-02T03:04:05Z", text);
  }
  return minute - offset + std::chrono::floor<Duration>(seconds);
}

std::string FormatTime(TimePoint time) {
  return std::format("{:%FT%T}Z", std::chrono::floor<std::chrono::seconds>(time));
}

std::string FormatMicroTime(TimePoint time) { return std::format("{:%FT%T}Z", time); }

Result<Day> ParseDay(std::string_view text) {
  const Result<TimePoint> midnight = ParseTime(std::format("{}T00:00:00Z", text));
  if (!midnight) return Fail("\"{:.60}\" is not a date such as 2026-01-02", text);
  return DayOf(*midnight);
}

std::string FormatDay(Day day) { return std::format("{:%F}", day); }

std::optional<ChargeRecord> ParseCharge(std::string_view text) {
  const Result<json::Document> document = json::Document::Parse(std::string(text));
  if (!document) return std::nullopt;
  const json::Value stored = document->root();
  const Result<Speed> speed = Speed::Parse(stored["speed"].Scalar());
  const Result<TimePoint> start = ParseTime(stored["applicationStart"].View());
  if (stored["version"].Int() != kChargeVersion || !speed || !start) return std::nullopt;
  ChargeRecord charge{.queue = stored["queue"].Required().Text(),
                      .application = stored["application"].Text(),
                      .user = stored["user"].Text(),
                      .speed = *speed,
                      .pool = stored["pool"].Text(),
                      .master = stored["master"].Bool(),
                      .gang_member = stored["gang"].Bool(),
                      .application_start = *start,
                      .gang = {stored["gangSize"].Int(), stored["topologyRequired"].Text()}};
  if (!stored.Check()) return std::nullopt;
  return charge;
}

std::string FormatCharge(const ChargeRecord& charge) {
  json::Object stored{{"version", kChargeVersion},
                      {"queue", charge.queue},
                      {"application", charge.application},
                      {"user", charge.user},
                      {"speed", charge.speed.Ratio()},
                      {"master", charge.master},
                      {"gang", charge.gang_member},
                      {"applicationStart", FormatTime(charge.application_start)},
                      {"gangSize", charge.gang.size}};
  if (!charge.pool.empty()) stored.Add("pool", charge.pool);
  if (!charge.gang.required_topology.empty())
    stored.Add("topologyRequired", charge.gang.required_topology);
  return stored.ToString();
}

// Inside a JSON string the quotes would be escaped, so no name can pass for the field.
bool IsChargeOfFirstRelease(std::string_view text) { return !text.contains(R"("gangSize":)"); }

Result<CpuScores> ParseCpuScores(std::string_view text) {
  const auto invalid = [&] {
    return Fail("\"{:.100}\" is not integer=N,float=N,memory=N with each N above 0", text);
  };
  std::map<std::string, double> scores;
  for (const std::string& item : SplitList(text)) {
    const std::vector<std::string_view> sides = Split(item, '=');
    const std::optional<double> score = ParseScore(Trim(sides.back()));
    if (sides.size() != 2 || !score || !scores.emplace(Trim(sides.front()), *score).second) {
      return invalid();
    }
  }
  if (!scores.contains("integer") || !scores.contains("float") || !scores.contains("memory")) {
    return invalid();
  }
  return CpuScores{scores["integer"], scores["float"], scores["memory"]};
}

std::string FormatCpuScores(const CpuScores& scores) {
  return std::format("integer={},float={},memory={}", scores.integer, scores.floating,
                     scores.memory);
}

}  // namespace fairlead::kube
