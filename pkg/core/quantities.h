#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/resource/resources.h"

namespace fairlead {

// A real number for every resource, in vcores, bytes or units, or those times seconds. One that is
// not named is zero.
struct Quantities {
  double vcores = 0;
  double memory = 0;
  double pods = 0;
  std::vector<std::pair<std::string, double>> others;  // Sorted by name. Change it through At.

  [[nodiscard]] double Get(std::string_view resource) const;
  [[nodiscard]] double& At(std::string_view resource);

  // Calls visit(name, number) for each resource that is not zero.
  void ForEach(auto&& visit) const {
    if (vcores != 0) visit(kVcores, vcores);
    if (memory != 0) visit(kMemory, memory);
    if (pods != 0) visit(kPods, pods);
    for (const auto& [name, number] : others) {
      if (number != 0) visit(std::string_view(name), number);
    }
  }

  void Add(const Quantities& more, double times = 1);
  void Add(const Charge& more, double times = 1);
  void Scale(double factor);

  friend bool operator==(const Quantities&, const Quantities&) = default;
};

}  // namespace fairlead
