#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fairlead {

using Labels = std::map<std::string, std::string, std::less<>>;

// One expression of a Kubernetes label or node selector.
struct Requirement {
  enum class Operator : uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kGreaterThan, kLessThan };

  std::string key;
  Operator op = Operator::kIn;
  std::vector<std::string> values;

  // `value` is null when the label is absent.
  [[nodiscard]] bool Accepts(const std::string* value) const;

  friend auto operator<=>(const Requirement&, const Requirement&) = default;
};

// Matches when all its requirements do, so an empty one matches everything.
using Selector = std::vector<Requirement>;

[[nodiscard]] bool Matches(const Selector& selector, const Labels& labels);

}  // namespace fairlead
