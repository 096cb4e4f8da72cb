#include "pkg/config/yaml/types.h"

#include <array>
#include <limits>
#include <utility>
#include <variant>

#include "pkg/base/text.h"
#include "pkg/config/values.h"

namespace fairlead::config::types {
namespace {

using enum Value::Kind;
using Operator = Requirement::Operator;

constexpr std::string_view kOtherResources = "*";

Result<bool> ParseBoolean(std::string_view text) {
  const std::string word = Lowercase(Trim(text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return Fail("{} is neither true nor false", Quote(text));
}

Result<Portion> ParseAllowedPortion(std::string_view resource, std::string_view text,
                                    Portions allowed) {
  Result<Portion> portion = ParsePortion(resource, text);
  if (resource == kOtherResources && !Trim(text).ends_with('%') && !Trim(text).ends_with('w')) {
    return Fail("{} is not a percentage such as 30%, or a map such as {{vcores: 4, memory: 8Gi}}",
                Quote(text));
  }
  if (!portion) return portion;
  if (std::holds_alternative<Weight>(*portion) && allowed < Portions::kWeights) {
    return Fail("only \"capacity\" takes a weight such as {}", Quote(text));
  }
  if (std::holds_alternative<Percent>(*portion) && allowed < Portions::kPercentages) {
    return Fail("this takes amounts, not a percentage such as {}", Quote(text));
  }
  return portion;
}

void ReadResources(Portions allowed, const Value& value, ResourceSpec& out,
                   Diagnostics& diagnostics) {
  out = {};
  const auto read = [&](std::string_view resource, const Value& item) -> std::optional<Portion> {
    if (!Expect(kScalar, item, diagnostics)) return std::nullopt;
    return diagnostics.Accept(ParseAllowedPortion(resource, item.text, allowed), item.place,
                              item.key);
  };
  if (value.kind == kScalar) {
    out.rest = read(kOtherResources, value);
    return;
  }
  if (!Expect(kMap, value, diagnostics)) return;
  for (const Value& item : value.items) {
    if (item.key == kOtherResources) {
      out.rest = read(item.key, item);
    } else if (diagnostics.Accept(ParseResourceName(item.key), item.place, value.key)) {
      out.named[item.key] = read(item.key, item).value_or(Absolute{});
    }
  }
}

Value WriteResources(const ResourceSpec& spec) {
  Value map{.kind = kMap};
  for (const auto& [resource, portion] : spec.named) {
    map.Add(resource, Value::Scalar(FormatPortion(resource, portion)));
  }
  if (!spec.rest) return map;
  Value rest = Value::Scalar(FormatPortion(kOtherResources, *spec.rest));
  if (spec.named.empty()) return rest;
  map.Add(kOtherResources, std::move(rest));
  return map;
}

// A single item stands for a list of one.
template <class T>
Codec<std::vector<T>> OneOrMore(const Codec<T>& item) {
  const Codec<std::vector<T>> list = ListOf(item);
  return {.type = item.type + " or a list of them",
          .read =
              [=](const Value& value, std::vector<T>& out, Diagnostics& diagnostics) {
                out.clear();
                if (value.kind == kList) {
                  list.read(value, out, diagnostics);
                } else {
                  item.read(value, out.emplace_back(), diagnostics);
                }
              },
          .write =
              [=](const std::vector<T>& in) {
                return in.size() == 1 ? item.write(in.front()) : list.write(in);
              }};
}

const Codec<std::vector<std::string>>& LabelValues() {
  static const auto codec = OneOrMore(Text("label value", ParseLabelValue));
  return codec;
}

// In the order of Requirement::Operator, whose two tests of existence share a key.
constexpr std::array<std::string_view, 6> kOperatorKeys = {"in",     "notIn",       "exists",
                                                           "exists", "greaterThan", "lessThan"};

Requirement ReadRequirement(std::string_view label, Operator op, const Value& operand,
                            Diagnostics& diagnostics) {
  Requirement requirement{.key = std::string(label), .op = op};
  if (op == Operator::kExists) {
    bool exists = true;
    Boolean().read(operand, exists, diagnostics);
    if (!exists) requirement.op = Operator::kDoesNotExist;
  } else if (op == Operator::kGreaterThan || op == Operator::kLessThan) {
    int64_t bound = 0;
    Integer(-kMaxAmount, kMaxAmount).read(operand, bound, diagnostics);
    requirement.values = {std::to_string(bound)};
  } else {
    LabelValues().read(operand, requirement.values, diagnostics);
    if (requirement.values.empty()) diagnostics.Refuse(operand.place, "{}: no values", label);
  }
  return requirement;
}

void ReadSelector(const Value& value, Selector& out, Diagnostics& diagnostics) {
  out.clear();
  if (!Expect(kMap, value, diagnostics)) return;
  for (const Value& label : value.items) {
    if (!diagnostics.Accept(ParseLabelKey(label.key), label.place, value.key)) return;
    if (label.key == "matchLabels" || label.key == "matchExpressions") {
      diagnostics.Refuse(label.place, "{}: write the labels directly, as in a pod's nodeSelector",
                         value.key);
    } else if (label.kind != kMap || label.items.empty()) {
      out.push_back(ReadRequirement(label.key, Operator::kIn, label, diagnostics));
    } else if (ExpectKeys(kOperatorKeys, label, diagnostics)) {
      for (const Value& test : label.items) {
        const auto op = std::ranges::find(kOperatorKeys, test.key) - kOperatorKeys.begin();
        out.push_back(ReadRequirement(label.key, static_cast<Operator>(op), test, diagnostics));
      }
    }
  }
}

Value WriteSelector(const Selector& selector) {
  Value map{.kind = kMap};
  for (const auto& [label, op, values] : selector) {
    if (map.items.empty() || map.items.back().key != label) map.Add(label, {.kind = kMap});
    const bool tests_existence = op == Operator::kExists || op == Operator::kDoesNotExist;
    map.items.back().Add(
        kOperatorKeys.at(std::to_underlying(op)),
        tests_existence ? Boolean().write(op == Operator::kExists) : LabelValues().write(values));
  }
  for (Value& label : map.items) {
    if (const Value* values = label.Find("in"); values != nullptr && label.items.size() == 1) {
      label = {
          .kind = values->kind, .text = values->text, .items = values->items, .key = label.key};
    }
  }
  return map;
}

std::string FormatInteger(int64_t number) { return std::to_string(number); }

}  // namespace

Codec<bool> Boolean() {
  return Scalar<bool>("boolean", &ParseBoolean, [](bool in) { return in ? "true" : "false"; });
}

Codec<double> Number(double least, double most) {
  return Scalar<double>(
      "number", [=](std::string_view text) { return ParseNumber(text, least, most); },
      &FormatNumber);
}

Codec<int64_t> Integer(int64_t least, int64_t most) {
  return Scalar<int64_t>(
      "integer", [=](std::string_view text) { return ParseInteger(text, least, most); },
      &FormatInteger);
}

Codec<int32_t> Priority() {
  using Range = std::numeric_limits<int32_t>;
  return Scalar<int32_t>(
      "integer",
      [](std::string_view text) { return ParseInteger(text, Range::min(), Range::max()); },
      &FormatInteger);
}

Codec<Duration> Time(Duration least) {
  const auto parse = [=](std::string_view text) -> Result<Duration> {
    Result<Duration> duration = ParseDuration(text);
    if (!duration || *duration >= least) return duration;
    return Fail("{} is shorter than {}", Quote(text), FormatDuration(least));
  };
  return Scalar<Duration>("duration", parse, &FormatDuration);
}

Codec<std::string> Text(const std::string& type, Result<std::string> (*parse)(std::string_view)) {
  return Scalar<std::string>(type, parse, std::identity{});
}

Codec<std::vector<std::string>> Names() { return ListOf(Text("names", ParseName)); }

Codec<int64_t> PositiveAmount(std::string_view resource) {
  const auto parse = [=](std::string_view text) -> Result<int64_t> {
    Result<int64_t> amount = ParseAmount(resource, text);
    if (amount == 0) return Fail("must be more than 0");
    return amount;
  };
  return Scalar<int64_t>("quantity", parse,
                         [=](int64_t in) { return FormatPortion(resource, Absolute{in}); });
}

Codec<ResourceSpec> ResourceMap(Portions allowed) {
  return {.type = "resources",
          .read = std::bind_front(ReadResources, allowed),
          .write = WriteResources};
}

Codec<Selector> LabelSelector() {
  return {.type = "selector", .read = ReadSelector, .write = WriteSelector};
}

Codec<std::vector<Selector>> LabelSelectors() { return OneOrMore(LabelSelector()); }

}  // namespace fairlead::config::types
