#include "pkg/core/model/device.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "pkg/core/model/node.h"

namespace fairlead {

void DeviceUse::Add(const DeviceUse& more) {
  AddOthers(room, more.room, 1);
  AddOthers(charge, more.charge, 1);
}

bool DeviceOption::Selects(const Device& device) const {
  return Matches(tests, device.info->attributes);
}

bool DeviceOption::IsAdvertisedBy(const Node& node) const {
  return !advertised_as.empty() && GetOther(node.advertised, advertised_as) > 0;
}

std::optional<DeviceUse> DeviceOption::UseOn(const Node& node) const {
  if (IsAdvertisedBy(node)) return DeviceUse{{{advertised_as, count}}, {{resource, count}}};
  int64_t selected = 0;
  bool takes_no_room = is_untracked;
  OtherAmounts counted_as;
  for (const Device& device : node.devices) {
    if (!Selects(device)) continue;
    ++selected;
    takes_no_room = takes_no_room || device.info->is_shareable;
    for (const std::string& name : device.resources) AddOthers(counted_as, {{name, 1}}, 1);
  }
  const int64_t taken = takes_all ? std::max(selected, count) : count;
  if (!takes_no_room && selected < taken) return std::nullopt;
  if (is_admin) return DeviceUse{};

  DeviceUse use{.charge = {{resource, taken}}};
  if (takes_no_room) return use;
  // It is sure to take from another class only what it cannot get outside that class.
  const int64_t fewest = is_exact ? taken : count;
  for (const auto& [name, devices] : counted_as) {
    SetOther(use.room, name, std::max<int64_t>(fewest - (selected - devices), 0));
  }
  return use;
}

DeviceUse DeviceNeeds::UseOn(const Node& node, OtherAmounts free) const {
  DeviceUse total{.charge = allocated};
  for (const DeviceNeed& need : needs) {
    DeviceUse chosen;
    bool has_room = false;
    const OtherAmounts room = RoomFor(need, node, free);
    for (const DeviceOption& option : need) {
      std::optional<DeviceUse> use = option.UseOn(node);
      if (!use) continue;
      chosen.charge = MostOfOthers(std::move(chosen.charge), use->charge);
      if (has_room) continue;
      has_room = OthersFit(use->room, room);
      chosen.room = std::move(use->room);
    }
    AddOthers(free, chosen.room, -1);
    total.Add(chosen);
  }
  // A pod can be bound to a node whose slices we have not seen.
  total.charge = MostOfOthers(std::move(total.charge), least.charge);
  return total;
}

bool DeviceNeeds::IsExactOn(const Node& node) const {
  return std::ranges::none_of(needs | std::views::join, [&](const DeviceOption& option) {
    const auto is_unsure = [&](const Device& device) {
      return (device.info->is_shareable || device.info->is_partition) && option.Selects(device);
    };
    return !option.IsAdvertisedBy(node) && std::ranges::any_of(node.devices, is_unsure);
  });
}

OtherAmounts DeviceNeeds::RoomFor(const DeviceNeed& need, const Node& node,
                                  OtherAmounts free) const {
  if (need.size() == 1) return free;
  for (auto later = needs.rbegin(); &*later != &need; ++later) {
    std::optional<OtherAmounts> fewest;
    for (const DeviceOption& option : *later) {
      const std::optional<DeviceUse> use = option.UseOn(node);
      if (use) fewest = LeastOfOthers(use->room, fewest.value_or(use->room));
    }
    if (fewest) AddOthers(free, *fewest, -1);
  }
  return free;
}

bool DeviceNeeds::MayCost(std::string_view resource) const {
  return std::ranges::any_of(needs | std::views::join, [&](const DeviceOption& option) {
    return !option.is_admin && option.resource == resource;
  });
}

OtherAmounts MostOfOthers(OtherAmounts a, const OtherAmounts& b) {
  for (const auto& [name, amount] : b) SetOther(a, name, std::max(GetOther(a, name), amount));
  return a;
}

OtherAmounts LeastOfOthers(const OtherAmounts& a, const OtherAmounts& b) {
  OtherAmounts least;
  for (const auto& [name, amount] : a) SetOther(least, name, std::min(amount, GetOther(b, name)));
  return least;
}

}  // namespace fairlead
