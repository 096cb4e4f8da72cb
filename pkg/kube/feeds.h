#pragma once

// The part of a Watch that depends on the kind of object. Private to this folder.

#include <functional>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/json/reader.h"
#include "pkg/kube/watch.h"

namespace fairlead::kube {

struct Feed {
  std::string_view kind;        // "Pod".
  std::string_view resource;    // "pods".
  std::string_view selector;    // A field selector; may be empty.
  std::string_view key_member;  // Of the metadata; what `remove` takes.

  std::function<void()> begin_list;
  std::function<void()> end_list;
  std::function<Result<>(json::Value)> upsert;  // Fails if the object cannot be decoded.
  std::function<void(std::string_view key)> remove;
  std::function<void(std::string_view message)> warn;

  void UpsertOrWarn(json::Value object) const;
};

[[nodiscard]] Feed MakeFeed(WatchHandlers<PodInfo> handlers);
[[nodiscard]] Feed MakeFeed(WatchHandlers<NodeInfo> handlers);
[[nodiscard]] Feed MakeFeed(WatchHandlers<NamespaceInfo> handlers);

}  // namespace fairlead::kube
