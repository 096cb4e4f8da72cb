#include "pkg/controller/usage_log.h"

#include <cmath>
#include <format>

#include "pkg/kube/formats.h"
#include "pkg/log/log.h"

namespace fairlead::controller {
namespace {

double ToThousandths(double number) { return std::round(number * 1'000) / 1'000; }

std::string_view UnitOf(std::string_view resource) {
  if (resource == kVcores) return "vcore";
  return IsInBytes(resource) ? "byte" : resource;
}

json::Object PodsJson(const ApplicationRecord::Pods& pods) {
  json::Object requests;
  pods.request.ForEach([&](std::string_view resource, int64_t amount) {
    if (resource != kPods) requests.Add(resource, InBaseUnits(resource, amount));
  });
  const auto count = static_cast<double>(pods.count);
  return {{"count", pods.count},
          {"master", pods.master},
          {"requests", requests},
          {"meanSeconds", ToThousandths(pods.seconds / count)},
          {"meanSubmittedAfterSeconds", ToThousandths(pods.created_after / count)}};
}

}  // namespace

json::Object SecondsJson(const Quantities& seconds) {
  json::Object object{{kVcores, ToThousandths(seconds.vcores)},
                      {kMemory, std::round(seconds.memory)}};
  seconds.ForEach([&](std::string_view resource, double number) {
    if (resource != kVcores && resource != kMemory) object.Add(resource, ToThousandths(number));
  });
  return object;
}

void WriteLog(const ApplicationRecord& record) {
  log::Info("application ended", {{"namespace", record.ns},
                                  {"application", record.name},
                                  {"queue", record.queue},
                                  {"user", record.user},
                                  {"priority", record.priority},
                                  {"submitted", kube::FormatTime(record.submitted)},
                                  {"started", kube::FormatTime(record.started)},
                                  {"ended", kube::FormatTime(record.ended)},
                                  {"gangSize", record.gang_size},
                                  {"completedPods", record.completed_pods},
                                  {"resourceSeconds", SecondsJson(record.seconds)},
                                  {"pods", json::Array::Of(record.pods, PodsJson)}});
}

void WriteLog(const BudgetNotice& notice) {
  log::Warning(notice.spent_hours >= notice.hours ? "budget spent" : "budget nearly spent",
               {{"queue", notice.queue},
                {"resource", notice.resource},
                {"spentHours", notice.spent_hours},
                {"hours", notice.hours},
                {"unit", std::format("{}-hours", UnitOf(notice.resource))},
                {"renews", kube::FormatTime(notice.renews)}});
}

}  // namespace fairlead::controller
