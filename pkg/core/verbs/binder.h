#pragma once

#include <expected>
#include <optional>
#include <string_view>

#include "pkg/core/decisions.h"
#include "pkg/core/placement/allocator.h"
#include "pkg/core/watch/pod_table.h"

namespace fairlead {

// The commit point. A charge is made before the Binding is written, and undone only when it is
// certain that the Binding was not.
class Binder {
 public:
  Binder(const Allocator::Peers& peers, PodTable& pods) : peers_(peers), pods_(pods) {}

  [[nodiscard]] std::expected<BindPermit, Refusal> Begin(Container& container,
                                                         std::string_view node_name, TimePoint now);
  [[nodiscard]] std::expected<void, Refusal> AtFullSize(Container& container);
  void Finish(Container& container, BindOutcome outcome, TimePoint now);
  // A read has just shown a binding container to be unbound.
  void ReadUnbound(Container& container, TimePoint now);

 private:
  [[nodiscard]] std::optional<Refusal> WhyNot(const Container& container, const Node* node);

  Allocator::Peers peers_;
  PodTable& pods_;
};

}  // namespace fairlead
