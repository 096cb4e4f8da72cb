#include "pkg/config/yarn/site.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <format>
#include <string_view>

#include "pkg/base/text.h"
#include "pkg/config/limits.h"
#include "pkg/config/yarn/resource_strings.h"

namespace fairlead::config {
namespace {

constexpr Duration kMillisecond = std::chrono::milliseconds(1);

struct Topic {
  std::string_view fragment;  // Of the property's name.
  std::string_view why_ignored;
};

constexpr std::string_view kNoCounterpart = "it has no counterpart here";

// The first that matches counts.
constexpr auto kTopics = std::to_array<Topic>({
    {"monitor.capacity.preemption",
     "preemption evicts only what lets a particular starved pod start"},
    {"scheduler.monitor", "it is for the capacity scheduler"},
    {"yarn.scheduler.capacity.", "it is for the capacity scheduler"},
    {"yarn.scheduler.configuration.", "the queues are read from the file alone"},
    {"node-labels.enabled", "only the capacity scheduler has node labels"},
    {"node-label-expression", "give the pods a nodeSelector instead"},
    {"exclusive-enforced-partitions", kNoCounterpart},
    {"am.allowed-node-labels", "give the masters a nodeSelector instead"},
    {"yarn.resource-types", "set maxContainer or max in Fairlead's own file instead"},
    {"application-priority", "a pod's priority comes from its PriorityClass"},
    {"reservation-system", "advance booking has no counterpart here"},
    {"placement-constraints", "pods state their own affinity and spread"},
    {"opportunistic-container-allocation", kNoCounterpart},
    {"yarn.acl.", "Fairlead does not know it"},
    {"schedul", kNoCounterpart},
    {"preempt", kNoCounterpart},
});

const Topic* TopicOf(std::string_view name) {
  const auto* topic = std::ranges::find_if(
      kTopics, [&](const Topic& candidate) { return name.contains(candidate.fragment); });
  return topic == kTopics.end() ? nullptr : topic;
}

// `expected` is the Java class that reads the kind of file that the queues come from.
void CheckSchedulerClass(SettingList& site, std::string_view expected) {
  const Setting* setting = site.TakeUnlessBlank("yarn.resourcemanager.scheduler.class");
  if (setting == nullptr || setting->value().ends_with(expected)) return;
  site.Ignore(setting, std::format("the queues come from a file of the {}", expected));
}

// Nodes offer resources under their Kubernetes names, so none needs to be declared.
void CheckResourceTypes(SettingList& site) {
  const Setting* setting = site.TakeUnlessBlank("yarn.resource-types");
  if (setting == nullptr) return;
  for (const std::string& name : SplitList(setting->value())) {
    const std::optional<std::string> known = KubernetesResource(name);
    if (known && !known->starts_with("yarn.io/")) continue;
    site.Warn(setting, std::format("nodes offer no {}; in the queues, write the name that they "
                                   "have for it, such as example.com/fpga",
                                   Quote(name)));
  }
}

void WarnOfPriorityPreemption(const SettingList& site, const Setting* enable) {
  site.diagnostics().WarnIf(
      [](const Settings& settings) { return settings.preemption.enabled; }, enable->place,
      std::format("{}: unlike in YARN, it also lets a pod evict those of a lower PriorityClass in "
                  "its own queue",
                  enable->name));
}

const Setting* Fair(SettingList& site, std::string_view name) {
  return site.TakeUnlessBlank(std::format("yarn.scheduler.fair.{}", name));
}

// Reads PREFIX-mb and PREFIX-vcores.
ResourceSpec ReadSize(SettingList& site, std::string_view prefix) {
  ResourceSpec size;
  for (const std::string_view resource : {kMemory, kVcores}) {
    const Setting* setting =
        site.TakeUnlessBlank(std::format("{}-{}", prefix, resource == kMemory ? "mb" : "vcores"));
    if (const auto count = site.Clamped(setting, 1, static_cast<double>(kMaxAmount))) {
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
  const Setting* enable = Fair(site, "preemption");
  preemption.enabled = site.Flag(enable).value_or(false);
  if (preemption.enabled) WarnOfPriorityPreemption(site, enable);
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

bool MonitorPreempts(SettingList& site) {
  const Setting* policies = site.TakeUnlessBlank("yarn.resourcemanager.scheduler.monitor.policies");
  if (policies == nullptr) return true;
  bool preempts = false;
  for (const std::string& policy : SplitList(policies->value())) {
    if (policy.ends_with("ProportionalCapacityPreemptionPolicy")) {
      preempts = true;
    } else {
      site.Warn(policies, std::format("{} is ignored, as a Java class cannot be used",
                                      Quote(Split(policy, '.').back())));
    }
  }
  return preempts;
}

void ReadCapacityPreemption(SettingList& site, Settings& settings) {
  const Setting* enable = site.TakeUnlessBlank("yarn.resourcemanager.scheduler.monitor.enable");
  const bool has_policy = MonitorPreempts(site);
  settings.preemption.enabled = site.Flag(enable) == true && has_policy;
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
  const Setting* within = take("intra-queue-preemption.enabled");
  if (site.Flag(within).value_or(false)) {
    site.Warn(within,
              "within a queue, pods are evicted for priority only, and not for user limits");
  } else if (settings.preemption.enabled) {
    WarnOfPriorityPreemption(site, enable);
  }
}

}  // namespace

void ReadFairSite(SettingList& site, Settings& settings) {
  CheckSchedulerClass(site, "FairScheduler");
  CheckResourceTypes(site);
  ReadFairPreemption(site, settings.preemption);
  ReadFairReservations(site, settings.reservations);
  settings.locality.delays = ReadFairLocality(site);
  settings.created_queue.size_based_weight =
      site.Flag(Fair(site, "sizebasedweight")).value_or(false);
}

void ReadCapacitySite(SettingList& site, Settings& settings) {
  CheckSchedulerClass(site, "CapacityScheduler");
  CheckResourceTypes(site);
  Override(ReadSize(site, "yarn.scheduler.minimum-allocation"), settings.minimum_allocation);
  ReadCapacityPreemption(site, settings);
}

ResourceSpec ReadMaximumAllocation(SettingList& site) {
  return ReadSize(site, "yarn.scheduler.maximum-allocation");
}

bool IsAboutScheduling(std::string_view name) {
  // These only look the part: a node's own settings, and the ports that clients call.
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"yarn.nodemanager.", "yarn.app.", "yarn.resourcemanager.scheduler.address",
       "yarn.resourcemanager.scheduler.client.", "yarn.scheduler.fair.allocation.file"});
  return TopicOf(name) != nullptr && std::ranges::none_of(kOthers, [&](std::string_view other) {
           return name.starts_with(other);
         });
}

std::string WhySitePropertyIsIgnored(const Setting& setting) {
  const Topic* topic = TopicOf(setting.name);
  return std::string(topic != nullptr ? topic->why_ignored
                                      : "it is not a setting of the scheduler");
}

}  // namespace fairlead::config
