#pragma once

// The kinds of object that Fairlead lists and watches. A new one is an entry in watched_kinds.cc.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/core/scheduler.h"
#include "pkg/json/reader.h"

namespace fairlead::kube {

// Hands a decoded object to the core. Call it once.
using Upsert = std::move_only_function<void(Scheduler& core, TimePoint now)>;

struct WatchedKind {
  struct Decoded {
    Upsert upsert;
    std::vector<std::string> warnings;  // Of parts that were ignored.
  };

  Scheduler::Kind id;
  std::string_view group;  // Empty for the core group.
  std::string_view version;
  std::string_view name;      // "Pod".
  std::string_view resource;  // "pods".
  std::string_view field_selector;

  std::string (*key)(json::Value metadata);  // What `remove` takes.
  Result<Decoded> (*decode)(json::Value object);
  void (Scheduler::*remove)(std::string_view key, TimePoint now);
  bool (*is_finished)(json::Value object) = nullptr;  // Such an object counts as deleted.

  // Whether Fairlead can work while the cluster forbids the kind or does not serve it.
  bool optional = false;
  bool may_be_unserved = false;  // Older clusters lack it, which is no fault.
  std::string_view loss;         // What it then has to do without, for the log.

  [[nodiscard]] std::string Path() const;  // Of the objects of all namespaces.
};

[[nodiscard]] std::span<const WatchedKind> WatchedKinds();

}  // namespace fairlead::kube
