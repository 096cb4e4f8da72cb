#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/core/model/node.h"

namespace fairlead {

// The nodes that share a value of a topology key: a zone, a rack or one host.
struct Domain {
  std::string value;
  std::vector<size_t> slots;  // Of those nodes.
};

// Divides all nodes into domains by one label.
class Domains {
 public:
  explicit Domains(std::string label) : label_(std::move(label)) {}

  // Null if it lacks the label.
  [[nodiscard]] const Domain* Of(const Node& node) const {
    return node.slot < by_slot_.size() ? by_slot_[node.slot] : nullptr;
  }

  void Add(const Node& node);
  void Remove(const Node& node);  // From where it was added, whatever its labels now are.

 private:
  std::string label_;
  StringMap<Domain> by_value_;
  std::vector<Domain*> by_slot_;
};

// The domains of the nodes that count for a constraint. Each pod may have its own, so it takes only
// a bit for each node.
class Topology {
 public:
  // Topology spread leaves out the nodes that fail any of the last three.
  struct Key {
    std::string label;
    std::vector<std::string> required_labels;
    std::optional<NodeConstraints> node_affinity;
    std::optional<NodeConstraints> tolerations;
    friend auto operator<=>(const Key&, const Key&) = default;
  };

  Topology(Key key, std::shared_ptr<const Domains> all, std::span<Node* const> nodes);

  [[nodiscard]] const std::string& label() const { return key_.label; }
  [[nodiscard]] int64_t domains() const { return domains_; }
  // Null if it is left out.
  [[nodiscard]] const Domain* DomainOf(const Node& node) const {
    return Includes(node.slot) ? all_->Of(node) : nullptr;
  }

  // Both are for while the node is in the Domains.
  void Add(const Node& node);
  void Remove(const Node& node);

 private:
  [[nodiscard]] bool Includes(size_t slot) const {
    return slot < included_.size() && included_[slot];
  }
  void Include(size_t slot);
  [[nodiscard]] bool Admits(const Node& node) const;
  [[nodiscard]] bool HasNodeIn(const Domain& domain) const;

  Key key_;
  std::shared_ptr<const Domains> all_;
  std::vector<bool> included_;  // By slot.
  int64_t domains_ = 0;
};

}  // namespace fairlead
