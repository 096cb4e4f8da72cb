#include "pkg/aggregated/query.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <tuple>

#include "pkg/api/parameters.h"
#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "pkg/http/status.h"

namespace fairlead::aggregated {
namespace {

// [namespaces/NS/]RESOURCE[/NAME], below the group's version.
Answer<Query> ParsePath(std::string_view path) {
  const auto unknown = Refuse(http::kNotFound, "the server could not find the requested resource");
  const std::string prefix = std::format("/apis/{}/", kGroupVersion);
  if (!path.starts_with(prefix)) return unknown;
  const std::vector<std::string_view> all = Split(path.substr(prefix.size()), '/');
  if (std::ranges::contains(all, "")) return unknown;
  std::span parts(all);
  Query query;
  if (parts.size() > 2 && parts[0] == "namespaces") {
    query.ns = parts[1];
    parts = parts.subspan(2);
  }
  const auto kind = std::ranges::find(Kinds(), parts[0], &Kind::resource);
  if (kind == Kinds().end() || parts.size() > 2) return unknown;
  query.kind = *kind;
  if (parts.size() == 2) query.name = parts[1];
  const bool lists_all = query.ns.empty() && query.name.empty();
  if (!lists_all && query.kind->namespaced == query.ns.empty()) return unknown;
  return query;
}

// Whether the first of the client's choices that is served is a Table. None if none is served.
std::optional<bool> WantsTable(std::string_view accept) {
  if (accept.empty()) return false;
  for (const std::string_view choice : Split(accept, ',')) {
    const auto parts =
        std::ranges::to<std::vector>(std::views::transform(Split(choice, ';'), Trim));
    if (parts[0] != http::kJson && parts[0] != "application/*" && parts[0] != "*/*") continue;
    const auto has = [&](std::string_view part) { return std::ranges::contains(parts, part); };
    if (has("as=Table") && has("g=meta.k8s.io") && has("v=v1")) return true;
    if (std::ranges::none_of(parts,
                             [](std::string_view part) { return part.starts_with("as="); })) {
      return false;
    }
  }
  return std::nullopt;
}

// At each comma that no backslash escapes, and without the backslashes.
std::vector<std::string> Terms(std::string_view selector) {
  std::vector<std::string> terms(1);
  bool escaped = false;
  for (const char letter : selector) {
    if (!escaped && letter == ',') {
      terms.emplace_back();
    } else if (escaped || letter != '\\') {
      terms.back() += letter;
    }
    escaped = !escaped && letter == '\\';
  }
  std::erase(terms, "");
  return terms;
}

Result<Selector> ParseFieldSelector(std::string_view text, const Kind& kind) {
  std::vector<std::string> known = {std::string(kNameField)};
  if (kind.namespaced) known.emplace_back(kNamespaceField);
  for (const std::string_view field : kind.selectable) {
    known.push_back(std::format("{}{}", kStatusPrefix, field));
  }
  Selector selector;
  for (const std::string& term : Terms(text)) {
    const size_t sign = term.find('=');
    if (sign == std::string::npos) return Fail("\"{}\" is not FIELD=VALUE or FIELD!=VALUE", term);
    const bool negated = sign > 0 && term[sign - 1] == '!';
    const std::string field = term.substr(0, negated ? sign - 1 : sign);
    if (!std::ranges::contains(known, field)) {
      return Fail("field label not supported: {}; there are {}", field, Join(known, ", "));
    }
    const bool doubled = !negated && std::string_view(term).substr(sign).starts_with("==");
    selector.push_back({field,
                        negated ? Requirement::Operator::kNotIn : Requirement::Operator::kIn,
                        {term.substr(sign + (doubled ? 2 : 1))}});
  }
  return selector;
}

void ReadListOptions(api::Parameters& parameters, Query& query) {
  query.labels = parameters.LabelSelector("labelSelector");
  Result<Selector> fields = ParseFieldSelector(parameters.Text("fieldSelector"), *query.kind);
  if (!fields) parameters.Reject("fieldSelector", fields.error().message);
  query.fields = std::move(fields).value_or(Selector());
  if (const std::string text = parameters.Text("limit"); !text.empty()) {
    const std::optional<size_t> limit = ParseNumber<size_t>(text);
    if (!limit) parameters.Reject("limit", std::format("\"{}\" is not a whole number", text));
    // A continue token names another object, which a user with a right to one name must not learn.
    if (limit && *limit > 0 && OnlyName(query).empty()) query.limit = *limit;
  }
  query.after = parameters.Continue(query.kind->resource, query.kind->namespaced ? 3 : 1);
}

RowObject ReadRowObject(api::Parameters& parameters) {
  const std::string text = parameters.OneOf("includeObject", {"None", "Metadata", "Object"});
  if (text == "None") return RowObject::kNone;
  return text == "Object" ? RowObject::kWhole : RowObject::kMetadata;
}

// The API server's reading of it, which has decided the verb that it authorized.
bool AsksToWatch(const http::Fields& query) {
  const std::string value = Lowercase(http::Find(query, "watch"));
  return query.contains("watch") && value != "false" && value != "0";
}

}  // namespace

std::string_view OnlyName(const Query& query) {
  for (const Requirement& field : query.fields) {
    if (field.key == kNameField && field.op == Requirement::Operator::kIn) return field.values[0];
  }
  return query.name;
}

Answer<Query> ParseQuery(const http::Request& request) {
  Answer<Query> query = ParsePath(request.path);
  if (!query) return query;
  const std::string_view resource = query->kind->resource;
  if (request.method != "GET" && request.method != "HEAD") {
    return Refuse(http::kMethodNotAllowed, "{}.{} are read-only: only get and list are served",
                  resource, kGroup);
  }
  if (AsksToWatch(request.query)) {
    return Refuse(http::kMethodNotAllowed, "{}.{} cannot be watched: only get and list are served",
                  resource, kGroup);
  }
  const std::optional<bool> table = WantsTable(http::Find(request.headers, "accept"));
  if (!table)
    return Refuse(http::kNotAcceptable, "only application/json is served, plain or as a Table");

  api::Parameters parameters(request);
  for (const std::string& name : std::views::keys(request.query)) {
    std::ignore = parameters.Text(name);
  }
  if (query->name.empty()) ReadListOptions(parameters, *query);
  if (*table) query->table = ReadRowObject(parameters);
  return parameters.Check().and_then([&] { return query; });
}

}  // namespace fairlead::aggregated
