#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/core/model/device.h"
#include "pkg/core/model/node.h"
#include "pkg/core/objects.h"

namespace fairlead {

class Constraint;
struct Lane;
class NodeSet;
class PodCounter;

// All that decides where a pod fits and what it costs there, worked out once for all pods alike.
struct Shape {
  struct Key {
    uint64_t node_set_id = 0;
    Resources request;  // With the least room that its devices take.
    DeviceNeeds devices;
    CpuNeeds cpu;
    std::optional<Duration> lifetime;  // Its deadline and grace period.
    std::vector<std::string> constraints;
    std::vector<PoolSet> pool_order;  // Empty if all pools are equally good.
    PoolSet selected_pools;           // Those that the pod or its queue selects by name.
    PoolSet gang_pools;               // Where its gang runs already.
    friend auto operator<=>(const Key&, const Key&) = default;
  };

  Key key;
  uint64_t id = 0;
  NodeSet* node_set = nullptr;                                 // What depends on the node alone.
  std::vector<std::shared_ptr<const Constraint>> constraints;  // What depends on other pods.
  bool is_ready = true;  // False while something that it needs, such as a volume claim, is not.
  bool needs_other_pods = false;  // It has affinity to pods that are unlike itself.

  bool fits_empty_node = false;  // Some node of the set could hold it when empty.
  Charge least_charge;           // On the cheapest such node; at speed 1 if there is none.
  PoolSet pools;                 // That have such a node. With none, those that might get one.
  bool full = true;  // No node takes it now, quota aside. False may be stale; true never is.

  uint32_t bit = 0;  // Stands for the shape in the backlog's summaries; other shapes may share it.
  IntrusiveList<Lane> lanes;
  IntrusiveList<Lane> blocked_lanes;  // They wait until it is no longer full.
  IntrusiveList<Shape>::Entry in_node_set;
  IntrusiveList<Shape>::Entry among_full;
  // Its places on the lists of the counters whose change could let it in.
  std::map<const PodCounter*, IntrusiveList<Shape>::Entry> waits;
  IntrusiveList<Shape>::Entry woken;

  [[nodiscard]] const Resources& request() const { return key.request; }
  [[nodiscard]] NodeClass ClassOf(const Node& node) const { return node.ClassFor(key.cpu.profile); }
  // Pools that it tries first come first, and those of one set are equally good.
  [[nodiscard]] std::span<const PoolSet> PoolOrder() const {
    static constexpr PoolSet kAll = PoolSet::All();
    return key.pool_order.empty() ? std::span(&kAll, 1) : key.pool_order;
  }
  [[nodiscard]] size_t PositionOf(PoolId pool) const;  // In that order.
  // The CPU request, or what right-sizing leaves of it.
  [[nodiscard]] int64_t MillicoresOn(NodeClass node_class) const;
  [[nodiscard]] Charge ChargeOn(NodeClass node_class) const {
    Charge charge = Price(key.request, MillicoresOn(node_class), node_class);
    if (!key.devices.least.charge.empty()) ChargeDevices(key.devices.least.charge, charge);
    return charge;
  }
  [[nodiscard]] Charge ChargeOn(const Node& node) const {
    if (!key.devices.varies) return ChargeOn(ClassOf(node));
    Charge charge = Price(key.request, MillicoresOn(ClassOf(node)), ClassOf(node));
    ChargeDevices(key.devices.UseOn(node, {}).charge, charge);
    return charge;
  }
  // The room that it takes there beyond `request`, given what is free.
  [[nodiscard]] OtherAmounts MoreRoomOn(const Node& node, const Resources& free) const;

 private:
  // In the price of `request`, puts the charge for its devices in place of their room.
  void ChargeDevices(const OtherAmounts& devices, Charge& price) const;
};

// How many pods with that request fit in the room, up to `most`.
[[nodiscard]] int64_t SlotsIn(const Resources& room, const Resources& request, int64_t most);

}  // namespace fairlead
