#include "pkg/kube/decode/device_selectors.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "pkg/base/number.h"
#include "pkg/resource/quantity.h"

namespace fairlead::kube {
namespace {

using Operator = Requirement::Operator;
using Tokens = std::span<const std::string_view>;

bool IsWordLetter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// None if it has a comment, an escape or an open string, which would take a real lexer.
std::optional<std::vector<std::string_view>> Tokenize(std::string_view text) {
  constexpr auto kPairs = std::to_array<std::string_view>({"&&", "||", "==", "!=", "<=", ">="});
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    size_t length = std::ranges::contains(kPairs, text.substr(0, 2)) ? 2 : 1;
    if (text.front() == '"' || text.front() == '\'') {
      length = text.find(text.front(), 1) + 1;
    } else if (IsWordLetter(text.front())) {
      length = std::ranges::find_if_not(text, IsWordLetter) - text.begin();
    }
    const std::string_view token = text.substr(0, length);
    if (token.empty() || token.contains('\\') || text.starts_with("//") ||
        text.starts_with("'''") || text.starts_with(R"(""")")) {
      return std::nullopt;
    }
    if (std::isspace(static_cast<unsigned char>(token.front())) == 0) tokens.push_back(token);
    text.remove_prefix(length);
  }
  return tokens;
}

// The runs between the separators that are in no brackets.
std::vector<Tokens> SplitAt(std::string_view separator, Tokens tokens) {
  std::vector<Tokens> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (depth == 0 && tokens[i] == separator) {
      parts.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    }
    if (tokens[i] == "(" || tokens[i] == "[" || tokens[i] == "{") ++depth;
    if (tokens[i] == ")" || tokens[i] == "]" || tokens[i] == "}") --depth;
  }
  parts.push_back(tokens.subspan(start));
  return parts;
}

bool IsInParentheses(Tokens tokens) {
  if (tokens.size() < 2 || tokens.front() != "(" || tokens.back() != ")") return false;
  return SplitAt(")", tokens.subspan(1, tokens.size() - 2)).size() == 1;
}

// Each function takes what it reads off the front.
class TermReader {
 public:
  explicit TermReader(Tokens tokens) : rest_(tokens) {}

  std::optional<Requirement> Read() {
    std::optional<Requirement> test = Test();
    return rest_.empty() ? test : std::nullopt;
  }

 private:
  std::optional<Requirement> Test() {
    if (const std::optional<std::string> first = Literal()) {
      const std::optional<std::string> key = Take({"=="}) ? Attribute() : std::nullopt;
      return key.transform(
          [&](const std::string& name) { return Requirement{name, Operator::kIn, {*first}}; });
    }
    if (Take({"device", ".", "capacity"})) return CapacityTest();
    const bool is_negated = Take({"!"});
    const std::optional<std::string> key = Attribute();
    if (!key) return std::nullopt;
    if (is_negated || rest_.empty())
      return Requirement{*key, Operator::kIn, {is_negated ? "false" : "true"}};
    if (Take({"in", "["})) return OneOf(*key);
    const std::string_view comparison = Next();
    return Literal().and_then(
        [&](const std::string& value) { return Compare(*key, comparison, value); });
  }

  // As in `['DOMAIN'].memory.compareTo(quantity('40Gi')) >= 0`.
  std::optional<Requirement> CapacityTest() {
    const std::optional<std::string> name = DomainAndName();
    if (!name || !Take({"."})) return std::nullopt;
    const std::string_view method = Next();
    const std::optional<std::string> bound = Take({"(", "quantity", "("}) ? String() : std::nullopt;
    const Result<Quantity> quantity = Quantity::Parse(bound.value_or(""));
    if (!quantity || !Take({")", ")"})) return std::nullopt;
    std::string_view comparison;
    if (method == "isGreaterThan") comparison = ">";
    if (method == "isLessThan") comparison = "<";
    if (method == "compareTo") {
      comparison = Next();
      if (!Take({"0"})) return std::nullopt;
    }
    return Compare(CapacityAttribute(*name), comparison, std::to_string(quantity->Whole()));
  }

  std::optional<Requirement> OneOf(const std::string& key) {
    Requirement test{.key = key};
    while (std::optional<std::string> value = Literal()) {
      test.values.push_back(std::move(*value));
      if (!Take({","})) break;
    }
    return Take({"]"}) ? std::optional(std::move(test)) : std::nullopt;
  }

  static std::optional<Requirement> Compare(const std::string& key, std::string_view comparison,
                                            const std::string& value) {
    if (comparison == "==") return Requirement{key, Operator::kIn, {value}};
    if (comparison == "!=") return Requirement{key, Operator::kNotIn, {value}};
    const std::optional<int64_t> number = ParseNumber<int64_t>(value);
    if (!number || *number == INT64_MAX || *number == INT64_MIN) return std::nullopt;
    const auto beyond = [&](Operator op, int64_t bound) {
      return Requirement{key, op, {std::to_string(bound)}};
    };
    if (comparison == ">") return beyond(Operator::kGreaterThan, *number);
    if (comparison == ">=") return beyond(Operator::kGreaterThan, *number - 1);
    if (comparison == "<") return beyond(Operator::kLessThan, *number);
    if (comparison == "<=") return beyond(Operator::kLessThan, *number + 1);
    return std::nullopt;
  }

  std::optional<std::string> Attribute() {
    if (Take({"device", ".", "driver"})) return std::string(kDriverAttribute);
    return Take({"device", ".", "attributes"}) ? DomainAndName() : std::nullopt;
  }

  // `['DOMAIN'].NAME` or `['DOMAIN']['NAME']`.
  std::optional<std::string> DomainAndName() {
    const std::optional<std::string> domain = Index();
    if (!domain) return std::nullopt;
    if (!Take({"."}))
      return Index().transform([&](const std::string& name) { return *domain + '/' + name; });
    const std::string_view name = Next();
    if (name.empty() || !IsWordLetter(name.front())) return std::nullopt;
    return *domain + '/' + std::string(name);
  }

  std::optional<std::string> Index() {
    const std::optional<std::string> text = Take({"["}) ? String() : std::nullopt;
    return text && Take({"]"}) ? text : std::nullopt;
  }

  std::optional<std::string> Literal() {
    if (rest_.empty()) return std::nullopt;
    if (rest_.front() == "true" || rest_.front() == "false") return std::string(Next());
    const std::optional<int64_t> number = ParseNumber<int64_t>(rest_.front());
    if (!number) return String();
    Next();
    return std::to_string(*number);
  }

  std::optional<std::string> String() {
    if (rest_.empty() || (rest_.front().front() != '"' && rest_.front().front() != '\''))
      return std::nullopt;
    const std::string_view quoted = Next();
    return std::string(quoted.substr(1, quoted.size() - 2));
  }

  bool Take(std::initializer_list<std::string_view> wanted) {
    if (rest_.size() < wanted.size() || !std::ranges::equal(rest_.first(wanted.size()), wanted))
      return false;
    rest_ = rest_.subspan(wanted.size());
    return true;
  }

  std::string_view Next() {
    return rest_.empty() ? "" : std::exchange(rest_, rest_.subspan(1)).front();
  }

  Tokens rest_;
};

// `a == 1 || a == 2` is `a in [1, 2]`.
std::optional<Requirement> ReadAlternatives(std::span<const Tokens> alternatives) {
  std::optional<Requirement> all;
  for (const Tokens tokens : alternatives) {
    std::optional<Requirement> one = TermReader(tokens).Read();
    if (!one || alternatives.size() == 1) return one;
    if (one->op != Operator::kIn || (all && all->key != one->key)) return std::nullopt;
    if (!all) all = Requirement{.key = one->key};
    all->values.insert(all->values.end(), one->values.begin(), one->values.end());
  }
  return all;
}

void AddTerms(Tokens tokens, int depth, DeviceSelector& selector) {
  constexpr int kDeepest = 32;
  // These bind less tightly than `&&`.
  const bool is_conjunction = SplitAt("||", tokens).size() == 1 && SplitAt("?", tokens).size() == 1;
  const std::vector<Tokens> terms = SplitAt("&&", tokens);
  if (depth < kDeepest && is_conjunction && terms.size() > 1) {
    for (const Tokens term : terms) AddTerms(term, depth + 1, selector);
  } else if (depth < kDeepest && IsInParentheses(tokens)) {
    AddTerms(tokens.subspan(1, tokens.size() - 2), depth + 1, selector);
  } else if (std::optional<Requirement> test = ReadAlternatives(SplitAt("||", tokens))) {
    selector.tests.push_back(std::move(*test));
  } else if (tokens.size() != 1 || tokens.front() != "true") {
    selector.is_exact = false;
  }
}

}  // namespace

DeviceSelector ReadCel(std::string_view expression) {
  const std::optional<std::vector<std::string_view>> tokens = Tokenize(expression);
  DeviceSelector selector{.is_exact = tokens.has_value()};
  if (tokens) AddTerms(*tokens, 0, selector);
  return selector;
}

DeviceSelector ReadDeviceSelectors(json::Value selectors) {
  DeviceSelector all;
  for (const json::Value item : selectors.Items()) {
    const DeviceSelector one = ReadCel(item["cel"]["expression"].View());
    all.tests.insert(all.tests.end(), one.tests.begin(), one.tests.end());
    all.is_exact = all.is_exact && one.is_exact;
  }
  return all;
}

}  // namespace fairlead::kube
