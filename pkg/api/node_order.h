#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pkg/api/parameters.h"
#include "pkg/core/inspection.h"

namespace fairlead::api {

// The order and the page that a request for nodes asks for. Texts go from A to Z and figures from
// the largest down, unless reversed. Either way ties go by name, and the nodes that lack the
// resource come last.
class NodeOrder {
 public:
  explicit NodeOrder(Parameters& parameters);  // Reads sort, reverse and continue.

  // Whether it is the core's own order, in which a page can be read without the other nodes.
  [[nodiscard]] bool IsByName() const { return key_ == "name" && !reverse_; }
  [[nodiscard]] std::optional<std::string> LastName() const;  // On the page before.

  // The page that is asked for, out of all the nodes. Its `next` is a token.
  [[nodiscard]] Page<NodeView, std::string> PageOf(std::vector<NodeView> nodes, size_t limit) const;

 private:
  struct Place {
    int64_t rank = 0;
    std::string text;
    std::string name;
  };

  [[nodiscard]] Place PlaceOf(const NodeView& node) const;
  [[nodiscard]] bool IsBefore(const Place& a, const Place& b) const;
  [[nodiscard]] std::string Token(const Place& last) const;
  [[nodiscard]] std::string Spelling() const { return (reverse_ ? "-" : "") + key_; }

  std::string key_;
  bool reverse_;
  std::optional<Place> after_;
};

}  // namespace fairlead::api
