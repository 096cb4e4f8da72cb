#include "pkg/config/yarn/site.h"

#include <chrono>
#include <cmath>
#include <format>
#include <string_view>

#include "pkg/config/limits.h"
#include "pkg/config/yarn/resource_strings.h"

namespace fairlead::config {
namespace {

constexpr Duration kMillisecond = std::chrono::milliseconds(1);

const Setting* Fair(SettingList& site, std::string_view name) {
  return site.TakeUnlessBlank(std::format("yarn.scheduler.fair.{}", name));
}

// Reads PREFIX-mb and PREFIX-vcores.
ResourceSpec ReadSize(SettingList& site, std::string_view prefix, double least) {
  ResourceSpec size;
  for (const std::string_view resource : {kMemory, kVcores}) {
    const Setting* setting =
        site.TakeUnlessBlank(std::format("{}-{}", prefix, resource == kMemory ? "mb" : "vcores"));
    if (const auto count = site.Clamped(setting, least, static_cast<double>(kMaxAmount))) {
      size.named.emplace(resource, YarnAmount(resource, *count));
    }
  }
  return size;
}

void Override(const ResourceSpec& size, Charge& charge) {
  for (const auto& [resource, portion] : size.named) {
    charge.Set(resource, std::get<Absolute>(portion).amount);
  }
}

void ReadFairPreemption(SettingList& site, PreemptionSettings& preemption) {
  const Setting* threshold = Fair(site, "preemption.cluster-utilization-threshold");
  const Setting* wait = Fair(site, "waitTimeBeforeKill");
  preemption.enabled = site.Flag(Fair(site, "preemption")).value_or(false);
  preemption.utilization_threshold = site.Clamped(threshold, 0, 1).value_or(0.8);
  preemption.warning = site.Time(wait, kMillisecond).value_or(preemption.warning);
  site.WarnUnlessPreempting(threshold);
  site.WarnUnlessPreempting(wait);
}

LocalityDelays ReadFairLocality(SettingList& site) {
  const bool by_time = site.Flag(Fair(site, "continuous-scheduling-enabled")).value_or(false);
  const Setting* node_delay = Fair(site, "locality-delay-node-ms");
  const Setting* rack_delay = Fair(site, "locality-delay-rack-ms");
  const Setting* node_threshold = Fair(site, "locality.threshold.node");
  const Setting* rack_threshold = Fair(site, "locality.threshold.rack");
  if (by_time) {
    site.Ignore(node_threshold, "continuous scheduling waits by time");
    site.Ignore(rack_threshold, "continuous scheduling waits by time");
    const auto node = site.Time(node_delay, kMillisecond);
    const auto rack = site.Time(rack_delay, kMillisecond);
    if (node && rack) return TimeDelays{.node = *node, .rack = *rack};
    if (node || rack) site.Ignore(node ? node_delay : rack_delay, "the other delay is not set");
    return OpportunityThresholds{};
  }
  site.Ignore(node_delay, "it needs continuous scheduling");
  site.Ignore(rack_delay, "it needs continuous scheduling");
  const double node = site.Clamped(node_threshold, -1, 1).value_or(-1);
  const double rack = site.Clamped(rack_threshold, -1, 1).value_or(-1);
  if (node >= 0 && rack >= 0) return OpportunityThresholds{.node = node, .rack = rack};
  if (node >= 0 || rack >= 0) {
    site.Ignore(node >= 0 ? node_threshold : rack_threshold, "the other threshold is not set");
  }
  return OpportunityThresholds{};
}

void ReadFairReservations(SettingList& site, ReservationSettings& reservations) {
  reservations.max_node_share =
      site.Clamped(Fair(site, "reservable-nodes"), 0, 1).value_or(reservations.max_node_share);
  const Setting* setting =
      site.TakeUnlessBlank("yarn.scheduler.reservation-threshold.increment-multiple");
  if (const std::optional<double> multiple = site.Clamped(setting, 1, 1e6)) {
    reservations.threshold = {.cpu = YarnAmount(kVcores, *multiple).amount,
                              .memory = YarnAmount(kMemory, 1024 * *multiple).amount};
  }
}

}  // namespace

void ReadFairSite(SettingList& site, Settings& settings) {
  ReadFairPreemption(site, settings.preemption);
  ReadFairReservations(site, settings.reservations);
  settings.locality.delays = ReadFairLocality(site);
  settings.created_queue.size_based_weight =
      site.Flag(Fair(site, "sizebasedweight")).value_or(false);
}

void ReadCapacitySite(SettingList& site, Settings& settings) {
  Override(ReadSize(site, "yarn.scheduler.minimum-allocation", 1), settings.minimum_allocation);

  const Setting* policies = site.TakeUnlessBlank("yarn.resourcemanager.scheduler.monitor.policies");
  settings.preemption.enabled =
      site.Flag(site.TakeUnlessBlank("yarn.resourcemanager.scheduler.monitor.enable")) == true &&
      (policies == nullptr || policies->value().contains("ProportionalCapacityPreemptionPolicy"));
  const auto take = [&](std::string_view name) {
    const Setting* setting = site.TakeUnlessBlank(
        std::format("yarn.resourcemanager.monitor.capacity.preemption.{}", name));
    site.WarnUnlessPreempting(setting);
    return setting;
  };
  settings.preemption.dry_run = site.Flag(take("observe_only")).value_or(false);
  settings.preemption.warning =
      site.Time(take("max_wait_before_kill"), kMillisecond).value_or(settings.preemption.warning);
  // YARN finds a queue that is short of its guarantee at the monitor's next round.
  settings.root.rules.preemption.guarantee_timeout =
      site.Time(take("monitoring_interval"), kMillisecond).value_or(std::chrono::seconds(3));
}

ResourceSpec ReadMaximumAllocation(SettingList& site) {
  return ReadSize(site, "yarn.scheduler.maximum-allocation", 1);
}

std::string WhySitePropertyIsIgnored(const Setting& setting) {
  if (setting.name.starts_with("yarn.resourcemanager.monitor.capacity.preemption.")) {
    return "preemption evicts only what lets a particular starved pod start";
  }
  if (setting.name.starts_with("yarn.scheduler.")) return "it has no counterpart here";
  return "it is not a setting of the scheduler";
}

}  // namespace fairlead::config
