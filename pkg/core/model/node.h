#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pkg/base/roster.h"
#include "pkg/core/objects.h"

namespace fairlead {

struct Container;
struct PoolMember;

struct Node {
  NodeInfo info;
  bool known = false;  // False for a mere name that pods are bound to.
  CpuRating rating;
  std::string rack;  // Empty if it has no rack label.
  uint64_t seen_in_list = 0;

  // Allocatable less what containers hold and claimants wait for. It can be negative.
  Resources room;
  Resources claimed;
  Resources foreign;                   // Held by other schedulers' pods.
  std::vector<Container*> containers;  // All that hold room here.
  std::vector<Container*> claimants;   // Oldest claim first.

  std::vector<PoolMember*> memberships;
  Roster<Node>::Entry gained_room;

  [[nodiscard]] const std::string& name() const { return info.name; }
};

}  // namespace fairlead
