#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "pkg/api/list_order.h"
#include "pkg/core/inspection.h"

namespace fairlead::api {

// The order and the page that a request for nodes asks for. Ties go by name, and the nodes that
// lack the resource come last.
class NodeOrder {
 public:
  explicit NodeOrder(Parameters& parameters);  // Reads sort, reverse and continue.

  // Whether it is the core's own order, in which a page can be read without the other nodes.
  [[nodiscard]] bool IsByName() const { return order_.IsUsual(); }
  [[nodiscard]] std::optional<std::string> LastName() const;  // On the page before.

  // The page that is asked for, out of all the nodes. Its `next` is a token.
  [[nodiscard]] Page<NodeView, std::string> PageOf(std::vector<NodeView> nodes, size_t limit) const;

 private:
  [[nodiscard]] ListOrder::Place PlaceOf(const NodeView& node) const;

  ListOrder order_;
};

}  // namespace fairlead::api
