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
  // What every grant reads comes first, in few cache lines.
  Resources room;  // Allocatable less what containers hold and claimants wait for; can be negative.
  std::vector<Container*> containers;  // All that hold room here.
  std::vector<PoolMember*> memberships;
  CpuRating rating;

  NodeInfo info;
  bool known = false;  // False for a mere name that pods are bound to.
  std::string rack;    // Empty if it has no rack label.
  uint64_t seen_in_list = 0;

  Resources claimed;
  Resources foreign;                  // Held by other schedulers' pods.
  std::vector<Container*> claimants;  // Oldest claim first.
  int64_t leaving = 0;                // How many of `containers` are terminating or evicted.
  Roster<Node>::Entry gained_room;

  [[nodiscard]] const std::string& name() const { return info.name; }
};

}  // namespace fairlead
