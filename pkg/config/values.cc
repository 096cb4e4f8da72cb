#include "pkg/config/values.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <cmath>
#include <utility>
#include <variant>

#include "pkg/base/number.h"
#include "pkg/base/overloaded.h"
#include "pkg/base/text.h"
#include "pkg/base/wording.h"
#include "pkg/config/diagnostics.h"
#include "pkg/config/limits.h"
#include "pkg/resource/quantity.h"
#include "pkg/resource/resources.h"

namespace fairlead::config {
namespace {

constexpr std::string_view kDecimalCharacters = "0123456789.";
constexpr size_t kLongestLabel = 63;

// Fewer bytes than this with no unit are surely YARN's megabytes.
constexpr int64_t kFewestBareBytes = 16 * kMebibyte;

struct TimeUnit {
  std::string_view suffix;
  Duration length;
};
constexpr std::array<TimeUnit, 5> kTimeUnits = {{{"h", std::chrono::hours(1)},
                                                 {"m", std::chrono::minutes(1)},
                                                 {"s", std::chrono::seconds(1)},
                                                 {"ms", std::chrono::milliseconds(1)},
                                                 {"us", std::chrono::microseconds(1)}}};

constexpr std::array<std::string_view, 6> kPlaceholders = {
    "%specified", "%namespace", "%user", "%primary_group", "%secondary_group", "%application"};

std::string_view TakeUntil(std::string_view& text, size_t end) {
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

bool IsAlphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

bool IsLabelText(std::string_view text, size_t longest) {
  return !text.empty() && text.size() <= longest && IsAlphanumeric(text.front()) &&
         IsAlphanumeric(text.back()) && std::ranges::all_of(text, [](char letter) {
           return IsAlphanumeric(letter) || std::string_view("-_.").contains(letter);
         });
}

// "%user-dev" does, and "%username" is a mistake.
bool StartsWithPlaceholder(std::string_view text) {
  return std::ranges::any_of(kPlaceholders, [&](std::string_view known) {
    return text == known || (text.starts_with(known) && !IsAlphanumeric(text[known.size()]));
  });
}

bool IsBareMemory(std::string_view resource, std::string_view text, int64_t amount) {
  return resource == kMemory && amount > 0 && amount < kFewestBareBytes &&
         ToNumber(text).has_value();
}

}  // namespace

std::optional<double> ToNumber(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::optional<double> number = fairlead::ParseNumber<double>(text);
  if (!number || !std::isfinite(*number)) return std::nullopt;
  return *number == 0 ? 0 : *number;  // Never minus zero.
}

std::string FormatNumber(double number) {
  const bool is_whole = number == std::trunc(number) && std::abs(number) < 1e15;
  return is_whole ? std::format("{:.0f}", number) : std::format("{}", number);
}

Result<double> ParseNumber(std::string_view text, double least, double most) {
  const std::optional<double> number = ToNumber(text);
  if (number && *number >= least && *number <= most) return *number;
  return Fail("{} is not a number from {} to {}", Quote(text), FormatNumber(least),
              FormatNumber(most));
}

Result<int64_t> ParseInteger(std::string_view text, int64_t least, int64_t most) {
  const Result<double> number =
      ParseNumber(text, static_cast<double>(least), static_cast<double>(most));
  if (number && *number == std::trunc(*number)) return static_cast<int64_t>(*number);
  return Fail("{} is not a whole number from {} to {}", Quote(text), least, most);
}

Result<Duration> ParseDuration(std::string_view text) {
  std::string_view rest = Trim(text);
  if (rest == "0") return Duration::zero();
  double microseconds = 0;
  while (true) {
    const auto count = ToNumber(TakeUntil(rest, rest.find_first_not_of(kDecimalCharacters)));
    const std::string_view suffix = Trim(TakeUntil(rest, rest.find_first_of(kDecimalCharacters)));
    const auto* unit = std::ranges::find(kTimeUnits, suffix, &TimeUnit::suffix);
    const bool is_days = suffix == "d";  // Read, but never written, as Go has no such unit.
    if (!count || (unit == kTimeUnits.end() && !is_days)) {
      return Fail("{} is not a duration such as 500ms, 30s or 1h30m", Quote(text));
    }
    microseconds +=
        *count * static_cast<double>((is_days ? std::chrono::days(1) : unit->length).count());
    if (rest.empty()) break;
  }
  if (microseconds > static_cast<double>(kMaxDuration.count())) {
    return Fail("{} is longer than {}", Quote(text), FormatDuration(kMaxDuration));
  }
  return Duration(std::llround(microseconds));
}

std::string FormatDuration(Duration duration) {
  if (duration == Duration::zero()) return "0s";
  const TimeUnit& unit = *std::ranges::find_if(kTimeUnits, [&](const TimeUnit& candidate) {
    return duration % candidate.length == Duration::zero();
  });
  return std::format("{}{}", duration / unit.length, unit.suffix);
}

Result<int64_t> ParseAmount(std::string_view resource, std::string_view text) {
  text = Trim(text);
  const Result<Quantity> quantity = Quantity::Parse(text);
  if (!quantity) return Fail("{} is not a quantity such as 2, 500m or 1.5Gi", Quote(text));
  const int64_t amount = ToAmount(resource, *quantity);
  if (quantity->IsNegative()) return Fail("{} is negative", Quote(text));
  if (amount > kMaxAmount) return Fail("{} is too large", Quote(text));
  if (resource == kMemory && text.ends_with('m')) {
    return Fail("{} is in thousandths of a byte; the unit for mebibytes is Mi", Quote(text));
  }
  if (IsBareMemory(resource, text, amount)) {
    return Fail("{} would be in bytes; add a unit, as in {}Mi or {}Gi", Quote(text), text, text);
  }
  const bool is_counted = resource == kPods || resource.contains('/');
  if (is_counted && quantity->Milli() % 1'000 != 0) {
    return Fail("{} is not a whole number", Quote(text));
  }
  return amount;
}

Result<Portion> ParsePortion(std::string_view resource, std::string_view text) {
  text = Trim(text);
  const std::string_view number = text.substr(0, text.size() - 1);
  if (text.ends_with('%')) {
    if (const Result<double> percent = ParseNumber(number, 0, 100)) return Percent{*percent};
    return Fail("{} is not a percentage from 0% to 100%", Quote(text));
  }
  if (text.ends_with('w')) {
    if (const Result<double> weight = ParseNumber(number, 0, kMaxWeight)) return Weight{*weight};
    return Fail("{} is not a weight such as 2w", Quote(text));
  }
  return ParseAmount(resource, text).transform([](int64_t amount) { return Absolute{amount}; });
}

std::string FormatPortion(std::string_view resource, const Portion& portion) {
  const Overloaded format{[&](Absolute part) {
                            const std::string text = FormatAmount(resource, part.amount);
                            return IsBareMemory(resource, text, part.amount)
                                       ? FormatDecimal(part.amount, 3) + "k"
                                       : text;
                          },
                          [](Percent part) { return FormatNumber(part.percent) + "%"; },
                          [](Weight part) { return FormatNumber(part.weight) + "w"; }};
  return std::visit(format, portion);
}

bool IsLabelValue(std::string_view text) { return IsLabelText(text, kLongestLabel); }

Result<std::string> ParseName(std::string_view text) {
  const std::string_view name = Trim(text);
  if (name.empty()) return Fail("the name is empty");
  if (name.size() > kMaxNameBytes) {
    return Fail("{} is longer than {} bytes", Quote(name), kMaxNameBytes);
  }
  if (Printable(name) != name) {
    return Fail("{} has a hidden character or is not UTF-8", Quote(name));
  }
  return std::string(name);
}

Result<std::string> ParseQueueName(std::string_view text) {
  if (text.contains('.')) {
    return Fail("the queue name {} has a dot; put the queue inside its parent instead",
                Quote(text));
  }
  if (Trim(text).find_first_of(" ,%/*") != std::string_view::npos) {
    return Fail("the queue name {} has a blank or one of , % / *", Quote(text));
  }
  return ParseName(text);
}

Result<std::string> ParseQueuePattern(std::string_view text) {
  for (const std::string_view component : Split(Trim(text), '.')) {
    if (component.empty()) return Fail("{} has an empty component", Quote(text));
  }
  if (Trim(text).find_first_of(" ,/*") != std::string_view::npos) {
    return Fail("{} has a blank or one of , / *, which no queue's name can have", Quote(text));
  }
  for (size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
    const std::string_view rest = text.substr(at);
    if (!StartsWithPlaceholder(rest)) {
      const std::string_view word = Split(rest, '.').front();
      return Fail("{} is not a placeholder; the nearest is {}", Quote(word),
                  Nearest(word, kPlaceholders));
    }
  }
  return ParseName(text);
}

Result<std::string> ParsePoolName(std::string_view text) {
  if (IsLabelValue(Trim(text))) return std::string(Trim(text));
  return Fail("{} is not a pool's name: up to {} letters and digits, with - _ . between them",
              Quote(text), kLongestLabel);
}

Result<std::string> ParseResourceName(std::string_view text) {
  constexpr std::array<std::string_view, 4> kBuiltIn = {kVcores, kMemory, kPods,
                                                        "ephemeral-storage"};
  if (std::ranges::contains(kBuiltIn, text)) return std::string(text);
  if (text.starts_with("hugepages-") || text.contains('/')) return ParseLabelKey(text);
  if (text == kCpu) {
    return Fail(R"(queues count the processor in "vcores" (CPUs times node speed), not "cpu")");
  }
  return Fail("unknown resource {}; the nearest is \"{}\", and others have a prefix, as in {}",
              Quote(text), Nearest(text, kBuiltIn), "nvidia.com/gpu");
}

Result<std::string> ParseLabelKey(std::string_view text) {
  const size_t slash = text.find('/');
  const bool valid = slash == std::string_view::npos
                         ? IsLabelValue(text)
                         : IsLabelText(text.substr(0, slash), kMaxNameBytes) &&
                               IsLabelValue(text.substr(slash + 1));
  if (!valid) return Fail("{} is not a Kubernetes name such as example.com/name", Quote(text));
  return std::string(text);
}

Result<std::string> ParseLabelValue(std::string_view text) {
  if (text.empty() || IsLabelValue(text)) return std::string(text);
  return Fail("{} cannot be the value of a Kubernetes label", Quote(text));
}

}  // namespace fairlead::config
