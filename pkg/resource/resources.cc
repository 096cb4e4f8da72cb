#include "pkg/resource/resources.h"

#include <algorithm>
#include <functional>

namespace fairlead {

using Entry = OtherAmounts::value_type;

int64_t GetOther(const OtherAmounts& amounts, std::string_view name) {
  const auto entry = std::ranges::find(amounts, name, &Entry::first);
  return entry == amounts.end() ? 0 : entry->second;
}

void SetOther(OtherAmounts& amounts, std::string_view name, int64_t amount) {
  const auto entry = std::ranges::lower_bound(amounts, name, std::less{}, &Entry::first);
  if (entry == amounts.end() || entry->first != name) {
    if (amount != 0) amounts.insert(entry, {std::string(name), amount});
  } else if (amount != 0) {
    entry->second = amount;
  } else {
    amounts.erase(entry);
  }
}

void AddOthers(OtherAmounts& amounts, const OtherAmounts& more, int64_t times) {
  for (const auto& [name, amount] : more) {
    SetOther(amounts, name, GetOther(amounts, name) + (amount * times));
  }
}

bool OthersFit(const OtherAmounts& asked, const OtherAmounts& room) {
  return std::ranges::all_of(
      asked, [&](const Entry& entry) { return entry.second <= GetOther(room, entry.first); });
}

int64_t ToAmount(std::string_view resource, Quantity quantity) {
  if (resource == kCpu) return quantity.Milli();
  if (resource == kVcores) return quantity.Micro();
  return quantity.Whole();
}

int64_t LargestAmount(std::string_view resource) {
  return resource == kCpu ? int64_t{65'536'000} : int64_t{1} << 45;
}

bool IsInBytes(std::string_view resource) {
  return resource == kMemory || resource == "ephemeral-storage" ||
         resource.starts_with("hugepages-");
}

std::string FormatAmount(std::string_view resource, int64_t amount) {
  if (resource == kCpu) return FormatDecimal(amount, 3);
  if (resource == kVcores) return FormatDecimal(amount, 6);
  return IsInBytes(resource) ? FormatBytes(amount) : std::to_string(amount);
}

double InBaseUnits(std::string_view resource, int64_t amount) {
  const auto value = static_cast<double>(amount);
  if (resource == kCpu) return value / 1'000;
  if (resource == kVcores) return value / kMicrosPerVcore;
  return value;
}

}  // namespace fairlead
