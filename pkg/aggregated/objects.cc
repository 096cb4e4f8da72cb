#include "pkg/aggregated/objects.h"

#include <algorithm>
#include <string>
#include <vector>

#include "pkg/aggregated/item.h"
#include "pkg/aggregated/schemas.h"
#include "pkg/api/parameters.h"
#include "pkg/api/terminal.h"
#include "pkg/base/tree_order.h"
#include "pkg/base/wording.h"
#include "pkg/http/status.h"
#include "pkg/kube/formats.h"

namespace fairlead::aggregated {
namespace {

using json::Array;
using json::Object;

constexpr std::string_view kMetaVersion = "meta.k8s.io/v1";

std::string FieldOf(const Item& item, std::string_view field) {
  if (field == kNameField) return item.name;
  if (field == kNamespaceField) return item.ns;
  const json::Value value = item.status.root()[field.substr(kStatusPrefix.size())];
  return value.IsString() ? value.Text() : value.ToJson();
}

bool IsSelected(const Item& item, const Query& query) {
  const auto holds = [&](const Requirement& requirement) {
    const std::string value = FieldOf(item, requirement.key);
    return requirement.Accepts(&value);
  };
  return Matches(query.labels, item.labels) && std::ranges::all_of(query.fields, holds);
}

Object Metadata(const Item& item) {
  Object metadata{{"name", item.name}, {"uid", item.uid}};
  if (!item.ns.empty()) metadata.Add("namespace", item.ns);
  if (item.created) metadata.Add("creationTimestamp", kube::FormatTime(*item.created));
  Object labels;
  for (const auto& [key, value] : item.labels) labels.Add(key, value);
  return labels.empty() ? metadata : metadata.Add("labels", labels);
}

// Writes items in the form that a query asks for.
class Writer {
 public:
  Writer(const Query& query, TimePoint now) : query_(query), kind_(*query.kind), now_(now) {}

  [[nodiscard]] Object One(const Item& item) const {
    return query_.table ? Table(Array{Row(item)}, {}) : Whole(item);
  }

  void AddIfSelected(const Item& item) {
    if (IsSelected(item, query_)) entries_.Add(query_.table ? Row(item) : Whole(item));
  }

  // Of what was added. `token` is empty on the last page.
  [[nodiscard]] Object List(const std::string& token) const {
    const Object metadata = token.empty() ? Object() : Object{{"continue", token}};
    if (query_.table) return Table(entries_, metadata);
    return {{"apiVersion", kGroupVersion},
            {"kind", std::format("{}List", kind_.name)},
            {"metadata", metadata},
            {"items", entries_}};
  }

 private:
  [[nodiscard]] Object Whole(const Item& item) const {
    return {{"apiVersion", kGroupVersion},
            {"kind", kind_.name},
            {"metadata", Metadata(item)},
            {"status", schemas_.Status(kind_, item.status.root())}};
  }

  [[nodiscard]] Object Row(const Item& item) const {
    Array cells{item.name};
    for (const Column& column : kind_.columns) {
      cells.Add(Printable(column.cell(item.status.root())));
    }
    if (item.created) cells.Add(api::ShortDuration(now_ - *item.created));
    Object row{{"cells", cells}};
    if (query_.table == RowObject::kWhole) row.Add("object", Whole(item));
    if (query_.table == RowObject::kMetadata) {
      row.Add("object", Object{{"apiVersion", kMetaVersion},
                               {"kind", "PartialObjectMetadata"},
                               {"metadata", Metadata(item)}});
    }
    return row;
  }

  [[nodiscard]] Object Table(const Array& rows, const Object& metadata) const {
    Array columns;
    const auto add = [&](const Column& column, std::string_view format) {
      columns.Add(Object{{"name", column.name},
                         {"type", "string"},
                         {"format", format},
                         {"description", column.description},
                         {"priority", column.wide ? 1 : 0}});
    };
    add({"Name", "The object's name."}, "name");
    for (const Column& column : kind_.columns) add(column, "");
    if (&kind_ == &ApplicationKind()) add({"Age", "The time since it started."}, "");
    return {{"apiVersion", kMetaVersion},
            {"kind", "Table"},
            {"metadata", metadata},
            {"columnDefinitions", columns},
            {"rows", rows}};
  }

  const Query& query_;
  const Kind& kind_;
  TimePoint now_;
  Schemas schemas_;
  Array entries_;
};

Object ListApps(const Query& query, api::Reader& reader) {
  ApplicationQuery wanted{.ns = query.ns, .limit = query.limit};
  if (const auto& key = query.after) {
    wanted.after = ApplicationKey{.queue = key->at(0), .ns = key->at(1), .name = key->at(2)};
  }
  const auto page = reader.Apps(wanted);
  Writer writer(query, reader.Now());
  for (const ApplicationView& app : page.items) writer.AddIfSelected(ItemOf(app));
  const auto token = [&](const ApplicationKey& key) {
    return api::ContinueToken(query.kind->resource, {key.queue, key.ns, key.name});
  };
  return writer.List(page.next.transform(token).value_or(""));
}

Object ListQueues(const Query& query, const ClusterView& cluster, TimePoint now) {
  Writer writer(query, now);
  size_t room = query.limit;
  std::string_view last;
  for (const QueueView& queue : cluster.queues) {
    if (query.after && !IsEarlierInTree(query.after->front(), queue.path)) continue;
    if (room-- == 0) return writer.List(api::ContinueToken(query.kind->resource, {last}));
    writer.AddIfSelected(ItemOf(queue));
    last = queue.path;
  }
  return writer.List("");
}

std::unexpected<api::Problem> NotFound(const Query& query, const std::string& similar) {
  return Refuse(http::kNotFound, R"({}.{} "{}" not found{})", query.kind->resource, kGroup,
                query.name, similar.empty() ? "" : std::format("; did you mean {}?", similar));
}

Answer<Object> GetQueue(const Query& query, const ClusterView& cluster, TimePoint now) {
  std::string similar;
  for (const QueueView& queue : cluster.queues) {
    const std::string name = NameOf(queue);
    if (name == query.name) return Writer(query, now).One(ItemOf(queue));
    if (similar.empty() && name.contains(query.name)) similar = name;
  }
  return NotFound(query, similar);
}

}  // namespace

Answer<Object> ReadObjects(const Query& query, api::Reader& reader, AppIndex& apps) {
  if (query.kind == &QueueKind()) {
    const std::shared_ptr<const ClusterView> cluster = reader.Cluster();
    if (query.name.empty()) return ListQueues(query, *cluster, reader.Now());
    return GetQueue(query, *cluster, reader.Now());
  }
  if (query.name.empty()) return ListApps(query, reader);
  const AppIndex::Found found = apps.Find(query.ns, query.name);
  if (!found.app) return NotFound(query, found.similar);
  return Writer(query, reader.Now()).One(ItemOf(*found.app));
}

}  // namespace fairlead::aggregated
