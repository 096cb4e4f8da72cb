#pragma once

// Table cells that several of the API's replies need.

#include <algorithm>
#include <format>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "pkg/api/terminal.h"
#include "pkg/json/reader.h"
#include "pkg/resource/resources.h"

namespace fairlead::api {

inline constexpr double kGibibyte = 1024 * kMebibyte;

[[nodiscard]] inline std::string OrDash(std::string text) {
  return text.empty() ? "-" : std::move(text);
}

[[nodiscard]] inline std::string Amount(json::Value amounts, std::string_view resource) {
  return ShortAmount(resource, amounts[resource].Number());
}

// Pods are left out, as they have columns of their own.
[[nodiscard]] inline bool IsExtended(std::string_view resource) {
  return resource != kVcores && resource != kCpu && resource != kMemory && resource != kPods;
}

// "2,4Gi,nvidia.com/gpu=1", for a column. With `only`, it leaves out all other resources.
[[nodiscard]] inline std::string Amounts(json::Value amounts,
                                         std::span<const std::string_view> only = {}) {
  std::string text = Amount(amounts, amounts[kCpu].Exists() ? kCpu : kVcores);
  text += ',' + Amount(amounts, kMemory);
  for (const json::Value amount : amounts.Members()) {
    if (!IsExtended(amount.Key())) continue;
    if (!only.empty() && !std::ranges::contains(only, amount.Key())) continue;
    text += std::format(",{}={}", amount.Key(), Amount(amounts, amount.Key()));
  }
  return text;
}

// As "running:3/4".
[[nodiscard]] inline std::string GangCell(json::Value gang) {
  if (!gang.Exists()) return "-";
  return std::format("{}:{}/{}", gang["state"].View(), gang["placedPods"].Int(),
                     gang["size"].Int());
}

// Of an application, or of totals: in a queue, and in none.
[[nodiscard]] inline int64_t WaitingPods(json::Value app) {
  return app["pendingPods"].Int() + app["unplacedPods"].Int();
}

}  // namespace fairlead::api
