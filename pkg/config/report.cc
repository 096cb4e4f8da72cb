#include <algorithm>
#include <format>
#include <string>
#include <utility>
#include <vector>

#include "pkg/base/wording.h"
#include "pkg/config/config.h"
#include "pkg/config/queue_tree.h"
#include "pkg/config/values.h"
#include "pkg/config/yaml/document.h"
#include "pkg/config/yaml/schema.h"
#include "pkg/json/writer.h"

namespace fairlead::config {
namespace {

std::string_view FormatName(Format format) {
  switch (format) {
    case Format::kYaml:
      return "yaml";
    case Format::kFairScheduler:
      return "fair-scheduler";
    case Format::kCapacityScheduler:
      return "capacity-scheduler";
  }
  std::unreachable();
}

json::Encoded ToJson(const Value& value) {
  if (value.kind == Value::Kind::kScalar) return value.text;
  if (value.kind == Value::Kind::kList) return json::Array::Of(value.items, ToJson);
  json::Object object;
  for (const Value& item : value.items) object.Add(item.key, ToJson(item));
  return object;
}

json::Object QueueToJson(const DeclaredQueue& queue) {
  return {{"path", queue.path},
          {"leaf", queue.settings->IsLeaf()},
          {"weight", queue.settings->rules.weight},
          {"absoluteCapacity", queue.absolute_capacity},
          {"absoluteMaxCapacity", queue.absolute_max_capacity},
          {"rules", ToJson(WriteRules(queue.settings->rules))}};
}

json::Object WarningToJson(const Warning& warning) {
  return {{"file", warning.file}, {"line", warning.line}, {"message", warning.text}};
}

std::string QueueTable(const std::vector<DeclaredQueue>& queues) {
  const auto label = [](const DeclaredQueue& queue) {
    return std::string(2 * queue.depth, ' ') + queue.settings->name;
  };
  size_t width = std::string_view("QUEUE").size();
  for (const DeclaredQueue& queue : queues) width = std::max(width, label(queue).size());
  const auto row = [&](std::string_view name, std::string_view weight, std::string_view capacity,
                       std::string_view rules) {
    return std::format("{:{}}  {:>6}  {:>8}  {}\n", name, width, weight, capacity, rules);
  };
  std::string table = row("QUEUE", "WEIGHT", "CAPACITY", "RULES");
  for (const DeclaredQueue& queue : queues) {
    Value rules = WriteRules(queue.settings->rules);
    std::erase_if(rules.items, [](const Value& rule) { return rule.key == "weight"; });
    const double percent = queue.absolute_capacity.value_or(0);
    const std::string line = EmitYamlLine(rules);
    table += row(label(queue), FormatNumber(queue.settings->rules.weight),
                 percent > 0 ? std::format("{:.5g}%", percent) : "-",
                 rules.items.empty() ? "-" : line.substr(1, line.size() - 2));
  }
  return table;
}

}  // namespace

std::string TextReport(const Config& config) {
  const std::vector<DeclaredQueue> queues = ListQueues(config.settings);
  std::string report = QueueTable(queues) + "\n";
  for (const Warning& warning : config.warnings) {
    report += std::format("warning: {}\n", warning.ToString());
  }
  return report + std::format("The configuration is valid: {} below root, {}.\n",
                              Counted(std::ssize(queues) - 1, "queue"),
                              Counted(std::ssize(config.warnings), "warning"));
}

std::string JsonReport(const Config& config) {
  const json::Object report{{"format", FormatName(config.format)},
                            {"queues", json::Array::Of(ListQueues(config.settings), QueueToJson)},
                            {"warnings", json::Array::Of(config.warnings, WarningToJson)}};
  return report.ToString() + "\n";
}

}  // namespace fairlead::config
