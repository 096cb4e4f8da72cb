#include "pkg/kube/decode/fields.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "pkg/base/number.h"
#include "pkg/kube/formats.h"

namespace fairlead::kube {

ResourceList ReadResourceList(json::Value list) {
  ResourceList quantities;
  for (const json::Value entry : list.Members()) {
    if (!entry.Exists()) continue;
    const Result<Quantity> quantity = Quantity::Parse(entry.Scalar());
    if (!quantity) {
      entry.Reject(quantity.error().message);
    } else if (quantity->IsNegative()) {
      entry.Reject("must not be negative");
    } else {
      quantities[entry.Key()] = *quantity;
    }
  }
  return quantities;
}

Resources ToResources(const ResourceList& list, int64_t margin) {
  Resources resources;
  for (const auto& [name, quantity] : list) {
    if (name == kVcores) continue;  // In a Charge, that name is the processor's.
    resources.Set(name, std::min(ToAmount(name, quantity), LargestAmount(name) - margin));
  }
  return resources;
}

uint64_t ReadVersion(json::Value metadata) {
  return ParseNumber<uint64_t>(metadata["resourceVersion"].View()).value_or(0);
}

int32_t ReadInt32(json::Value number, int32_t if_absent) {
  if (!std::in_range<int32_t>(number.Int())) number.Reject("expected a 32-bit integer");
  return static_cast<int32_t>(number.Int(if_absent));
}

Labels ReadLabels(json::Value labels) {
  Labels result;
  for (const json::Value label : labels.Members()) result.emplace(label.Key(), label.View());
  return result;
}

std::vector<std::string> ReadStrings(json::Value array) {
  std::vector<std::string> strings;
  for (const json::Value item : array.Items()) strings.push_back(item.Text());
  return strings;
}

std::optional<TimePoint> ReadTime(json::Value time) {
  if (!time.Exists()) return std::nullopt;
  const Result<TimePoint> parsed = ParseTime(time.View());
  if (parsed) return *parsed;
  time.Reject(parsed.error().message);
  return std::nullopt;
}

std::optional<Duration> ReadSeconds(json::Value seconds) {
  if (!seconds.Exists()) return std::nullopt;
  constexpr int64_t kLongest = std::numeric_limits<int32_t>::max();  // Safe to add to any time.
  return std::chrono::seconds(std::clamp<int64_t>(seconds.Int(), 0, kLongest));
}

std::optional<TaintEffect> ReadTaintEffect(json::Value effect) {
  const std::string_view name = effect.View();
  if (name == "NoSchedule") return TaintEffect::kNoSchedule;
  if (name == "NoExecute") return TaintEffect::kNoExecute;
  if (name == "PreferNoSchedule") return TaintEffect::kPreferNoSchedule;
  return std::nullopt;
}

std::optional<json::Value> FindItem(json::Value array, std::string_view key,
                                    std::string_view wanted) {
  for (const json::Value item : array.Items()) {
    if (item[key].View() == wanted) return item;
  }
  return std::nullopt;
}

}  // namespace fairlead::kube
