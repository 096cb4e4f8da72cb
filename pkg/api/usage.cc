#include <algorithm>
#include <map>
#include <ranges>

#include "pkg/api/endpoints.h"
#include "pkg/api/lookup.h"
#include "pkg/controller/usage_log.h"
#include "pkg/http/status.h"
#include "pkg/kube/formats.h"

namespace fairlead::api {
namespace {

struct Sums {
  Quantities all;
  std::map<Day, Quantities> days;
};

const std::string& KeyBy(std::string_view by, const UsageKey& key) {
  if (by == "user") return key.user;
  if (by == "namespace") return key.ns;
  return by == "pool" ? key.pool : key.queue;
}

json::Object RowJson(std::string_view key, const Sums& sums, bool is_daily) {
  json::Object row{{"key", key}, {"resourceSeconds", controller::SecondsJson(sums.all)}};
  if (!is_daily) return row;
  return row.Add("days", json::Array::Of(sums.days, [](const auto& entry) {
                   return json::Object{{"day", kube::FormatDay(entry.first)},
                                       {"resourceSeconds", controller::SecondsJson(entry.second)}};
                 }));
}

}  // namespace

Answer<json::Object> Usage(Parameters& parameters, Reader& reader) {
  const TimePoint now = reader.Now();
  const Day since = parameters.Date("since", "7d", now);
  const Day until = parameters.Date("until", "0d", now);
  std::string by = parameters.OneOf("by", {"queue", "user", "namespace", "pool"});
  if (by.empty()) by = "queue";
  std::string top = parameters.Text("queue");
  // The queue may be long gone, so its name is not looked up.
  if (!IsWithin(top, "root")) top = top.empty() ? "root" : "root." + top;
  const bool is_daily = parameters.Flag("daily");
  if (const auto checked = parameters.Check(); !checked) return std::unexpected(checked.error());
  if (until < since) {
    return Refuse(http::kBadRequest, "until ({:%F}) is before since ({:%F})", until, since);
  }

  // The days that are over are shared, so the lock is held for a copy of today's rows alone.
  const auto [usage, is_complete] = reader.Read([&](Scheduler& core, TimePoint time) {
    return std::pair(core.Usage(time), !core.IsAwaitingUsage() && !reader.ExpectsUsage());
  });
  std::map<std::string_view, Sums> rows;
  for (const auto& [day, of_day] :
       std::ranges::subrange(usage.days.lower_bound(since), usage.days.upper_bound(until))) {
    for (const auto& [key, seconds] : *of_day) {
      if (!IsWithin(key->queue, top)) continue;
      Sums& sums = rows[KeyBy(by, *key)];
      sums.all.Add(seconds);
      if (is_daily) sums.days[day].Add(seconds);
    }
  }
  const auto row_json = [&](const auto& row) { return RowJson(row.first, row.second, is_daily); };
  return json::Object{{"time", kube::FormatMicroTime(usage.time)},
                      {"since", kube::FormatDay(since)},
                      {"until", kube::FormatDay(until)},
                      {"by", by},
                      {"complete", is_complete},
                      {"rows", json::Array::Of(rows, row_json)}};
}

}  // namespace fairlead::api
