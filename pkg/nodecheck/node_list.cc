#include "pkg/nodecheck/node_list.h"

#include <algorithm>
#include <array>
#include <format>
#include <string>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/base/wording.h"
#include "pkg/config/yaml/document.h"
#include "pkg/json/writer.h"
#include "pkg/sim/input/nodes.h"
#include "pkg/sim/input/records.h"

namespace fairlead::nodecheck {
namespace {

using config::Value;

// A node with its list of images has about 700 values.
constexpr config::YamlLimits kYamlLimits{
    .values = 5'000'000, .bytes = size_t{256} << 20U, .several_documents = true};

std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.starts_with(sim::kByteOrderMark) ? text.substr(sim::kByteOrderMark.size()) : text;
}

// JSON is YAML too, which is how an array of nodes and PowerShell's UTF-16 are read.
bool IsForYamlParser(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return true;
  text = Trim(WithoutByteOrderMark(text));
  if (text.starts_with('{') || text.starts_with('[')) return text.starts_with('[');
  return std::ranges::any_of(Split(text, '\n'), [](std::string_view line) {
    constexpr auto kKeys =
        std::to_array<std::string_view>({"apiVersion", "kind", "items", "metadata"});
    const size_t start = line.find_first_not_of(" \t-\"'");
    const size_t end = line.find_first_of(" \"':", start);
    return line.contains(':') && end != std::string_view::npos &&
           std::ranges::contains(kKeys, line.substr(start, end - start));
  });
}

// Of the fields of a Node that are read, all but one take text.
json::Encoded ToJson(const Value& value) {
  switch (value.kind) {
    case Value::Kind::kNull:
      return nullptr;
    case Value::Kind::kScalar: {
      const std::string word = value.key == "unschedulable" ? Lowercase(value.text) : "";
      if (word == "true" || word == "false") return word == "true";
      return value.text;
    }
    case Value::Kind::kList:
      return json::Array::Of(value.items, ToJson);
    case Value::Kind::kMap: {
      json::Object object;
      for (const Value& item : value.items) object.Add(item.key, ToJson(item));
      return object;
    }
  }
  std::unreachable();
}

// The nodes of all documents, as one list in JSON.
Result<std::string> YamlAsJson(const config::File& file) {
  config::Diagnostics diagnostics;
  json::Array nodes;
  for (const Value& document : config::ParseYamlDocuments(file, kYamlLimits, diagnostics)) {
    const Value* items = document.Find("items");
    const Value& content = items != nullptr ? *items : document;
    if (content.kind == Value::Kind::kList) {
      for (const Value& node : content.items) nodes.Add(ToJson(node));
    } else if (content.kind == Value::Kind::kScalar) {
      diagnostics.Refuse(content.place, "expected nodes, in JSON or YAML; save a CSV as UTF-8");
    } else if (content.kind == Value::Kind::kMap) {
      nodes.Add(ToJson(content));
    }
  }
  if (const auto& error = diagnostics.error()) return std::unexpected(*error);
  return json::Object{{"items", nodes}}.ToString();
}

Result<sim::Fleet> ParseFleet(const config::File& file) {
  const auto parse = [&](std::string_view text) {
    return sim::ParseNodes(text).transform_error([&](const Error& error) {
      const bool is_table =
          WithoutByteOrderMark(text).starts_with("NAME ") && text.contains("STATUS");
      const std::string_view cause = is_table ? "kubectl's table lacks the resources; add -o json"
                                              : std::string_view(error.message);
      return Error{Printable(std::format("{}: {}", file.name, cause))};
    });
  };
  return IsForYamlParser(file.text) ? YamlAsJson(file).and_then(parse) : parse(file.text);
}

}  // namespace

Result<std::vector<NodeInfo>> ParseNodeList(const config::File& file, std::string_view rack_label) {
  return ParseFleet(file).transform([&](sim::Fleet fleet) {
    std::vector<NodeInfo> nodes;
    nodes.reserve(fleet.machines.size());
    for (sim::Machine& machine : fleet.machines) {
      nodes.push_back(sim::Labelled(std::move(machine), rack_label));
    }
    return nodes;
  });
}

}  // namespace fairlead::nodecheck
