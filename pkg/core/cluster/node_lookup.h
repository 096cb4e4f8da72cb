#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/core/cluster/eligibility.h"

namespace fairlead {

// Spares a new node set the look at every node, where its pods name nodes or have tolerations of
// their own. It indexes a label when that is first asked for.
class NodeLookup {
 public:
  // An eligibility that other pods are likely to share. As the nodes are now, it allows the same
  // ones as the original, but perhaps for `exceptions`.
  struct Broadened {
    Eligibility eligibility;
    std::vector<Node*> exceptions;
  };

  explicit NodeLookup(const std::map<std::string_view, Node*>& by_name) : by_name_(by_name) {}

  void Forget();  // After a node has come or gone, or its labels or taints have changed.

  // Some nodes, by name, among which are all that it allows. None if it names no nodes or values.
  [[nodiscard]] std::optional<std::vector<Node*>> Candidates(const Eligibility& eligibility);
  [[nodiscard]] Broadened Broaden(Eligibility eligibility);

 private:
  [[nodiscard]] std::vector<Node*> WithLabel(const Requirement& values);
  [[nodiscard]] std::vector<Node*> Named(std::span<const std::string> names) const;
  [[nodiscard]] bool IsTaintKey(std::string_view key);

  const std::map<std::string_view, Node*>& by_name_;
  StringMap<StringMap<std::vector<Node*>>> by_label_;
  std::optional<std::set<std::string, std::less<>>> taint_keys_;
};

}  // namespace fairlead
