#include "pkg/core/inspect/gang_view.h"

#include "pkg/core/gang/domains.h"

namespace fairlead {
namespace {

bool IsRetriedWhole(const Application& app) {
  return app.gang.IsStarting() && app.gang.bound() == 0 &&
         app.accounts->retried_pods >= app.gang.size();
}

}  // namespace

GangState GangStateOf(const Application& app) {
  const Gang& gang = app.gang;
  const int64_t waiting = app.PendingGangMembers();
  if (IsRetriedWhole(app)) return GangState::kWaiting;
  if (gang.IsStarting()) return GangState::kStarting;
  if (!gang.IsWaiting()) {
    return gang.placed() < gang.size() && waiting > 0 ? GangState::kDegraded : GangState::kRunning;
  }
  if (gang.state() == Gang::State::kReserving) return GangState::kReserving;
  if (waiting >= gang.size()) return GangState::kWaiting;
  return gang.leaving() > 0 ? GangState::kTerminating : GangState::kGathering;
}

std::optional<GangView> ViewGang(const Application& app, std::span<const std::string> levels) {
  if (!app.gang.HasMembers()) return std::nullopt;
  return GangView{.state = GangStateOf(app),
                  .size = app.gang.size(),
                  .placed_pods = IsRetriedWhole(app) ? 0 : app.gang.placed(),
                  .domains = DomainsInUse(app, levels)};
}

}  // namespace fairlead
