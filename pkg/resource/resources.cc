#include "pkg/resource/resources.h"

namespace fairlead {

int64_t ToAmount(std::string_view resource, Quantity quantity) {
  if (resource == kCpu) return quantity.Milli();
  if (resource == kVcores) return quantity.Micro();
  return quantity.Whole();
}

int64_t LargestAmount(std::string_view resource) {
  return resource == kCpu ? int64_t{65'536'000} : int64_t{1} << 45;
}

std::string FormatAmount(std::string_view resource, int64_t amount) {
  if (resource == kCpu) return FormatDecimal(amount, 3);
  if (resource == kVcores) return FormatDecimal(amount, 6);
  const bool is_bytes =
      resource == kMemory || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  return is_bytes ? FormatBytes(amount) : std::to_string(amount);
}

double InBaseUnits(std::string_view resource, int64_t amount) {
  const auto value = static_cast<double>(amount);
  if (resource == kCpu) return value / 1'000;
  if (resource == kVcores) return value / kMicrosPerVcore;
  return value;
}

}  // namespace fairlead
