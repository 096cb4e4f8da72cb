#include "pkg/aggregated/access_review.h"

#include <chrono>
#include <utility>

#include "pkg/http/status.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"

namespace fairlead::aggregated {
namespace {

using json::Array;
using json::Object;

constexpr std::chrono::seconds kPatience{5};

}  // namespace

Answer<> Authorize(kube::Client& client, const User& user, const Query& query) {
  if (user.name.empty()) return Refuse(http::kUnauthorized, "the front proxy named no user");
  const std::string_view verb = query.name.empty() ? "list" : "get";
  Object extra;
  for (const auto& [key, values] : user.extra) extra.Add(key, Array::Of(values));
  const Object attributes{{"verb", verb},          {"group", kGroup},
                          {"version", kVersion},   {"resource", query.kind->resource},
                          {"namespace", query.ns}, {"name", OnlyName(query)}};
  const Object spec{{"user", user.name},
                    {"uid", user.uid},
                    {"groups", Array::Of(user.groups)},
                    {"extra", extra},
                    {"resourceAttributes", attributes}};
  auto reply = client.Send({.operation = "review_access",
                            .method = "POST",
                            .target = "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                            .body = Object{{"spec", spec}}.ToString(),
                            .patience = kPatience,
                            .timeout = kPatience});
  if (!reply) return Refuse(http::kUnavailable, "cannot check rights: {}", reply.error().message);
  const auto review = json::Document::Parse(*std::move(reply), "SubjectAccessReview");
  if (!review) return Refuse(http::kUnavailable, "cannot check rights: {}", review.error().message);
  if (review->root()["status"]["allowed"].Bool()) return {};
  return Refuse(http::kForbidden, R"(User "{}" cannot {} {}.{} {})", user.name, verb,
                query.kind->resource, kGroup,
                query.ns.empty() ? "at the cluster scope" : "in the namespace " + query.ns);
}

}  // namespace fairlead::aggregated
