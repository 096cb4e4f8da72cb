#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/intrusive_list.h"
#include "pkg/core/model/device.h"
#include "pkg/core/model/node_class.h"
#include "pkg/core/objects.h"

namespace fairlead {

class Pod;
struct NodeSetMember;
struct NodeTotals;

// The node selectors of a queue and its ancestors. A node must match one of each list.
using QueueSelectors = std::vector<std::vector<Selector>>;

struct Node {
  NodeInfo info;            // Its allocatable counts its devices too.
  OtherAmounts advertised;  // The extended resources in its status.
  std::span<const Device> devices;
  size_t slot = 0;     // A small number that no other node has at present, to index arrays by.
  bool known = false;  // False for a mere name that pods are bound to.
  CpuRating rating;
  std::string rack;  // Empty if it has no rack label.
  PoolId pool = 0;
  std::vector<std::string> accelerators;  // The resources of that kind which it has.
  std::vector<NodeSetMember*> memberships;
  IntrusiveList<Node>::Entry gained_room;
  IntrusiveList<Pod> offered_to;  // kube-scheduler would put them here, but the room is another's.

  [[nodiscard]] const std::string& name() const { return info.name; }
  [[nodiscard]] std::string_view LabelValue(std::string_view key) const {  // Empty if it lacks it.
    const auto label = info.labels.find(key);
    return label == info.labels.end() ? std::string_view() : label->second;
  }
  [[nodiscard]] NodeClass ClassFor(CpuProfile profile) const {
    return {rating.speed.For(profile), pool};
  }

  [[nodiscard]] bool counted() const { return counted_; }  // It is part of the capacity.

  // Allocatable less what pods take and what is held for them. It can be negative.
  [[nodiscard]] const Resources& room() const { return room_; }
  [[nodiscard]] const Resources& held() const { return held_; }
  [[nodiscard]] const Resources& foreign() const { return foreign_; }  // Of bound pods.
  [[nodiscard]] const Resources& nominated() const { return nominated_; }
  // What our pods can hope for: other schedulers' pods, such as a DaemonSet's, may never leave.
  [[nodiscard]] Resources Attainable() const { return info.allocatable - foreign_ - nominated_; }

  [[nodiscard]] const std::vector<Pod*>& pods() const { return pods_; }        // That take room.
  [[nodiscard]] const std::vector<Pod*>& holders() const { return holders_; }  // Oldest hold first.
  [[nodiscard]] std::vector<Pod*> PodsAndHolders() const {
    std::vector<Pod*> all = pods_;
    all.insert(all.end(), holders_.begin(), holders_.end());
    return all;
  }
  [[nodiscard]] int64_t leaving() const { return leaving_; }  // Terminating or evicted pods.
  // Devices that are allocated to claims of which no pod is here. They take room too.
  [[nodiscard]] const Resources& unused_devices() const { return unused_devices_; }
  // Until then they are likely those of a pod that has just ended, and about to be freed.
  [[nodiscard]] TimePoint devices_freed_by() const { return devices_freed_by_; }

 private:
  friend class Ledger;
  friend class NodeTable;  // Keeps its totals and indexes in step with these:
  std::vector<NodeTotals*> selected_by_;
  bool counted_ = false;
  Resources room_;
  Resources foreign_;

  Resources held_;
  Resources nominated_;
  std::vector<Pod*> pods_;
  std::vector<Pod*> holders_;
  int64_t leaving_ = 0;
  Resources unused_devices_;
  TimePoint devices_freed_by_;
};

}  // namespace fairlead
