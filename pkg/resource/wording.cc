#include "pkg/resource/wording.h"

#include <format>

#include "pkg/base/wording.h"
#include "pkg/resource/resources.h"

namespace fairlead {

std::string AmountOf(std::string_view resource, int64_t amount) {
  if (resource == kPods) return Counted(amount, "pod slot");
  const std::string number = FormatAmount(resource, amount);
  if (resource == kCpu) return number + (number == "1" ? " CPU" : " CPUs");
  if (resource == kVcores) return number + (number == "1" ? " vcore" : " vcores");
  if (!IsInBytes(resource)) return std::format("{} {}", number, resource);
  return std::format("{} of {}", number.ends_with('i') ? number : Counted(amount, "byte"),
                     resource);
}

}  // namespace fairlead
