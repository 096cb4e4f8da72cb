#include "pkg/api/parameters.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <format>
#include <ranges>
#include <utility>

#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "pkg/config/values.h"
#include "pkg/kube/formats.h"

namespace fairlead::api {
namespace {

using Operator = Requirement::Operator;

std::optional<std::string> FromHex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string text;
  for (; !hex.empty(); hex.remove_prefix(2)) {
    const std::optional<uint8_t> byte = ParseNumber<uint8_t>(hex.substr(0, 2), 16);
    if (!byte) return std::nullopt;
    text += static_cast<char>(*byte);
  }
  return text;
}

bool IsLabelLetter(unsigned char letter) {
  return std::isalnum(letter) != 0 || std::string_view("-_./").contains(static_cast<char>(letter));
}

// Removes `prefix` and the blanks after it, if `text` starts with it.
bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = Trim(text.substr(prefix.size()));
  return true;
}

// A label's key or value, which may be empty.
std::string ConsumeWord(std::string_view& text) {
  std::string word(text.begin(), std::ranges::find_if_not(text, IsLabelLetter));
  Consume(text, word);
  return word;
}

std::optional<Requirement> ConsumeRequirement(std::string_view& text) {
  const bool absent = Consume(text, "!");
  const std::string key = ConsumeWord(text);
  if (key.empty()) return std::nullopt;
  if (absent) return Requirement{key, Operator::kDoesNotExist, {}};
  if (Consume(text, "!=")) return Requirement{key, Operator::kNotIn, {ConsumeWord(text)}};
  if (Consume(text, "==") || Consume(text, "=")) {
    return Requirement{key, Operator::kIn, {ConsumeWord(text)}};
  }
  const std::string verb = ConsumeWord(text);
  if (verb.empty()) return Requirement{key, Operator::kExists, {}};
  if ((verb != "in" && verb != "notin") || !Consume(text, "(")) return std::nullopt;
  Requirement set{key, verb == "in" ? Operator::kIn : Operator::kNotIn, {}};
  do {
    set.values.push_back(ConsumeWord(text));
  } while (Consume(text, ","));
  return Consume(text, ")") ? std::optional(set) : std::nullopt;
}

}  // namespace

Parameters::Parameters(const http::Request& request) : query_(request.query) {
  // The parsed query has kept only one of each name.
  std::vector<std::string_view> names;
  const std::string_view sent = request.target.substr(request.target.find('?') + 1);
  for (const std::string_view pair : Split(sent, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    if (!query_.contains(name)) continue;
    if (std::ranges::contains(names, name)) Reject(name, "it is given more than once");
    names.push_back(name);
  }
}

std::string Parameters::Text(std::string_view name) {
  known_.emplace_back(name);
  return std::string(Trim(http::Find(query_, name)));
}

std::string Parameters::Required(std::string_view name) {
  std::string text = Text(name);
  if (text.empty()) Reject(name, "it is required");
  return text;
}

std::string Parameters::OneOf(std::string_view name, const std::vector<std::string>& choices) {
  std::string text = Text(name);
  if (!text.empty() && !std::ranges::contains(choices, text)) {
    Reject(name, std::format("\"{}\" is not {}", text, Join(choices, " or ")));
  }
  return text;
}

bool Parameters::Flag(std::string_view name) { return OneOf(name, {"true", "false"}) == "true"; }

Selector Parameters::LabelSelector(std::string_view name) {
  Result<Selector> selector = ParseSelector(Text(name));
  if (!selector) Reject(name, selector.error().message);
  return std::move(selector).value_or(Selector());
}

Day Parameters::Date(std::string_view name, std::string_view if_absent, TimePoint now) {
  std::string text = Text(name);
  if (text.empty()) text = if_absent;
  if (const Result<Day> day = kube::ParseDay(text)) return *day;
  if (const Result<Duration> ago = config::ParseDuration(text)) return DayOf(now - *ago);
  Reject(name,
         std::format("\"{}\" is neither a date such as 2026-01-02 nor a time such as 7d or 12h",
                     text));
  return DayOf(now);
}

size_t Parameters::Limit(size_t if_absent) {
  const std::string text = Text("limit");
  if (text.empty()) return if_absent;
  const size_t limit = ParseNumber<size_t>(text).value_or(0);
  if (limit == 0 || limit > kLargestLimit) {
    Reject("limit", std::format("\"{}\" is not a whole number from 1 to {}", text, kLargestLimit));
  }
  return limit;
}

std::optional<std::vector<std::string>> Parameters::Continue(std::string_view list, size_t size) {
  const std::string token = Text("continue");
  if (token.empty()) return std::nullopt;
  const std::vector<std::string_view> parts = Split(token, '.');
  std::vector<std::string> key;
  for (const std::string_view part : std::views::drop(parts, 1)) {
    if (std::optional<std::string> text = FromHex(part)) key.push_back(*std::move(text));
  }
  if (parts.front() == list && parts.size() == size + 1 && key.size() == size) return key;
  Reject("continue", std::format("it is not a token that a list of {} gave", list));
  return std::nullopt;
}

Answer<> Parameters::Check() const {
  for (const std::string& name : std::views::keys(query_)) {
    if (std::ranges::contains(known_, name)) continue;
    return std::unexpected(Problem{
        .message = std::format("unknown parameter \"{}\"; known: {}", name, Join(known_, ", "))});
  }
  if (problem_) return std::unexpected(*problem_);
  return {};
}

void Parameters::Reject(std::string_view name, std::string_view cause) {
  if (!problem_) problem_ = {.message = std::format("{}: {}", name, cause)};
}

std::string ContinueToken(std::string_view list, std::initializer_list<std::string_view> key) {
  std::string token(list);
  for (const std::string_view text : key) {
    token += '.';
    for (const unsigned char byte : text) token += std::format("{:02x}", byte);
  }
  return token;
}

Result<Selector> ParseSelector(std::string_view text) {
  std::string_view rest = Trim(text);
  Selector selector;
  if (rest.empty()) return selector;
  while (std::optional<Requirement> requirement = ConsumeRequirement(rest)) {
    selector.push_back(*std::move(requirement));
    if (rest.empty()) return selector;
    if (!Consume(rest, ",")) break;
  }
  return Fail("\"{}\" is not a label selector such as a=b,c!=d,!e,f in (g,h)", text);
}

}  // namespace fairlead::api
