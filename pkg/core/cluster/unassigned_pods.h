#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pkg/core/model/pod.h"

namespace fairlead {

// The unbound pods of ours that are in no queue, by the application that they name. A pod with no
// queue belongs to every application of that namespace and name.
class UnassignedPods {
 public:
  using Name = std::pair<std::string, std::string>;  // The namespace and the application.

  // Both return the application whose answer from MasterOf may have changed, if any. A pod is
  // removed before it is added again, and removing any other does nothing.
  std::optional<Name> Add(Pod& pod);
  std::optional<Name> Remove(const Pod& pod);

  [[nodiscard]] std::vector<Pod*> All(const Name& name) const;
  // These leave out the pods that are being deleted.
  [[nodiscard]] int64_t CountOf(const Name& name) const;
  [[nodiscard]] const Pod* FirstOf(const Name& name) const;  // Masters first, then by age. Or null.
  [[nodiscard]] const Pod* MasterOf(const Name& name) const;  // Or null.

 private:
  enum class Role : uint8_t { kMaster, kWorker, kTerminating };
  using Order = std::tuple<Role, TimePoint, std::string_view>;  // The last is the UID.
  struct Group {
    std::map<Order, Pod*> pods;
    int64_t waiting = 0;
  };
  struct Place {
    std::map<Name, Group>::iterator group;
    std::map<Order, Pod*>::iterator entry;
  };

  [[nodiscard]] const Pod* FirstUpTo(Role last, const Name& name) const;

  std::map<Name, Group> groups_;
  std::unordered_map<const Pod*, Place> places_;
};

}  // namespace fairlead
