#include "pkg/kube/feeds.h"

#include <memory>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/kube/decode.h"

namespace fairlead::kube {
namespace {

template <class T>
Feed PassingThrough(const WatchHandlers<T>& handlers, Feed feed) {
  feed.begin_list = handlers.begin_list;
  feed.end_list = handlers.end_list;
  feed.remove = handlers.remove;
  feed.warn = handlers.warn;
  return feed;
}

}  // namespace

void Feed::UpsertOrWarn(json::Value object) const {
  const Result<> upserted = upsert(object);
  if (upserted) return;
  const std::string_view ns = object["metadata"]["namespace"].View();
  warn(std::format("skipping {} {}{}{}: {}", kind, ns, ns.empty() ? "" : "/",
                   object["metadata"]["name"].View(), upserted.error().message));
  std::ignore = object.Check();  // Reading the name may have failed too; the next item is clean.
}

Feed MakeFeed(WatchHandlers<PodInfo> handlers) {
  Feed feed = PassingThrough(handlers, {.kind = "Pod",
                                        .resource = "pods",
                                        .selector = "status.phase!=Succeeded,status.phase!=Failed",
                                        .key_member = "uid"});
  feed.upsert = [to = std::move(handlers)](json::Value pod) {
    if (!IsFinished(pod)) return DecodePod(pod).transform(to.upsert);
    return pod.Checked(pod["metadata"]["uid"].Required().View()).transform(to.remove);
  };
  return feed;
}

Feed MakeFeed(WatchHandlers<NodeInfo> handlers) {
  Feed feed = PassingThrough(handlers, {.kind = "Node", .resource = "nodes", .key_member = "name"});
  // The warnings in force, by node. A node's status changes far more often than its annotations.
  const auto warned = std::make_shared<StringMap<std::vector<std::string>>>();
  feed.remove = [warned, remove = handlers.remove](std::string_view name) {
    warned->erase(std::string(name));
    remove(name);
  };
  feed.upsert = [warned, to = std::move(handlers)](json::Value object) {
    return DecodeNode(object).transform([&](DecodedNode node) {
      if (node.warnings.empty()) {
        warned->erase(node.info.name);
      } else if (std::exchange((*warned)[node.info.name], node.warnings) != node.warnings) {
        for (const std::string& warning : node.warnings) to.warn(warning);
      }
      to.upsert(std::move(node.info));
    });
  };
  return feed;
}

Feed MakeFeed(WatchHandlers<NamespaceInfo> handlers) {
  Feed feed = PassingThrough(handlers,
                             {.kind = "Namespace", .resource = "namespaces", .key_member = "name"});
  feed.upsert = [upsert = std::move(handlers.upsert)](json::Value ns) {
    return DecodeNamespace(ns).transform(upsert);
  };
  return feed;
}

}  // namespace fairlead::kube
