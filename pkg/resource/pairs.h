#pragma once

#include <string_view>

#include "pkg/resource/resources.h"

namespace fairlead {

// Calls visit(name, amount, beside) for each resource that is not zero in `amounts`, memory first,
// with what `other` has of it. Unlike ForEach with Get, it compares no names for the usual three.
template <class CpuUnit>
void ForEachPair(const Amounts<CpuUnit>& amounts, const Amounts<CpuUnit>& other, auto&& visit) {
  if (amounts.memory != 0) visit(kMemory, amounts.memory, other.memory);
  if (amounts.cpu != 0) visit(CpuUnit::kName, amounts.cpu, other.cpu);
  if (amounts.pods != 0) visit(kPods, amounts.pods, other.pods);
  for (const auto& [name, amount] : amounts.others) {
    visit(std::string_view(name), amount, GetOther(other.others, name));
  }
}

}  // namespace fairlead
