#include "pkg/api/lookup.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/http/status.h"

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

// None if nothing matches. Runs of one program share a display name.
Answer<std::optional<ApplicationView>> FindAppByDisplayName(Reader& reader,
                                                            ApplicationQuery query) {
  query.or_display_name = true;
  query.limit = kMostNamesInAnError + 1;
  std::vector<ApplicationView> apps = reader.Apps(query).items;
  if (apps.empty()) return std::nullopt;
  if (apps.size() == 1) return std::move(apps.front());
  Names names;
  for (const ApplicationView& app : apps)
    names.push_back(std::format("{}/{} in {}", app.ns, app.name, app.queue));
  return Refuse(http::kBadRequest, "several applications are called {}; name one of {}", query.name,
                FirstFew(std::move(names)));
}

}  // namespace

Answer<std::string> FindQueue(const ClusterView& cluster, const std::string& name,
                              bool ignore_case) {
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

Answer<> CheckPool(const ClusterView& cluster, const std::string& name) {
  auto all = std::ranges::to<Names>(std::views::transform(cluster.pools, &PoolView::name));
  if (name.empty() || std::ranges::contains(all, name)) return {};
  if (all.empty()) return Refuse(http::kNotFound, "no pool \"{}\"; nodePools declares none", name);
  const std::string suggestion = Suggestion(name, all);
  return Refuse(http::kNotFound, "no pool \"{}\"{}", name,
                suggestion.empty() ? "; there are " + FirstFew(std::move(all)) : suggestion);
}

Answer<> Resolve(ApplicationQuery& query, const Parameters& parameters, Reader& reader) {
  if (auto checked = parameters.Check(); !checked || query.queue.empty()) return checked;
  return FindQueue(*reader.Cluster(), query.queue, query.ignore_case)
      .transform([&](const std::string& path) { query.queue = path; });
}

Answer<std::optional<ApplicationView>> FindApp(Reader& reader, const ApplicationQuery& query) {
  std::vector<ApplicationView> apps = reader.Apps(query).items;
  if (apps.empty()) return FindAppByDisplayName(reader, query);
  if (apps.size() == 1 || apps.front().queue == query.queue) return std::move(apps.front());
  return Refuse(
      http::kBadRequest, "application {}/{} is in several queues; name one of {}", query.ns,
      query.name,
      FirstFew(std::ranges::to<Names>(std::views::transform(apps, &ApplicationView::queue))));
}

std::optional<PodView> FirstUnplaced(Reader& reader, const ApplicationQuery& app) {
  const PodQuery query{.application = ApplicationKey{.ns = app.ns, .name = app.name}, .limit = 1};
  auto page = reader.Read([&](Scheduler& core, TimePoint) { return core.Pods(query); });
  return page.items.empty() ? std::nullopt : std::optional(std::move(page.items.front()));
}

std::unexpected<Problem> NoSuch(std::string_view kind, const ApplicationQuery& query,
                                Reader& reader) {
  Names names;
  for (const ApplicationView& app : reader.Apps({.ns = query.ns}).items) {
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

}  // namespace fairlead::api
