#include "pkg/sim/input/constraints.h"

#include <array>
#include <optional>
#include <string>
#include <utility>

#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "pkg/config/diagnostics.h"
#include "pkg/config/values.h"
#include "pkg/sim/input/cells.h"

namespace fairlead::sim {
namespace {

using config::Quote;
using Operator = Requirement::Operator;

// One selector, a requirement at a time.
class SelectorReader {
 public:
  explicit SelectorReader(std::string_view text) : text_(Trim(text)), rest_(text_) {}

  Result<Selector> Read() {
    Selector selector;
    do {
      Result<Requirement> requirement = ReadRequirement();
      if (!requirement) return std::unexpected(requirement.error());
      selector.push_back(*std::move(requirement));
      TakeSeparator();
    } while (!rest_.empty());
    return selector;
  }

 private:
  bool Take(std::string_view mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_ = Trim(rest_.substr(mark.size()));
    return true;
  }

  bool TakeSeparator() { return Take(",") || Take(";"); }

  std::string TakeWord() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\r\n,;()=!<>"));
    Take(word);
    return std::string(word);
  }

  [[nodiscard]] std::unexpected<Error> Malformed() const {
    return Fail("{} is not a selector such as disk=ssd, zone in (a, b), !spot", Quote(text_));
  }

  Result<Requirement> ReadRequirement() {
    const bool is_negated = Take("!");
    Requirement requirement{.key = TakeWord(),
                            .op = is_negated ? Operator::kDoesNotExist : Operator::kExists};
    if (requirement.key.empty()) return Malformed();
    const Result<std::string> key = config::ParseLabelKey(requirement.key);
    if (!key) return std::unexpected(key.error());
    if (rest_.empty() || rest_.starts_with(',') || rest_.starts_with(';')) return requirement;
    if (is_negated || !(TakeComparison(requirement) || TakeSet(requirement))) return Malformed();

    const bool is_numeric =
        requirement.op == Operator::kGreaterThan || requirement.op == Operator::kLessThan;
    for (const std::string& value : requirement.values) {
      if (is_numeric && !ParseNumber<int64_t>(value)) {
        return Fail("{} is not a whole number, which < and > need", Quote(value));
      }
      const Result<std::string> checked = config::ParseLabelValue(value);
      if (!checked) return std::unexpected(checked.error());
    }
    return requirement;
  }

  bool TakeComparison(Requirement& requirement) {
    constexpr auto kMarks =
        std::to_array<std::pair<std::string_view, Operator>>({{"==", Operator::kIn},
                                                              {"=", Operator::kIn},
                                                              {"!=", Operator::kNotIn},
                                                              {">", Operator::kGreaterThan},
                                                              {"<", Operator::kLessThan}});
    for (const auto& [mark, op] : kMarks) {
      if (!Take(mark)) continue;
      requirement.op = op;
      requirement.values = {TakeWord()};
      return true;
    }
    return false;
  }

  bool TakeSet(Requirement& requirement) {
    const std::string word = Lowercase(TakeWord());
    if ((word != "in" && word != "notin") || !Take("(")) return false;
    requirement.op = word == "in" ? Operator::kIn : Operator::kNotIn;
    do {
      requirement.values.push_back(TakeWord());
    } while (TakeSeparator());
    return Take(")");
  }

  std::string_view text_;
  std::string_view rest_;
};

Result<TaintEffect> ParseEffect(std::string_view text) {
  const std::string effect = Lowercase(text);
  if (effect == "noschedule") return TaintEffect::kNoSchedule;
  if (effect == "noexecute") return TaintEffect::kNoExecute;
  if (effect == "prefernoschedule") return TaintEffect::kPreferNoSchedule;
  return Fail("{} is not an effect; write NoSchedule, PreferNoSchedule or NoExecute", Quote(text));
}

Result<Toleration> ParseToleration(std::string_view text) {
  const std::vector<std::string_view> halves = Split(text, ':');
  const std::vector<std::string_view> sides = Split(halves.front(), '=');
  const bool is_any = halves.front() == "*";
  if (halves.size() > 2 || sides.size() > 2 || !(is_any || config::ParseLabelKey(sides.front())) ||
      (sides.size() == 2 && !config::ParseLabelValue(sides.back()))) {
    return Fail("{} is not KEY, KEY=VALUE or KEY=VALUE:EFFECT", Quote(text));
  }
  Toleration toleration{.key = std::string(is_any ? "" : sides.front())};
  if (sides.size() == 2) toleration.value = sides.back();
  if (halves.size() == 1) return toleration;
  return ParseEffect(halves.back()).transform([&](TaintEffect effect) {
    toleration.effect = effect;
    return toleration;
  });
}

}  // namespace

Result<std::vector<NodeSelectorTerm>> ParseNodeAffinity(std::string_view text) {
  std::vector<NodeSelectorTerm> terms;
  for (const std::string_view alternative : Split(text, '|')) {
    Result<Selector> selector = SelectorReader(alternative).Read();
    if (!selector) return std::unexpected(selector.error());
    terms.push_back({.labels = *std::move(selector)});
  }
  return terms;
}

Result<std::vector<Toleration>> ParseTolerations(std::string_view text) {
  std::vector<Toleration> tolerations;
  if (text == "<none>") return tolerations;  // As kubectl prints it.
  for (const std::string& item : SplitCell(text)) {
    Result<Toleration> toleration = ParseToleration(item);
    if (!toleration) return std::unexpected(toleration.error());
    tolerations.push_back(*std::move(toleration));
  }
  return tolerations;
}

Result<std::vector<Taint>> ParseTaints(std::string_view text) {
  const Result<std::vector<Toleration>> items = ParseTolerations(text);
  if (!items) return std::unexpected(items.error());
  std::vector<Taint> taints;
  for (const Toleration& item : *items) {
    if (item.key.empty()) return Fail("a taint needs a key in place of *");
    taints.push_back(
        {item.key, item.value.value_or(""), item.effect.value_or(TaintEffect::kNoSchedule)});
  }
  return taints;
}

}  // namespace fairlead::sim
