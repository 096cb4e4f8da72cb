#include "pkg/core/explain/phrases.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <vector>

#include "pkg/base/text.h"

namespace fairlead {

std::string AmountsFor(const Resources& request, const Resources& amounts) {
  std::vector<std::string> parts;
  request.ForEach([&](std::string_view resource, int64_t) {
    const int64_t amount = std::max<int64_t>(amounts.Get(resource), 0);
    if (resource != kPods || amount == 0 || request == Resources{.pods = 1}) {
      parts.push_back(AmountOf(resource, amount));
    }
  });
  return Join(parts, " and ");
}

std::string TimeLeft(TimePoint until, TimePoint now) {
  return std::format("{}s",
                     std::chrono::ceil<std::chrono::seconds>(std::max(until, now) - now).count());
}

}  // namespace fairlead
