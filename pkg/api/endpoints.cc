#include "pkg/api/endpoints.h"

#include <algorithm>
#include <format>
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
#include "pkg/api/node_order.h"
#include "pkg/api/pod_paging.h"
#include "pkg/api/queue_order.h"
#include "pkg/base/text.h"
#include "pkg/http/status.h"
#include "pkg/kube/formats.h"

namespace fairlead::api {
namespace {

using Names = std::vector<std::string>;

constexpr size_t kMostNamesInAnError = 5;
constexpr size_t kMostEditsInATypo = 2;

std::string FirstFew(Names names) {
  const bool more = names.size() > kMostNamesInAnError;
  if (more) names.resize(kMostNamesInAnError);
  return Join(names, ", ") + (more ? ", ..." : "");
}

// Ends an error about `typed` with the names that hold it, or that it may be a typo of.
std::string Suggestion(std::string_view typed, Names names, const std::string& prefix = "") {
  std::erase_if(names, [&](std::string_view name) {
    if (name.contains(typed)) return false;
    if (typed.size() > name.size() + kMostEditsInATypo) return true;
    const std::string_view last = name.substr(name.find_last_of("./") + 1);
    const size_t edits = std::min(EditDistance(typed, name), EditDistance(typed, last));
    return edits > kMostEditsInATypo || edits >= typed.size();
  });
  for (std::string& name : names) name.insert(0, prefix);
  return names.empty() ? "" : std::format("; did you mean {}?", FirstFew(std::move(names)));
}

// The paths that `name` may stand for in some case of its letters. A whole path beats an end of
// one.
Names MatchesInAnyCase(const ClusterView& cluster, const std::string& name) {
  const std::string wanted = Lowercase(name);
  Names whole;
  Names ends;
  for (const QueueView& queue : cluster.queues) {
    const std::string path = Lowercase(queue.path);
    if (path == wanted || path == "root." + wanted) whole.push_back(queue.path);
    if (path.ends_with('.' + wanted)) ends.push_back(queue.path);
  }
  return whole.empty() ? ends : whole;
}

// The full path for `name`, which may leave out "root." or be the unique end of a path.
Answer<std::string> FindQueue(const ClusterView& cluster, const std::string& name,
                              bool ignore_case = false) {
  if (name.empty()) return "root";
  for (const std::string& path : {name, "root." + name}) {
    if (std::ranges::contains(cluster.queues, path, &QueueView::path)) return path;
  }
  Names all;
  Names matches;
  for (const QueueView& queue : cluster.queues) {
    all.push_back(queue.path);
    if (queue.path.ends_with('.' + name)) matches.push_back(queue.path);
  }
  if (matches.empty() && ignore_case) matches = MatchesInAnyCase(cluster, name);
  if (matches.size() == 1) return matches.front();
  if (matches.empty())
    return Refuse(http::kNotFound, "no queue \"{}\"{}", name, Suggestion(name, all));
  return Refuse(http::kBadRequest, "queue \"{}\" could be any of {}", name, FirstFew(matches));
}

// An empty name stands for all pools.
Answer<> CheckPool(const ClusterView& cluster, const std::string& name) {
  auto all = std::ranges::to<Names>(std::views::transform(cluster.pools, &PoolView::name));
  if (name.empty() || std::ranges::contains(all, name)) return {};
  if (all.empty()) return Refuse(http::kNotFound, "no pool \"{}\"; nodePools declares none", name);
  const std::string suggestion = Suggestion(name, all);
  return Refuse(http::kNotFound, "no pool \"{}\"{}", name,
                suggestion.empty() ? "; there are " + FirstFew(std::move(all)) : suggestion);
}

// Checks the parameters, and then turns query.queue into a full path.
Answer<> Resolve(ApplicationQuery& query, const Parameters& parameters, Reader& reader) {
  if (auto checked = parameters.Check(); !checked || query.queue.empty()) return checked;
  return FindQueue(*reader.Cluster(), query.queue, query.ignore_case)
      .transform([&](const std::string& path) { query.queue = path; });
}

Page<ApplicationView, ApplicationKey> GatherApps(Reader& reader, const ApplicationQuery& query) {
  return reader.Gather(query, [](Scheduler& core, const ApplicationQuery& page, TimePoint now) {
    return core.Applications(page, now);
  });
}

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

// Brief views of all that match, whatever page the query asks for.
std::vector<ApplicationView> GatherAllApps(Reader& reader, ApplicationQuery query) {
  query.after.reset();
  query.limit = std::numeric_limits<size_t>::max();
  query.brief = true;
  return GatherApps(reader, query).items;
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
       GatherApps(reader,
                  {.queue = filters.queue, .ns = filters.ns, .limit = apps.size(), .among = keys})
           .items) {
    whole[key_of(app)] = app;
  }
  std::erase_if(apps, [&](const ApplicationView& app) { return !whole.contains(key_of(app)); });
  for (ApplicationView& app : apps) app = std::move(whole.at(key_of(app)));
}

json::Object AppsReply(Reader& reader, const ApplicationQuery& query, const ListOrder& order,
                       bool with_totals) {
  std::vector<ApplicationView> all;
  if (with_totals || !order.IsUsual()) all = GatherAllApps(reader, query);
  std::optional<json::Object> totals;
  if (with_totals) totals = AppTotalsJson(TotalsOf(all));
  Page<ApplicationView, std::string> page;
  if (order.IsUsual()) {
    auto [items, next] = GatherApps(reader, query);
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

// None if nothing matches. Runs of one program share a display name.
Answer<std::optional<ApplicationView>> FindAppByDisplayName(Reader& reader,
                                                            ApplicationQuery query) {
  query.or_display_name = true;
  query.limit = kMostNamesInAnError + 1;
  std::vector<ApplicationView> apps = GatherApps(reader, query).items;
  if (apps.empty()) return std::nullopt;
  if (apps.size() == 1) return std::move(apps.front());
  Names names;
  for (const ApplicationView& app : apps)
    names.push_back(std::format("{}/{} in {}", app.ns, app.name, app.queue));
  return Refuse(http::kBadRequest, "several applications are called {}; name one of {}", query.name,
                FirstFew(std::move(names)));
}

// None if nothing matches. Applications of one namespace and name differ only in their queues.
Answer<std::optional<ApplicationView>> FindApp(Reader& reader, const ApplicationQuery& query) {
  std::vector<ApplicationView> apps = GatherApps(reader, query).items;
  if (apps.empty()) return FindAppByDisplayName(reader, query);
  if (apps.size() == 1 || apps.front().queue == query.queue) return std::move(apps.front());
  return Refuse(
      http::kBadRequest, "application {}/{} is in several queues; name one of {}", query.ns,
      query.name,
      FirstFew(std::ranges::to<Names>(std::views::transform(apps, &ApplicationView::queue))));
}

std::unexpected<Problem> NoSuch(std::string_view kind, const ApplicationQuery& query,
                                Reader& reader) {
  Names names;
  for (const ApplicationView& app : GatherApps(reader, {.ns = query.ns}).items) {
    const bool named_after_pod = app.name.starts_with("pod/");
    const std::string name = named_after_pod ? app.name.substr(app.name.find('/') + 1) : app.name;
    if (name != query.name) names.push_back(name);
    if (!app.display_name.empty() && !std::ranges::contains(names, app.display_name))
      names.push_back(app.display_name);
    if (!named_after_pod && !app.next_pod.empty()) names.push_back(app.next_pod);
  }
  std::string hint = Suggestion(query.name, std::move(names), query.ns + '/');
  if (hint.empty() && kind != "pod")
    hint = "; an application is listed while Fairlead sees a pod of it that waits or runs";
  return Refuse(http::kNotFound, R"(no {} "{}" in namespace "{}"{}{})", kind, query.name, query.ns,
                query.queue.empty() ? "" : " and queue " + query.queue, hint);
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

std::optional<ExplainedPod> FindPod(Reader& reader, std::string_view ns, std::string_view name) {
  return reader.Read([&](Scheduler& core, TimePoint now) { return core.Explain(ns, name, now); });
}

json::Object ExplainReply(TimePoint now, const std::optional<ApplicationView>& app,
                          const std::optional<ExplainedPod>& pod) {
  return {{"time", kube::FormatMicroTime(now)},
          {"app", app.transform(AppJson)},
          {"pod", pod ? std::optional(PodJson(pod->pod)) : std::nullopt},
          {"explanation", pod ? pod->explanation.transform(ExplanationJson) : std::nullopt}};
}

// Of the application's pods that are in no queue. An application with only those is not listed.
std::optional<PodView> FirstUnplaced(Reader& reader, const ApplicationQuery& app) {
  const PodQuery query{.application = ApplicationKey{.ns = app.ns, .name = app.name}, .limit = 1};
  auto page = reader.Read([&](Scheduler& core, TimePoint) { return core.Pods(query); });
  return page.items.empty() ? std::nullopt : std::optional(std::move(page.items.front()));
}

// It may have gone to another queue since the link to it was made.
Answer<std::optional<ApplicationView>> FindAppAnywhere(Reader& reader, ApplicationQuery query) {
  auto app = FindApp(reader, query);
  if (!app || *app || query.queue.empty()) return app;
  query.queue.clear();
  return FindApp(reader, query);
}

// For a name that the core does not know. Its watch may be behind, so the API server is asked.
Answer<json::Object> ExplainUnknown(const ApplicationQuery& query, const std::string& kind,
                                    Reader& reader) {
  constexpr std::string_view kOfOnePod = "pod/";
  std::string_view name = query.name;
  if (kind != "pod" && name.starts_with(kOfOnePod)) {
    name.remove_prefix(kOfOnePod.size());
  } else if (kind == "app") {
    return NoSuch("application", query, reader);
  }
  const Result<std::optional<PodInfo>> found = reader.LookUpPod(query.ns, name);
  if (!found) {
    return Refuse(
        http::kBadGateway,
        R"(this replica has not seen "{}" in namespace "{}", and cannot ask the API server: {})",
        query.name, query.ns, found.error().message);
  }
  const std::optional<PodInfo>& pod = *found;
  if (!pod) return NoSuch(kind == "pod" ? kind : "pod or application", query, reader);
  const ExplainedPod explained = reader.Read([&](Scheduler& core, TimePoint now) {
    const std::optional<ExplainedPod> known = core.Explain(query.ns, name, now);
    return known ? *known : core.ExplainUnseen(*pod);
  });
  return ExplainReply(reader.Now(), std::nullopt, explained);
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
    const std::vector<ApplicationView> apps = GatherAllApps(reader, query);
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

Answer<json::Object> Explain(Parameters& parameters, Reader& reader) {
  ApplicationQuery query{.queue = parameters.Text("queue"),
                         .ns = parameters.Required("namespace"),
                         .name = parameters.Required("name")};
  const std::string kind = parameters.OneOf("kind", {"pod", "app"});
  if (const auto resolved = Resolve(query, parameters, reader); !resolved) {
    if (resolved.error().status != http::kNotFound) return std::unexpected(resolved.error());
    // The queue may have gone with a reload, and the application be in another.
    query.queue.clear();
    if (GatherApps(reader, query).items.empty()) return std::unexpected(resolved.error());
  }

  if (kind != "app") {
    if (const auto pod = FindPod(reader, query.ns, query.name)) {
      return ExplainReply(reader.Now(), std::nullopt, pod);
    }
    if (kind == "pod") return ExplainUnknown(query, kind, reader);
  }
  return FindAppAnywhere(reader, query)
      .and_then([&](const std::optional<ApplicationView>& app) -> Answer<json::Object> {
        if (app) {
          const auto pod =
              app->next_pod.empty() ? std::nullopt : FindPod(reader, app->ns, app->next_pod);
          return ExplainReply(reader.Now(), app, pod);
        }
        const auto pod = FirstUnplaced(reader, query).and_then([&](const PodView& unplaced) {
          return FindPod(reader, query.ns, unplaced.ref.name);
        });
        if (pod) return ExplainReply(reader.Now(), std::nullopt, pod);
        return ExplainUnknown(query, kind, reader);
      });
}

}  // namespace fairlead::api
