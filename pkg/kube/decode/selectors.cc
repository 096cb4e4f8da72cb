#include "pkg/kube/decode/selectors.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string>
#include <utility>

#include "pkg/kube/decode/fields.h"

namespace fairlead::kube {
namespace {

using Operator = Requirement::Operator;

Operator ReadOperator(json::Value name) {
  constexpr auto kOperators = std::to_array<std::pair<std::string_view, Operator>>({
      {"In", Operator::kIn},
      {"NotIn", Operator::kNotIn},
      {"Exists", Operator::kExists},
      {"DoesNotExist", Operator::kDoesNotExist},
      {"Gt", Operator::kGreaterThan},
      {"Lt", Operator::kLessThan},
  });
  for (const auto& [known, op] : kOperators) {
    if (name.View() == known) return op;
  }
  name.Reject("expected In, NotIn, Exists, DoesNotExist, Gt or Lt");
  return Operator::kIn;
}

}  // namespace

Selector ReadExpressions(json::Value expressions) {
  Selector selector;
  for (const json::Value expression : expressions.Items()) {
    selector.push_back({.key = expression["key"].Text(),
                        .op = ReadOperator(expression["operator"]),
                        .values = ReadStrings(expression["values"])});
  }
  return selector;
}

Selector ReadEqualities(json::Value labels) {
  Selector selector;
  for (const json::Value label : labels.Members()) {
    selector.push_back({.key = std::string(label.Key()), .values = {label.Text()}});
  }
  return selector;
}

std::optional<Selector> ReadLabelSelector(json::Value selector) {
  if (!selector.Exists()) return std::nullopt;
  Selector requirements = ReadEqualities(selector["matchLabels"]);
  std::ranges::move(ReadExpressions(selector["matchExpressions"]),
                    std::back_inserter(requirements));
  return requirements;
}

NodeSelectorTerm ReadNodeSelectorTerm(json::Value term) {
  return {.labels = ReadExpressions(term["matchExpressions"]),
          .name = ReadExpressions(term["matchFields"])};
}

std::vector<NodeSelectorTerm> ReadNodeSelector(json::Value selector) {
  std::vector<NodeSelectorTerm> terms;
  for (const json::Value term : selector["nodeSelectorTerms"].Items()) {
    terms.push_back(ReadNodeSelectorTerm(term));
  }
  return terms;
}

}  // namespace fairlead::kube
