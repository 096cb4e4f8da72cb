#include "pkg/config/yarn/capacity_shares.h"

#include <cmath>
#include <cstdint>
#include <format>
#include <map>
#include <set>
#include <utility>
#include <variant>

#include "pkg/config/queue_tree.h"
#include "pkg/config/values.h"
#include "pkg/config/yarn/resource_strings.h"

namespace fairlead::config {
namespace {

constexpr double kLargestWeight = 10'000;

// As in YARN, a capacity of 0 goes with siblings of any mode.
enum class Mode : uint8_t { kZero, kPercent, kWeight, kAbsolute };

double PercentOf(const ResourceSpec& capacity) {
  const auto* percent = capacity.rest ? std::get_if<Percent>(&*capacity.rest) : nullptr;
  return percent == nullptr ? 0 : percent->percent;
}

Mode ModeOf(const ResourceSpec& capacity) {
  if (!capacity.named.empty()) return Mode::kAbsolute;
  if (capacity.rest && std::holds_alternative<Weight>(*capacity.rest)) return Mode::kWeight;
  return PercentOf(capacity) > 0 ? Mode::kPercent : Mode::kZero;
}

Result<ResourceSpec> ParsePercent(std::string_view text) {
  if (text.ends_with('%')) return Fail("write {} without the % sign", Quote(text));
  return ParseNumber(text, 0, 100).transform([](double percent) {
    return ResourceSpec{.rest = Percent{percent}};
  });
}

Result<ResourceSpec> ParseMaximum(std::string_view text) {
  if (ToNumber(text) == -1 || ToNumber(text) == 100) return ResourceSpec{};
  if (!text.starts_with('[')) return ParsePercent(text);
  return ParseResourceVector(text).and_then([&](ResourceSpec spec) -> Result<ResourceSpec> {
    for (const auto& [resource, portion] : spec.named) {
      if (std::holds_alternative<Weight>(portion)) return Fail("a maximum cannot be a weight");
    }
    return spec;
  });
}

bool Totals(double sum, double wanted) { return std::abs(sum - wanted) <= kPercentTolerance; }

// Ends the sentence "The children ..." if they break a rule of the legacy mode.
std::optional<std::string> LegacyFault(const QueueSettings& parent, bool is_root,
                                       bool allows_zero_sum) {
  std::set<Mode> modes;
  double sum = 0;
  for (const QueueSettings& child : parent.children) {
    modes.insert(ModeOf(child.rules.capacity));
    sum += PercentOf(child.rules.capacity);
  }
  modes.erase(Mode::kZero);
  if (modes.size() > 1) {
    return "mix percentages, weights and amounts, which needs legacy-queue-mode.enabled=false";
  }
  const Mode own = is_root ? Mode::kPercent : ModeOf(parent.rules.capacity);
  const Mode theirs = modes.empty() ? Mode::kZero : *modes.begin();
  if (!is_root && theirs != Mode::kZero &&
      (own == Mode::kAbsolute) != (theirs == Mode::kAbsolute)) {
    return "must have absolute capacities exactly if it has one";
  }
  if (theirs == Mode::kWeight || theirs == Mode::kAbsolute || own == Mode::kAbsolute) {
    return std::nullopt;
  }
  const bool either = allows_zero_sum || own == Mode::kWeight;
  const double wanted = own == Mode::kZero ? 0 : 100;
  if (Totals(sum, wanted) || (either && Totals(sum, 100 - wanted))) return std::nullopt;
  return std::format("have capacities that total {:g}, not {}", sum, wanted);
}

}  // namespace

CapacityShares::CapacityShares(const Scope& global)
    : legacy_(global->Flag(global["legacy-queue-mode.enabled"]).value_or(true)) {}

Result<ResourceSpec> CapacityShares::ParseCapacity(std::string_view text) const {
  if (text.starts_with('[')) {
    Result<ResourceSpec> spec = ParseResourceVector(text);
    if (!spec || !legacy_ || IsAbsolute(*spec)) return spec;
    return Fail("percentages and weights in brackets need legacy-queue-mode.enabled=false");
  }
  if (!text.ends_with('w')) return ParsePercent(text);
  return ParseNumber(text.substr(0, text.size() - 1), 0, kLargestWeight).transform([](double w) {
    return ResourceSpec{.rest = Weight{w}};
  });
}

void CapacityShares::Read(const Scope& scope, QueueRules& rules) const {
  const auto parse = [this](std::string_view text) { return ParseCapacity(text); };
  rules.capacity = scope->Parsed(scope["capacity"], parse).value_or(rules.capacity);
  const Setting* maximum = scope["maximum-capacity"];
  rules.max_capacity = scope->Parsed(maximum, ParseMaximum).value_or(ResourceSpec{});
  if (IsAbsolute(rules.capacity) && !ResourcesAbove(rules.capacity, rules.max_capacity).empty()) {
    scope->Tolerate(maximum, "below the capacity, which gives way to it");
  }
}

void CapacityShares::IgnoreOnRoot(const Scope& scope) {
  for (const Setting* setting : {scope["capacity"], scope["maximum-capacity"]}) {
    if (setting != nullptr && ToNumber(setting->value()) != 100) {
      scope->Ignore(setting, "root has the whole cluster");
    }
  }
}

void CapacityShares::CheckChildren(const Scope& scope, const std::string& path,
                                   const QueueSettings& parent) const {
  if (parent.children.empty()) return;
  const bool allows_zero_sum = scope->Flag(scope["allow-zero-capacity-sum"]).value_or(false);
  std::optional<std::string> fault;
  if (legacy_) fault = LegacyFault(parent, path == "root", allows_zero_sum);
  if (!fault) fault = FindExcessCapacity(parent);
  if (fault) scope->Refuse(scope["queues"], std::format("the children of {} {}", path, *fault));
}

bool CapacityShares::ReadLabelled(const Scope& scope, const std::string& path,
                                  const QueueSettings& queue) {
  bool has_capacity = false;
  for (const auto& [label, setting] : scope.Matching("accessible-node-labels.", ".capacity")) {
    scope->Ignore(setting, "capacities divide the whole cluster, not each label");
    const std::optional<double> own = ToNumber(setting->value());
    has_capacity = has_capacity || own != 0;
    double sum = 0;
    bool all_percent = own > 0 && !queue.children.empty();
    for (const QueueSettings& child : queue.children) {
      const Setting* part = scope->Peek(std::format("{}{}.{}.accessible-node-labels.{}.capacity",
                                                    kCapacityPrefix, path, child.name, label));
      const std::optional<double> percent = part == nullptr ? 0 : ToNumber(part->value());
      all_percent = all_percent && percent.has_value();
      sum += percent.value_or(0);
    }
    if (all_percent && !Totals(sum, 100)) {
      scope->Tolerate(setting, std::format("the children's capacities total {:g}, not 100", sum));
    }
  }
  return has_capacity;
}

}  // namespace fairlead::config
