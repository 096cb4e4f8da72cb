#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "pkg/base/interned.h"
#include "pkg/base/pointer_table.h"
#include "pkg/base/text.h"
#include "pkg/core/model/pod.h"

namespace fairlead {

// Owns the pods and the values that they share, finds them by UID or by name, and remembers the
// UIDs that have gone lately.
class PodIndex {
 public:
  [[nodiscard]] Pod* Find(std::string_view uid) const;
  // The newer, while a pod and its successor are both known.
  [[nodiscard]] Pod* FindByName(std::string_view ns, std::string_view name) const;

  // Those that `accept` takes, oldest first.
  [[nodiscard]] std::vector<Pod*> Select(const std::function<bool(const Pod&)>& accept) const;

  void ForEach(auto&& visit) const { pods_.ForEach(visit); }  // In no particular order.

  Pod& Add(const PodRef& ref, Pod::State state);  // Its UID must be new.
  void Erase(const Pod& pod);
  void Clear() {
    by_name_ = {};
    pods_ = {};
  }

  [[nodiscard]] Interned<Resources> Intern(const Resources& request) {
    return requests_.Intern(request);
  }
  [[nodiscard]] Interned<std::string> InternPoolName(std::string_view name) {
    return pool_names_.Intern(name);
  }

  void Tombstone(std::string_view uid);
  [[nodiscard]] bool HasTombstone(std::string_view uid) const { return tombstones_.contains(uid); }

 private:
  Interned<std::string>::Table namespaces_;
  Interned<std::string>::Table pool_names_;
  Interned<Resources>::Table requests_;
  PointerTable<Pod, std::unique_ptr<Pod>> pods_;  // By UID.
  PointerTable<Pod> by_name_;                     // With the namespace.
  std::deque<std::string> tombstone_order_;
  std::unordered_set<std::string_view> tombstones_;
};

}  // namespace fairlead
