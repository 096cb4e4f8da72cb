#pragma once

#include <string>

#include "pkg/api/list_order.h"
#include "pkg/core/inspection.h"

namespace fairlead::api {

// The order and the page that a request for pods asks for. The core does the sorting, since it
// looks at all of a list's pods for any page.
class PodPaging {
 public:
  explicit PodPaging(Parameters& parameters);  // Reads sort, reverse, limit and continue.

  [[nodiscard]] const PodQuery& query() const { return query_; }
  [[nodiscard]] std::string Token(const PodKey& last) const;

 private:
  ListOrder order_;
  PodQuery query_;
};

}  // namespace fairlead::api
