#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/core/model/container.h"

namespace fairlead {

// Owns the containers, finds them by UID or by name, and remembers the UIDs that have gone lately.
class PodIndex {
 public:
  [[nodiscard]] Container* Find(std::string_view uid) const;
  // The newer, while a pod and its successor are both known.
  [[nodiscard]] Container* FindByName(std::string_view ns, std::string_view name) const;

  // Those that `accept` takes, oldest first.
  [[nodiscard]] std::vector<Container*> Select(
      const std::function<bool(const Container&)>& accept) const;

  Container& Add(const PodRef& ref);  // Its UID must be new.
  void Erase(const Container& container);

  void Bury(std::string_view uid);
  [[nodiscard]] bool IsBuried(std::string_view uid) const { return buried_.contains(uid); }

 private:
  // Lets the set below hash and compare a container as its UID, and so keep no copy of that.
  struct ByUid {
    using is_transparent = void;
    static std::string_view Key(std::string_view uid) { return uid; }
    static std::string_view Key(const std::unique_ptr<Container>& pod) { return pod->ref.uid; }
    size_t operator()(const auto& pod) const { return StringHash{}(Key(pod)); }
    bool operator()(const auto& a, const auto& b) const { return Key(a) == Key(b); }
  };

  std::unordered_set<std::unique_ptr<Container>, ByUid, ByUid> containers_;
  std::unordered_multimap<size_t, Container*> by_name_;  // By a hash of the namespace and name.
  std::deque<std::string> buried_order_;
  std::unordered_set<std::string_view> buried_;
};

}  // namespace fairlead
