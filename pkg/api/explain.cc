#include <optional>
#include <string>
#include <string_view>

#include "pkg/api/encode.h"
#include "pkg/api/endpoints.h"
#include "pkg/api/lookup.h"
#include "pkg/http/status.h"
#include "pkg/kube/formats.h"

namespace fairlead::api {
namespace {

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

}  // namespace

Answer<json::Object> Explain(Parameters& parameters, Reader& reader) {
  ApplicationQuery query{.queue = parameters.Text("queue"),
                         .ns = parameters.Required("namespace"),
                         .name = parameters.Required("name")};
  const std::string kind = parameters.OneOf("kind", {"pod", "app"});
  if (const auto resolved = Resolve(query, parameters, reader); !resolved) {
    if (resolved.error().status != http::kNotFound) return std::unexpected(resolved.error());
    // The queue may have gone with a reload, and the application be in another.
    query.queue.clear();
    if (reader.Apps(query).items.empty()) return std::unexpected(resolved.error());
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
