#include "pkg/aggregated/kinds.h"

#include <array>
#include <format>

#include "pkg/api/cells.h"
#include "pkg/api/queue_table.h"
#include "pkg/base/text.h"

namespace fairlead::aggregated {
namespace {

using json::Value;

// "vcores=4,memory=8Gi", with only the resources that are limited.
std::string LimitCell(Value limit) {
  std::vector<std::string> bounds;
  for (const Value bound : limit.Members()) {
    bounds.push_back(std::format("{}={}", bound.Key(), api::Amount(limit, bound.Key())));
  }
  return api::OrDash(Join(bounds, ","));
}

// A share has some of everything that nodes offer, most of which is of no interest.
std::string ShareCell(Value queue, std::string_view field) {
  return api::Amounts(queue[field], api::ResourcesOf(queue, queue["parent"].View().empty()));
}

std::string Counts(int64_t running, int64_t waiting) {
  return std::format("{}+{}", running, waiting);
}

std::vector<Column> QueueColumns() {
  return {
      {"State", "Running, stopped or draining, and whether it is starved.",
       [](Value queue) {
         return queue["state"].Text() + (queue["starved"].Bool() ? ",starved" : "");
       }},
      {"Apps", "Running+waiting applications.",
       [](Value queue) { return Counts(queue["runningApps"].Int(), queue["waitingApps"].Int()); }},
      {"Pods", "Running+waiting pods.",
       [](Value queue) {
         return Counts(queue["runningPods"].Int(),
                       queue["grantedPods"].Int() + queue["pendingPods"].Int());
       }},
      {"Used", "Vcores, memory and other resources in use.",
       [](Value queue) { return api::Amounts(queue["used"]); }},
      {"Share", "Its fair share among the active queues.",
       [](Value queue) { return ShareCell(queue, "fairShare"); }},
      {"Guaranteed", "What it can always have.",
       [](Value queue) { return ShareCell(queue, "guaranteed"); }},
      {"Max", "Its own maximum.", [](Value queue) { return LimitCell(queue["max"]); }},
      {"Pending", "What its waiting pods ask for.",
       [](Value queue) { return api::Amounts(queue["pending"]); }},
      {"Headroom", "What it could still be given.",
       [](Value queue) { return api::Amounts(queue["headroom"]); }, true},
      {"Policy", "How it orders what is in it.", [](Value queue) { return queue["policy"].Text(); },
       true},
      {"Weight", "Against its siblings.",
       [](Value queue) { return api::Rounded(queue["weight"].Number(), 3); }, true},
      {"Lends", "The most of its idle guarantee that others may use.",
       [](Value queue) { return LimitCell(queue["lendingLimit"]); }, true},
  };
}

std::vector<Column> ApplicationColumns() {
  return {
      {"Application", "Its name in Fairlead's commands and Events.",
       [](Value app) { return app["name"].Text(); }},
      {"Queue", "The queue that it is in.", [](Value app) { return app["queue"].Text(); }},
      {"Pods", "Granted or running pods, + waiting ones.",
       [](Value app) { return Counts(app["livePods"].Int(), api::WaitingPods(app)); }},
      {"Used", "Vcores, memory and other resources in use.",
       [](Value app) { return api::Amounts(app["used"]); }},
      {"Cause", "Why its next pod waits.",
       [](Value app) { return api::OrDash(app["why"]["cause"].Text()); }},
      {"Display Name", "A Spark application's own name.",
       [](Value app) { return api::OrDash(app["displayName"].Text()); }, true},
      {"User", "Whom it is charged to.", [](Value app) { return app["user"].Text(); }, true},
      {"Priority", "A higher one goes first.",
       [](Value app) { return std::to_string(app["priority"].Int()); }, true},
      {"Pending", "What its waiting pods ask for.",
       [](Value app) { return api::Amounts(app["pending"]); }, true},
      {"Headroom", "What it could still be given.",
       [](Value app) { return api::Amounts(app["headroom"]); }, true},
      {"Gang", "Its state, and its placed pods of its size.",
       [](Value app) { return api::GangCell(app["gang"]); }, true},
      {"Message", "The cause in words.",
       [](Value app) { return api::OrDash(app["why"]["message"].Text()); }, true},
  };
}

}  // namespace

const Kind& QueueKind() {
  static const Kind kKind{
      .name = "Queue",
      .resource = "queues",
      .description =
          "A queue of the Fairlead scheduler. It is read-only: queues are declared in "
          "Fairlead's configuration.",
      .status_schema = "Queue",
      .selectable = {"path", "parent", "state", "leaf", "starved"},
      .columns = QueueColumns()};
  return kKind;
}

const Kind& ApplicationKind() {
  static const Kind kKind{
      .name = "Application",
      .resource = "applications",
      .namespaced = true,
      .description =
          "The pods of one job in one queue of the Fairlead scheduler. It is read-only, "
          "and exists while one of its pods waits or runs.",
      .status_schema = "App",
      .selectable = {"name", "queue", "user"},
      .columns = ApplicationColumns()};
  return kKind;
}

std::span<const Kind* const> Kinds() {
  static const std::array kKinds = {&ApplicationKind(), &QueueKind()};
  return kKinds;
}

}  // namespace fairlead::aggregated
