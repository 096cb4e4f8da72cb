#include "pkg/config/yarn/capacity_rules.h"

#include <format>
#include <string_view>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/config/limits.h"
#include "pkg/config/values.h"
#include "pkg/config/yarn/resource_strings.h"

namespace fairlead::config {
namespace {

void ReadState(const Scope& scope, Inherited& inherited, QueueRules& rules) {
  const Setting* state = scope["state"];
  if (state == nullptr) return;
  const std::string word = Lowercase(state->value());
  if (word == "stopped") {
    inherited.stopped = rules.stopped = true;
  } else if (word != "running") {
    scope->Refuse(state, std::format("{} is neither RUNNING nor STOPPED", Quote(state->value())));
  } else if (inherited.stopped) {
    scope->Refuse(state, "a queue cannot be RUNNING below one that is STOPPED");
  }
}

void ReadPriority(const Scope& scope, const Inherited& inherited, QueueRules& rules) {
  const Setting* setting = scope["priority"];
  const int64_t priority = scope->Integer(setting, -kMaxCount, kMaxCount).value_or(0);
  if (inherited.parent_policy == Policy::kCapacityPriority) {
    rules.priority = static_cast<int32_t>(priority);
  } else {
    scope->Ignore(setting, "it needs a parent with the ordering-policy priority-utilization");
  }
}

void ReadMaxContainer(const Scope& scope, ResourceSpec& max) {
  for (const auto& [name, resource] : {std::pair{"maximum-allocation-mb", kMemory},
                                       std::pair{"maximum-allocation-vcores", kVcores}}) {
    const int64_t count = scope->Integer(scope[name], -1, kMaxAmount).value_or(-1);
    if (count < 0) continue;
    max.named[std::string(resource)] = YarnAmount(resource, static_cast<double>(count));
  }
  const Setting* keyed = scope["maximum-allocation"];
  const ResourceSpec spec = scope->Parsed(keyed, ParseResourceVector).value_or(ResourceSpec{});
  if (!IsAbsolute(spec)) scope->Refuse(keyed, "expected amounts, as in memory=8Gi,vcores=4");
  for (const auto& [resource, amount] : spec.named) max.named[resource] = amount;
}

// A negative one stands for the parent's.
void ReadLifetimes(const Scope& scope, Lifetimes& lifetimes) {
  constexpr int64_t kLongest = kMaxDuration / std::chrono::seconds(1);
  for (const auto& [name, seconds] :
       {std::pair{"maximum-application-lifetime", &lifetimes.maximum},
        std::pair{"default-application-lifetime", &lifetimes.by_default}}) {
    const int64_t stated = scope->Integer(scope[name], -kMaxAmount, kMaxAmount).value_or(-1);
    if (stated >= 0) *seconds = stated > kLongest ? 0 : stated;
  }
}

// No pod can ask for a lifetime of its own, so the default is what holds.
std::optional<Duration> MaxRuntimeOf(Lifetimes lifetimes) {
  if (lifetimes.by_default == 0 ||
      (lifetimes.maximum > 0 && lifetimes.maximum < lifetimes.by_default)) {
    lifetimes.by_default = lifetimes.maximum;
  }
  if (lifetimes.by_default == 0) return std::nullopt;
  return std::chrono::seconds(lifetimes.by_default);
}

void ReadCommonRules(const Scope& scope, Inherited& inherited, QueueRules& rules) {
  if (inherited.lifetimes) ReadLifetimes(scope, *inherited.lifetimes);
  ReadState(scope, inherited, rules);
  ReadPriority(scope, inherited, rules);
  ReadMaxContainer(scope, inherited.max_container);
  if (const Setting* limit = scope["max-parallel-apps"]) {
    rules.max_running_apps = scope->AppLimit(limit);
  }
  const Setting* disable = scope["disable_preemption"];
  inherited.preemptable = !scope->Flag(disable).value_or(!inherited.preemptable);
  scope->WarnUnlessPreempting(disable);
  for (const auto& [user, setting] : scope.Matching("user-settings.", ".weight")) {
    inherited.user_weights[user] = scope->Number(setting, 0, kMaxWeight).value_or(1);
    scope->diagnostics().Accept(ParseName(user), setting->place, setting->name);
  }
}

void IgnorePolicy(const Scope& scope, const Setting* setting, std::string_view expected) {
  if (setting->value().contains('.')) {
    scope->Ignore(setting, "a Java class cannot be used");
  } else {
    scope->Tolerate(setting,
                    std::format("{} is ignored, as {}", Quote(setting->value()), expected));
  }
}

Policy ReadParentPolicy(const Scope& scope, Policy inherited) {
  const Setting* setting = scope["ordering-policy"];
  if (setting == nullptr) return inherited;
  if (setting->value() == "utilization") return Policy::kCapacity;
  if (setting->value() == "priority-utilization") return Policy::kCapacityPriority;
  IgnorePolicy(scope, setting, "a parent takes utilization or priority-utilization");
  return inherited;
}

Policy ReadLeafPolicy(const Scope& scope) {
  const Setting* setting = scope["ordering-policy"];
  if (setting == nullptr || setting->value() == "fifo") return Policy::kFifo;
  if (setting->value() == "fair") return Policy::kFair;
  if (setting->value().starts_with("fifo-")) {
    scope->Warn(setting, std::format("{} counts as fifo", Quote(setting->value())));
  } else {
    IgnorePolicy(scope, setting, "a leaf takes fifo or fair");
  }
  return Policy::kFifo;
}

}  // namespace

void ReadParentRules(const Scope& scope, Inherited& inherited, QueueRules& rules) {
  ReadCommonRules(scope, inherited, rules);
  rules.policy = ReadParentPolicy(scope, inherited.parent_policy.value_or(Policy::kCapacity));
  inherited.parent_policy = rules.policy;
}

void ReadLeafRules(const Scope& scope, Inherited inherited, QueueRules& rules) {
  ReadCommonRules(scope, inherited, rules);
  ReadLeafLimits(scope, rules);
  rules.policy = ReadLeafPolicy(scope);
  const Setting* by_size = scope["ordering-policy.fair.enable-size-based-weight"];
  if (rules.policy == Policy::kFair) {
    rules.size_based_weight = scope->Flag(by_size).value_or(false);
  } else {
    scope->Ignore(by_size, "the ordering-policy is not fair");
  }
  rules.max_container = std::move(inherited.max_container);
  rules.preemption.allow_from = inherited.preemptable;
  rules.max_runtime = inherited.lifetimes.and_then(MaxRuntimeOf);
  rules.user_limits->weights = std::move(inherited.user_weights);
}

void ReadLeafLimits(const Scope& scope, QueueRules& rules) {
  UserLimits& limits = *rules.user_limits;
  limits.minimum_percent =
      scope->Clamped(scope["minimum-user-limit-percent"], 0, 100).value_or(limits.minimum_percent);
  if (const Setting* factor = scope["user-limit-factor"]) {
    limits.factor =
        ToNumber(factor->value()) == -1 ? std::nullopt : scope->Number(factor, 0, kMaxWeight);
  }
  if (const auto share = scope->Clamped(scope["maximum-am-resource-percent"], 0, 1)) {
    rules.max_master_share = share;
  }
}

}  // namespace fairlead::config
