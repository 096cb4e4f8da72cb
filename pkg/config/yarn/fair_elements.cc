#include "pkg/config/yarn/fair_elements.h"

#include <algorithm>
#include <array>
#include <utility>

#include "pkg/base/text.h"

namespace fairlead::config {
namespace {

constexpr auto kTopValues = std::to_array<std::string_view>(
    {"userMaxAppsDefault", "queueMaxAppsDefault", "queueMaxResourcesDefault",
     "queueMaxAMShareDefault", "defaultMinSharePreemptionTimeout",
     "defaultFairSharePreemptionTimeout", "defaultFairSharePreemptionThreshold",
     "defaultQueueSchedulingPolicy"});
constexpr auto kQueueValues = std::to_array<std::string_view>(
    {"weight", "minResources", "maxResources", "maxChildResources", "maxContainerAllocation",
     "maxRunningApps", "maxAMShare", "schedulingPolicy", "minSharePreemptionTimeout",
     "fairSharePreemptionTimeout", "fairSharePreemptionThreshold", "allowPreemptionFrom",
     "aclSubmitApps", "aclAdministerApps"});
constexpr auto kUserValues = std::to_array<std::string_view>({"maxRunningApps"});

std::span<const std::string_view> ValuesIn(FairScope scope) {
  if (scope == FairScope::kTop) return kTopValues;
  if (scope == FairScope::kQueue) return kQueueValues;
  return kUserValues;
}

std::string_view PresentName(std::string_view name, FairScope scope) {
  if (scope == FairScope::kQueue && name == "schedulingMode") return "schedulingPolicy";
  if (scope != FairScope::kTop) return name;
  if (name == "defaultQueueSchedulingMode") return "defaultQueueSchedulingPolicy";
  return name == "fairSharePreemptionTimeout" ? "defaultFairSharePreemptionTimeout" : name;
}

void AddValue(const Element& parent, const Element& element, FairScope scope, SettingList& values) {
  const Setting setting{.name = std::string(PresentName(element.name, scope)),
                        .raw_value = element.text,
                        .place = element.place};
  if (setting.name == "defaultFairSharePreemptionTimeout" && setting.name != element.name &&
      std::ranges::contains(parent.children, setting.name, &Element::name)) {
    values.diagnostics().Warn(element.place, "{} is ignored: {} replaces it", element.name,
                              setting.name);
    return;
  }
  if (std::ranges::contains(ValuesIn(scope), setting.name)) {
    const bool is_acl = setting.name.starts_with("acl");
    if (!element.children.empty()) {
      values.Refuse(&setting,
                    std::format("expected a value, found <{}>", element.children[0].name));
    } else if (is_acl ? setting.raw_value.empty() : setting.value().empty()) {
      values.Refuse(&setting, is_acl ? "the element is empty; a single space means nobody"
                                     : "the element is empty");
    }
  }
  values.Add(setting);
}

void ReadAttributes(const Element& element, FairScope scope, FairContents& contents) {
  for (const auto& [name, value] : element.attributes) {
    if (scope == FairScope::kQueue && name == "type" && Trim(value) == "parent") {
      contents.is_parent = true;
    } else if (scope != FairScope::kTop && name != "name") {
      contents.values.diagnostics().Warn(element.place, "attribute {}={} is ignored", name,
                                         Quote(value));
    }
  }
}

void SortChild(const Element& parent, const Element& child, FairScope scope,
               FairContents& contents) {
  if (scope != FairScope::kUser && (child.name == "queue" || child.name == "pool")) {
    contents.queues.push_back(&child);
  } else if (scope == FairScope::kTop && child.name == "user") {
    contents.users.push_back(&child);
  } else if (scope == FairScope::kTop && child.name == "queuePlacementPolicy") {
    if (const Element* earlier = std::exchange(contents.placement, &child)) {
      contents.values.diagnostics().Warn(earlier->place,
                                         "{} is ignored: it is set again on line {}", child.name,
                                         child.place.line);
    }
  } else {
    AddValue(parent, child, scope, contents.values);
  }
}

std::string WhyIgnored(std::string_view name, FairScope scope) {
  if (Lowercase(name).contains("reservation")) return "advance booking has no counterpart here";
  if (std::ranges::contains(kTopValues, name) || name == "queuePlacementPolicy" || name == "user") {
    return "it belongs directly inside <allocations>";
  }
  if (std::ranges::contains(kQueueValues, name)) return "it belongs inside a <queue>";
  const std::string_view nearest = Nearest(name, ValuesIn(scope));
  if (EditDistance(Lowercase(name), Lowercase(nearest)) > name.size() / 4) {
    return "YARN does not know it either";
  }
  return std::format("YARN does not know it either; the nearest element is {}", nearest);
}

}  // namespace

FairContents ReadContents(std::span<const Element* const> elements, FairScope scope,
                          Diagnostics& diagnostics) {
  FairContents contents{.values = SettingList(diagnostics)};
  for (const Element* element : elements) {
    ReadAttributes(*element, scope, contents);
    if (const std::string_view text = Trim(element->text); !text.empty()) {
      diagnostics.Warn(element->place, "the text {} inside <{}> is ignored", Quote(text),
                       element->name);
    }
    for (const Element& child : element->children) SortChild(*element, child, scope, contents);
  }
  return contents;
}

void WarnOfUnknownElements(const SettingList& values, FairScope scope) {
  values.WarnOfUntaken([=](const Setting& setting) { return WhyIgnored(setting.name, scope); });
}

std::vector<NamedElements> GroupByName(std::span<const Element* const> elements,
                                       Result<std::string> (*parse_name)(std::string_view),
                                       Diagnostics& diagnostics) {
  std::vector<NamedElements> groups;
  StringMap<size_t> positions;
  for (const Element* element : elements) {
    const std::optional<std::string> name =
        diagnostics.Accept(parse_name(element->Attribute("name")), element->place, element->name);
    if (!name) break;
    const auto [position, is_new] = positions.emplace(*name, groups.size());
    if (is_new) groups.push_back({.name = *name});
    std::vector<const Element*>& group = groups[position->second].elements;
    if (!is_new) {
      diagnostics.Warn(element->place, "{} {} is merged with its declaration on line {}",
                       element->name, Quote(*name), group.front()->place.line);
    }
    group.push_back(element);
  }
  return groups;
}

}  // namespace fairlead::config
