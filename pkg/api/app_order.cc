#include "pkg/api/app_order.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>

namespace fairlead::api {
namespace {

// The figures that an application and a user both have.
int64_t HeldOrWaiting(const auto& of, std::string_view key) {
  if (key == kPods) return of.live_pods;
  return key == "waiting" ? of.pending_pods + of.unplaced_pods : of.used.Get(key);
}

int64_t FigureOf(const ApplicationView& app, std::string_view key) {
  if (key == "priority") return app.priority;
  if (key == "age") return -app.start.time_since_epoch().count();
  if (key == "consumed") return std::llround(app.vcore_seconds);
  return HeldOrWaiting(app, key);
}

}  // namespace

void AppTotals::Add(const ApplicationView& app) {
  ++apps;
  live_pods += app.live_pods;
  pending_pods += app.pending_pods;
  if (app.unplaced_pods > 0 && with_unplaced_pods.emplace(app.ns, app.name).second) {
    unplaced_pods += app.unplaced_pods;
  }
  used += app.used;
  pending += app.pending;
}

AppTotals TotalsOf(std::span<const ApplicationView> apps) {
  AppTotals totals;
  for (const ApplicationView& app : apps) totals.Add(app);
  return totals;
}

std::vector<AppTotals> TotalsByUser(std::span<const ApplicationView> apps) {
  std::map<std::string_view, AppTotals> users;
  for (const ApplicationView& app : apps) {
    AppTotals& totals = users[app.user];
    totals.user = app.user;
    totals.Add(app);
  }
  return std::ranges::to<std::vector>(std::views::values(users));
}

ListOrder::Place PlaceOfApp(const ApplicationView& app, const ListOrder& order) {
  // The separators come before every letter, so that queues are depth first.
  std::string queue = app.queue;
  std::ranges::replace(queue, '.', '\2');
  ListOrder::Place place{.id = std::format("{}\1{}\1{}", queue, app.ns, app.name)};
  const std::string& key = order.key();
  if (key == "queue") {
    place.text = std::move(queue);
  } else if (key == "name") {
    place.text = app.display_name.empty() ? app.name : app.display_name;
  } else if (key == "namespace") {
    place.text = app.ns;
  } else if (key == "user") {
    place.text = app.user;
  } else {
    place.rank = order.RankOf(FigureOf(app, key));
  }
  return place;
}

ListOrder::Place PlaceOfUser(const AppTotals& user, const ListOrder& order) {
  const std::string& key = order.key();
  if (key == "user") return {.text = user.user, .id = user.user};
  return {.rank = order.RankOf(key == "apps" ? user.apps : HeldOrWaiting(user, key)),
          .id = user.user};
}

}  // namespace fairlead::api
