#include "pkg/config/yarn/capacity_properties.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/config/yarn/site.h"

namespace fairlead::config {
namespace {

struct Reason {
  std::string_view fragment;  // Of the property's name.
  std::string_view text;
};

constexpr std::string_view kPriorityClass = "a pod's priority comes from its PriorityClass";
constexpr std::string_view kBooking = "advance booking has no counterpart here";
constexpr std::string_view kInternal = "it tunes a part of YARN that has no counterpart here";
constexpr std::string_view kOneEngine = "preemption follows Fairlead's own rules";

constexpr auto kReasons = std::to_array<Reason>({
    {"*.", "* stands only for declared queues that create children"},
    {"-template.", "the queue does not create children of that kind"},
    {".template.", "the queue does not create children of that kind"},
    {"application-lifetime", "to import it as maxRuntime, set importLifetimes beside queuesFrom"},
    {"application-priority", kPriorityClass},
    {"max_priority", kPriorityClass},
    {"workflow-priority", kPriorityClass},
    {"preemption", kOneEngine},
    {"reservations-continue", kInternal},
    {"reserved-containers", kInternal},
    {"reserva", kBooking},
    {"average-capacity", kBooking},
    {"instantaneous-max-capacity", kBooking},
    {"per-node-heartbeat", kInternal},
    {"schedule-asynchronously", kInternal},
    {"multi-node", kInternal},
    {"fail-fast", kInternal},
    {"user-metrics", kInternal},
    {"management-policy", kInternal},
    {"mapping", "mapping-rule-format selects the other kind of rules"},
});

// The properties that only a leaf reads.
constexpr auto kLeafProperties = std::to_array<std::string_view>(
    {"minimum-user-limit-percent", "user-limit-factor", "maximum-applications",
     "maximum-am-resource-percent", "ordering-policy.fair.enable-size-based-weight"});

constexpr auto kQueueProperties = std::to_array<std::string_view>(
    {"queues", "capacity", "maximum-capacity", "state", "ordering-policy", "priority",
     "max-parallel-apps", "acl_submit_applications", "acl_administer_queue",
     "accessible-node-labels", "default-node-label-expression", "minimum-user-limit-percent",
     "user-limit-factor", "maximum-applications", "maximum-am-resource-percent"});

// Removes the longest path of declared queues from the front of `name`, and returns that path.
std::string TakeQueuePath(const QueueSettings& root, std::string_view& name) {
  std::string path;
  const QueueSettings* queue = name.starts_with("root.") ? &root : nullptr;
  while (queue != nullptr && name.contains('.')) {
    path += (path.empty() ? "" : ".") + queue->name;
    name.remove_prefix(queue->name.size() + 1);
    const auto child =
        std::ranges::find(queue->children, name.substr(0, name.find('.')), &QueueSettings::name);
    queue = child == queue->children.end() ? nullptr : &*child;
  }
  return path;
}

std::string WhyIgnored(const Setting& setting, const QueueSettings& root) {
  if (!setting.name.starts_with(kCapacityPrefix)) return WhySitePropertyIsIgnored(setting);
  std::string_view name = std::string_view(setting.name).substr(kCapacityPrefix.size());
  const std::string path = TakeQueuePath(root, name);
  if (!path.empty() && std::ranges::contains(kLeafProperties, name)) {
    return "it is for leaves, which do not inherit it";
  }
  if (!path.empty() && name.starts_with("accessible-node-labels.")) {
    return name.ends_with(".maximum-am-resource-percent")
               ? "the queue's own maximum-am-resource-percent holds in every partition"
               : "a label takes capacity and maximum-capacity";
  }
  for (const auto& [fragment, text] : kReasons) {
    if (name.contains(fragment)) return std::string(text);
  }
  const std::string_view last = Split(name, '.').back();
  if (!path.empty() && last != name && std::ranges::contains(kQueueProperties, last)) {
    return std::format("{}.queues does not list {}", path, Quote(Split(name, '.').front()));
  }
  const std::string_view nearest = Nearest(name, kQueueProperties);
  if (path.empty() || name == nearest || EditDistance(name, nearest) > name.size() / 3) {
    return "Fairlead does not know it";
  }
  return std::format("Fairlead does not know it; the nearest property is {}", nearest);
}

}  // namespace

Scope::Scope(SettingList& properties, const std::vector<std::string>& paths)
    : properties_(&properties) {
  for (const std::string& path : paths) prefixes_.push_back(std::string(kCapacityPrefix) + path);
}

const Setting* Scope::operator[](std::string_view name) const {
  const Setting* setting = EvenIfBlank(name);
  return setting == nullptr || setting->value().empty() ? nullptr : setting;
}

const Setting* Scope::EvenIfBlank(std::string_view name) const {
  const Setting* first = nullptr;
  for (const std::string& prefix : prefixes_) {
    first = Either(first, properties_->Take(prefix + std::string(name)));
  }
  return first;
}

std::map<std::string, const Setting*> Scope::Matching(std::string_view prefix,
                                                      std::string_view suffix) const {
  std::map<std::string, const Setting*> matches;
  for (const std::string& own : prefixes_) {
    matches.merge(properties_->TakeMatching(own + std::string(prefix), suffix));
  }
  return matches;
}

void WarnOfUnusedProperties(const SettingList& properties, const Settings& settings) {
  properties.WarnOfUntaken(
      [&](const Setting& setting) { return WhyIgnored(setting, settings.root); });
}

}  // namespace fairlead::config
