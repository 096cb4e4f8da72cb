#include "pkg/core/quantities.h"

#include <algorithm>
#include <functional>

namespace fairlead {

double Quantities::Get(std::string_view resource) const {
  if (resource == kVcores) return vcores;
  if (resource == kMemory) return memory;
  if (resource == kPods) return pods;
  const auto entry = std::ranges::find(others, resource, &decltype(others)::value_type::first);
  return entry == others.end() ? 0 : entry->second;
}

double& Quantities::At(std::string_view resource) {
  if (resource == kVcores) return vcores;
  if (resource == kMemory) return memory;
  if (resource == kPods) return pods;
  const auto entry =
      std::ranges::lower_bound(others, resource, std::less{}, &decltype(others)::value_type::first);
  if (entry != others.end() && entry->first == resource) return entry->second;
  return others.emplace(entry, resource, 0)->second;
}

void Quantities::Add(const Quantities& more, double times) {
  vcores += more.vcores * times;
  memory += more.memory * times;
  pods += more.pods * times;
  for (const auto& [name, number] : more.others) At(name) += number * times;
}

void Quantities::Add(const Charge& more, double times) {
  vcores += static_cast<double>(more.cpu) / kMicrosPerVcore * times;
  memory += static_cast<double>(more.memory) * times;
  pods += static_cast<double>(more.pods) * times;
  for (const auto& [name, amount] : more.others) At(name) += static_cast<double>(amount) * times;
}

void Quantities::Scale(double factor) {
  vcores *= factor;
  memory *= factor;
  pods *= factor;
  for (auto& [name, number] : others) number *= factor;
}

}  // namespace fairlead
