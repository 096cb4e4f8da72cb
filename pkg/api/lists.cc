#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "pkg/api/app_order.h"
#include "pkg/api/encode.h"
#include "pkg/api/endpoints.h"
#include "pkg/api/lookup.h"
#include "pkg/api/node_order.h"
#include "pkg/api/pod_paging.h"
#include "pkg/api/queue_order.h"
#include "pkg/base/text.h"
#include "pkg/http/status.h"
#include "pkg/kube/formats.h"

namespace fairlead::api {
namespace {

ApplicationQuery ReadAppFilters(Parameters& parameters) {
  ApplicationQuery query{.queue = parameters.Text("queue"),
                         .ns = parameters.Text("namespace"),
                         .name = parameters.Text("name"),
                         .user = parameters.Text("user"),
                         .only_waiting = parameters.Flag("waiting"),
                         .ignore_case = parameters.Flag("ignoreCase"),
                         .limit = parameters.Limit(kDefaultPageSize),
                         .or_display_name = true};
  if (query.ignore_case) query.ns = Lowercase(query.ns);  // As every namespace is.
  return query;
}

// Makes brief views whole, and drops those whose applications have ended since.
void Complete(std::vector<ApplicationView>& apps, Reader& reader, const ApplicationQuery& filters) {
  if (apps.empty()) return;
  const auto key_of = [](const ApplicationView& app) {
    return ApplicationKey{app.queue, app.ns, app.name};
  };
  const auto keys = std::make_shared<const std::set<ApplicationKey>>(
      std::ranges::to<std::set>(std::views::transform(apps, key_of)));
  std::map<ApplicationKey, ApplicationView> whole;
  for (ApplicationView& app :
       reader.Apps({.queue = filters.queue, .ns = filters.ns, .limit = apps.size(), .among = keys})
           .items) {
    whole[key_of(app)] = app;
  }
  std::erase_if(apps, [&](const ApplicationView& app) { return !whole.contains(key_of(app)); });
  for (ApplicationView& app : apps) app = std::move(whole.at(key_of(app)));
}

json::Object AppsReply(Reader& reader, const ApplicationQuery& query, const ListOrder& order,
                       bool with_totals) {
  std::vector<ApplicationView> all;
  if (with_totals || !order.IsUsual()) all = reader.AllAppsInBrief(query);
  std::optional<json::Object> totals;
  if (with_totals) totals = AppTotalsJson(TotalsOf(all));
  Page<ApplicationView, std::string> page;
  if (order.IsUsual()) {
    auto [items, next] = reader.Apps(query);
    page.items = std::move(items);
    if (next) page.next = ContinueToken("apps", {next->queue, next->ns, next->name});
  } else {
    page = order.PageOf(std::move(all), query.limit,
                        [&](const ApplicationView& app) { return PlaceOfApp(app, order); });
    Complete(page.items, reader, query);
  }
  return {{"time", kube::FormatMicroTime(reader.Now())},
          {"apps", json::Array::Of(page.items, AppJson)},
          {"totals", totals},
          {"continue", page.next}};
}

json::Object PodsJson(TimePoint now, const Page<PodView, PodKey>& page, const PodPaging& paging) {
  const auto token = [&](const PodKey& key) { return paging.Token(key); };
  return {{"time", kube::FormatMicroTime(now)},
          {"pods", json::Array::Of(page.items, PodJson)},
          {"continue", page.next.transform(token)}};
}

json::Object PodsReply(Reader& reader, const PodPaging& paging,
                       std::optional<ApplicationKey> application = std::nullopt) {
  PodQuery query = paging.query();
  query.application = std::move(application);
  const auto page = reader.Gather(
      query, [](Scheduler& core, const PodQuery& part, TimePoint) { return core.Pods(part); });
  return PodsJson(reader.Now(), page, paging);
}

Page<NodeView, std::string> GatherNodes(Reader& reader, const NodeQuery& query) {
  return reader.Gather(
      query, [](Scheduler& core, const NodeQuery& part, TimePoint) { return core.Nodes(part); });
}

json::Object NodesReply(Reader& reader, NodeQuery query, const NodeOrder& order, bool with_totals) {
  Page<NodeView, std::string> page;
  std::optional<json::Object> totals;
  if (order.IsByName() && !with_totals) {
    query.after = order.LastName();
    page = GatherNodes(reader, query);
    if (page.next) page.next = ContinueToken("nodes", {*page.next});
  } else {
    const size_t limit = std::exchange(query.limit, std::numeric_limits<size_t>::max());
    std::vector<NodeView> all = GatherNodes(reader, query).items;
    if (with_totals) totals = NodeTotalsJson(all);
    page = order.PageOf(std::move(all), limit);
  }
  return {{"nodes", json::Array::Of(page.items, NodeJson)},
          {"totals", totals},
          {"continue", page.next}};
}

bool IsBusy(const QueueView& queue) {
  return queue.pending_pods + queue.granted_pods + queue.running_pods > 0;
}

// The paths of the queues that have a part of the pool, and of their ancestors.
std::set<std::string_view> QueuesIn(const ClusterView& cluster, const std::string& pool) {
  std::set<std::string_view> paths;
  for (const QueueView& queue : std::views::reverse(cluster.queues)) {
    if (paths.contains(queue.path) ||
        std::ranges::contains(queue.pools, pool, &QueuePoolView::pool)) {
      paths.insert({queue.path, queue.parent});
    }
  }
  return paths;
}

}  // namespace

Answer<json::Object> ListQueues(Parameters& parameters, Reader& reader) {
  const std::string name = parameters.Text("queue");
  const std::string pool = parameters.Text("pool");
  const bool only_busy = parameters.Flag("busy");
  const size_t limit = parameters.Limit(std::numeric_limits<size_t>::max());
  const QueueOrder order(parameters);
  if (const auto checked = parameters.Check(); !checked) return std::unexpected(checked.error());

  const std::shared_ptr<const ClusterView> cluster = reader.Cluster();
  const auto top = CheckPool(*cluster, pool).and_then([&] { return FindQueue(*cluster, name); });
  if (!top) return std::unexpected(top.error());
  const std::set<std::string_view> in_pool = QueuesIn(*cluster, pool);

  std::vector<const QueueView*> matches;
  for (const QueueView& queue : cluster->queues) {
    if (!IsWithin(queue.path, *top) || (only_busy && !IsBusy(queue))) continue;
    if (!pool.empty() && !in_pool.contains(queue.path)) continue;
    matches.push_back(&queue);
  }
  const auto page = order.PageOf(std::move(matches), pool, limit);
  json::Array queues;
  for (const QueueView* queue : page.items) queues.Add(QueueJson(*queue));
  return json::Object{{"active", cluster->active},
                      {"cluster", ClusterJson(*cluster)},
                      {"pool", pool},
                      {"queues", queues},
                      {"continue", page.next}};
}

Answer<json::Object> ListApps(Parameters& parameters, Reader& reader) {
  ApplicationQuery query = ReadAppFilters(parameters);
  ListOrder order(parameters, "apps", kAppSortKeys);
  const bool with_totals = parameters.Flag("totals");
  if (!order.IsUsual()) {
    order.Continue(parameters);
  } else if (const auto key = parameters.Continue("apps", 3)) {
    query.after = ApplicationKey{.queue = key->at(0), .ns = key->at(1), .name = key->at(2)};
  }
  return Resolve(query, parameters, reader).transform([&] {
    return AppsReply(reader, query, order, with_totals);
  });
}

Answer<json::Object> ListUsers(Parameters& parameters, Reader& reader) {
  ApplicationQuery query = ReadAppFilters(parameters);
  ListOrder order(parameters, "users", kUserSortKeys);
  order.Continue(parameters);
  return Resolve(query, parameters, reader).transform([&] {
    const std::vector<ApplicationView> apps = reader.AllAppsInBrief(query);
    const auto page = order.PageOf(TotalsByUser(apps), query.limit,
                                   [&](const AppTotals& user) { return PlaceOfUser(user, order); });
    return json::Object{{"users", json::Array::Of(page.items, AppTotalsJson)},
                        {"totals", AppTotalsJson(TotalsOf(apps))},
                        {"continue", page.next}};
  });
}

Answer<json::Object> ListPods(Parameters& parameters, Reader& reader) {
  ApplicationQuery owner{.queue = parameters.Text("queue"),
                         .ns = parameters.Required("namespace"),
                         .name = parameters.Required("app")};
  const PodPaging paging(parameters);
  return Resolve(owner, parameters, reader)
      .and_then([&] { return FindApp(reader, owner); })
      .and_then([&](const std::optional<ApplicationView>& app) -> Answer<json::Object> {
        if (!app && !FirstUnplaced(reader, owner)) return NoSuch("application", owner, reader);
        return PodsReply(reader, paging,
                         app ? ApplicationKey{app->queue, app->ns, app->name}
                             : ApplicationKey{"", owner.ns, owner.name});
      });
}

Answer<json::Object> ListUnplaced(Parameters& parameters, Reader& reader) {
  const PodPaging paging(parameters);
  return parameters.Check().transform([&] { return PodsReply(reader, paging); });
}

Answer<json::Object> ListNodes(Parameters& parameters, Reader& reader) {
  NodeQuery query{.labels = parameters.LabelSelector("selector"),
                  .name_contains = parameters.Text("search"),
                  .pool = parameters.Text("pool"),
                  .only_reserved = parameters.Flag("reserved"),
                  .ignore_case = parameters.Flag("ignoreCase"),
                  .limit = parameters.Limit(kDefaultPageSize)};
  const NodeOrder order(parameters);
  const bool with_totals = parameters.Flag("totals");
  auto checked = parameters.Check();
  if (checked && !query.pool.empty()) checked = CheckPool(*reader.Cluster(), query.pool);
  return checked.transform([&] { return NodesReply(reader, query, order, with_totals); });
}

Answer<json::Object> DescribeNode(Parameters& parameters, Reader& reader) {
  const std::string name = parameters.Required("name");
  const PodPaging paging(parameters);
  if (const auto checked = parameters.Check(); !checked) return std::unexpected(checked.error());

  std::optional<NodeDetail> detail;
  const auto pods =
      reader.Gather(paging.query(), [&](Scheduler& core, const PodQuery& part, TimePoint) {
        detail = core.DescribeNode(name, part);
        return detail ? std::move(detail->pods) : Page<PodView, PodKey>();
      });
  if (!detail) return Refuse(http::kNotFound, "no node \"{}\"", name);
  json::Object labels;
  for (const auto& [key, value] : detail->labels) labels.Add(key, value);
  return PodsJson(reader.Now(), pods, paging)
      .Add("node", NodeJson(detail->node))
      .Add("labels", labels);
}

}  // namespace fairlead::api
