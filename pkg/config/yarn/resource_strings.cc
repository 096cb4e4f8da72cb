#include "pkg/config/yarn/resource_strings.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/config/diagnostics.h"
#include "pkg/config/limits.h"
#include "pkg/config/values.h"
#include "pkg/resource/resources.h"

namespace fairlead::config {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

// Takes digits, with or without a fraction, from the front, and the blanks after them.
std::optional<double> TakeNumber(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  text = Trim(text.substr(digits.size()));
  return digits.starts_with('.') ? std::nullopt : ToNumber(digits);
}

bool TakeWord(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// More than the whole cluster is the whole cluster.
std::optional<Percent> ParsePercent(std::string_view text, std::string_view suffix = "") {
  text = Trim(text);
  const std::optional<double> number = TakeNumber(text);
  if (!number || !TakeWord(text, "%") || Trim(text) != suffix) return std::nullopt;
  return Percent{std::min(*number, 100.0)};
}

std::optional<ResourceSpec> ParsePercentages(std::string_view text) {
  if (const std::optional<Percent> all = ParsePercent(text)) return ResourceSpec{.rest = *all};
  const std::vector<std::string_view> items = Split(text, ',');
  ResourceSpec spec;
  for (const std::string_view item : items) {
    if (const auto memory = ParsePercent(item, "memory")) spec.named.emplace(kMemory, *memory);
    if (const auto cpu = ParsePercent(item, "cpu")) spec.named.emplace(kVcores, *cpu);
  }
  if (items.size() != 2 || spec.named.size() != 2) return std::nullopt;
  return spec;
}

// Takes "5120 mb" or "2 vcores" from the front.
bool TakeClassicItem(std::string_view& text, ResourceSpec& spec) {
  text = Trim(text);
  const std::optional<double> count = TakeNumber(text);
  const bool is_memory = TakeWord(text, "mb");
  if (!count || (!is_memory && !TakeWord(text, "vcores"))) return false;
  const std::string_view resource = is_memory ? kMemory : kVcores;
  return spec.named.emplace(resource, YarnAmount(resource, *count)).second;
}

std::optional<ResourceSpec> ParseClassic(std::string_view text) {
  ResourceSpec spec;
  std::vector<std::string_view> items = Split(text, ',');
  const bool valid =
      items.size() == 1
          ? TakeClassicItem(text, spec) && text.find_first_of(kBlanks) == 0 &&
                TakeClassicItem(text, spec) && text.empty()
          : items.size() == 2 && TakeClassicItem(items[0], spec) && TakeClassicItem(items[1], spec);
  if (!valid) return std::nullopt;
  return spec;
}

Result<std::string> ResourceCalled(std::string_view name, const CustomResources& custom) {
  if (name == "memory-mb") return std::string(kMemory);
  if (name == kVcores) return std::string(kVcores);
  if (std::optional<std::string> known = custom(name)) return *std::move(known);
  return Fail("unknown resource {}; use memory-mb, vcores or a name such as nvidia.com/gpu",
              Quote(name));
}

// Reads "NAME=VALUE, NAME=VALUE". `parse` takes the Kubernetes name and the value.
Result<ResourceSpec> ParsePairs(std::string_view text, const CustomResources& custom,
                                Result<Portion> (*parse)(std::string_view, std::string_view)) {
  ResourceSpec spec;
  for (const std::string& item : SplitList(text)) {
    const std::vector<std::string_view> sides = Split(item, '=');
    if (sides.size() != 2) return Fail("{} is not NAME=VALUE", Quote(item));
    const Result<std::string> resource = ResourceCalled(Trim(sides[0]), custom);
    if (!resource) return std::unexpected(resource.error());
    const Result<Portion> portion = parse(*resource, Trim(sides[1]));
    if (!portion) return std::unexpected(portion.error());
    spec.named[*resource] = *portion;
  }
  return spec;
}

Result<Portion> ParseKeyedValue(std::string_view resource, std::string_view text) {
  if (const std::optional<Percent> percent = ParsePercent(text)) return *percent;
  std::string_view rest = text;
  const std::optional<double> count = TakeNumber(rest);
  if (count && rest.empty() && !text.contains('.')) return YarnAmount(resource, *count);
  return Fail("{} is neither a whole number without a unit nor a percentage", Quote(text));
}

Result<ResourceSpec> ParseKeyed(std::string_view text, const CustomResources& custom) {
  Result<ResourceSpec> spec = ParsePairs(text, custom, ParseKeyedValue);
  if (!spec || IsAbsolute(*spec)) return spec;
  for (const auto& [resource, portion] : spec->named) {
    if (std::holds_alternative<Absolute>(portion)) {
      return Fail("{} mixes amounts and percentages", Quote(text));
    }
  }
  spec->rest = Percent{100};
  return spec;
}

Result<Portion> ParseVectorValue(std::string_view resource, std::string_view text) {
  if (const std::optional<double> count = ToNumber(text); count && *count >= 0) {
    return YarnAmount(resource, *count);
  }
  return ParsePortion(resource, text);
}

}  // namespace

std::optional<std::string> KubernetesResource(std::string_view name) {
  if (name == "yarn.io/gpu" || name == "gpu") return "nvidia.com/gpu";
  if (name.contains('/') && ParseResourceName(name)) return std::string(name);
  return std::nullopt;
}

Result<ResourceSpec> ParseFairResources(std::string_view text, const CustomResources& custom) {
  const std::string lowered = Lowercase(Trim(text));
  if (lowered.contains('=')) return ParseKeyed(lowered, custom);
  if (lowered.contains('%')) {
    if (auto spec = ParsePercentages(lowered)) return *std::move(spec);
    return Fail(R"({} is not like "50%" or "50% memory, 25% cpu")", Quote(text));
  }
  if (auto spec = ParseClassic(lowered)) return *std::move(spec);
  return Fail("{} is not like \"5120 mb, 2 vcores\"; both are needed, in these units", Quote(text));
}

Result<ResourceSpec> ParseResourceVector(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const auto custom = [](std::string_view name) {
    return name == kMemory ? std::string(kMemory) : KubernetesResource(name);
  };
  return ParsePairs(text, custom, ParseVectorValue);
}

Absolute YarnAmount(std::string_view resource, double count) {
  int64_t unit = 1;
  if (resource == kMemory) unit = kMebibyte;
  if (resource == kVcores) unit = kMicrosPerVcore;
  const int64_t most = kMaxAmount / unit;
  return {unit * static_cast<int64_t>(std::min(count, static_cast<double>(most)))};
}

bool IsAbsolute(const ResourceSpec& spec) {
  return !spec.rest && std::ranges::all_of(spec.named, [](const auto& entry) {
    return std::holds_alternative<Absolute>(entry.second);
  });
}

}  // namespace fairlead::config
