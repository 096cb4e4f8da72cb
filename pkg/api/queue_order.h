#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/api/list_order.h"
#include "pkg/core/views.h"

namespace fairlead::api {

// The order and the page that a request for queues asks for. The list stays a tree: siblings are
// sorted, and each is followed by its descendants.
class QueueOrder {
 public:
  explicit QueueOrder(Parameters& parameters);  // Reads sort, reverse and continue.

  // Out of `queues`, which are depth first. With a pool, amounts are those in it.
  [[nodiscard]] Page<const QueueView*, std::string> PageOf(std::vector<const QueueView*> queues,
                                                           std::string_view pool,
                                                           size_t limit) const;

 private:
  [[nodiscard]] std::string StepTo(const QueueView& queue, std::string_view pool) const;

  ListOrder order_;
  std::string last_path_;  // On the page before, in the usual order.
};

}  // namespace fairlead::api
