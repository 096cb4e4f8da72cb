#include <algorithm>
#include <format>
#include <initializer_list>
#include <ranges>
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

json::Object FiguresToJson(const DeclaredQueue& queue) {
  return {{"absoluteCapacity", queue.absolute_capacity},
          {"absoluteMaxCapacity", queue.absolute_max_capacity}};
}

json::Array QueuesToJson(const Settings& settings) {
  const std::vector<DeclaredQueue> queues = ListQueues(settings);
  std::vector<json::Object> pools(queues.size());
  for (const std::string_view pool : PoolNames(settings)) {
    const std::vector<DeclaredQueue> in_pool = ListQueuesIn(settings, pool);
    for (auto [figures, queue] : std::views::zip(pools, in_pool)) {
      if (queue.settings->rules.pools.contains(pool)) figures.Add(pool, FiguresToJson(queue));
    }
  }
  json::Array array;
  for (const auto& [queue, figures] : std::views::zip(queues, pools)) {
    array.Add(json::Object{{"path", queue.path},
                           {"leaf", queue.settings->IsLeaf()},
                           {"weight", queue.settings->rules.weight},
                           {"absoluteCapacity", queue.absolute_capacity},
                           {"absoluteMaxCapacity", queue.absolute_max_capacity},
                           {"pools", figures},
                           {"rules", ToJson(WriteRules(queue.settings->rules))}});
  }
  return array;
}

json::Object PoolToJson(const NodePoolSettings& pool) {
  json::Object cost;
  for (const auto& [resource, factor] : pool.cost) cost.Add(resource, factor);
  return {{"name", pool.name},
          {"nodeSelector", ToJson(*WritePool(pool).Find("nodeSelector"))},
          {"counted", pool.counted},
          {"exclusive", pool.exclusive},
          {"cost", cost}};
}

json::Object WarningToJson(const Warning& warning) {
  return {{"file", warning.file}, {"line", warning.line}, {"message", warning.text}};
}

// The entries of a map on one line, but for those that the report shows elsewhere.
std::string Entries(Value map, std::initializer_list<std::string_view> shown) {
  std::erase_if(map.items,
                [&](const Value& item) { return std::ranges::contains(shown, item.key); });
  const std::string line = EmitYamlLine(map);
  return map.items.empty() ? "-" : line.substr(1, line.size() - 2);
}

// The table of the totals is the whole tree. That of a pool has the queues with rules there.
std::string QueueTable(const Settings& settings, std::string_view pool) {
  const bool is_tree = pool == kAllPools;
  std::vector<DeclaredQueue> queues = ListQueuesIn(settings, pool);
  std::erase_if(queues, [&](const DeclaredQueue& queue) {
    return !is_tree && !queue.settings->rules.pools.contains(pool);
  });
  if (queues.empty()) return "";
  const auto label = [&](const DeclaredQueue& queue) {
    return is_tree ? std::string(2 * queue.depth, ' ') + queue.settings->name : queue.path;
  };
  size_t width = std::string_view("QUEUE").size();
  for (const DeclaredQueue& queue : queues) width = std::max(width, label(queue).size());
  const auto row = [&](std::string_view name, std::string_view weight, std::string_view capacity,
                       std::string_view rules) {
    return std::format("{:{}}  {:>6}  {:>8}  {}\n", name, width, weight, capacity, rules);
  };
  std::string table = row("QUEUE", "WEIGHT", "CAPACITY", "RULES");
  for (const DeclaredQueue& queue : queues) {
    const QueueRules& rules = queue.settings->rules;
    const PoolRules shares = SharesIn(rules, pool);
    const double percent = queue.absolute_capacity.value_or(0);
    table += row(label(queue), FormatNumber(shares.weight.value_or(rules.weight)),
                 percent > 0 ? std::format("{:.5g}%", percent) : "-",
                 Entries(is_tree ? WriteRules(rules) : WriteShares(shares), {"weight", "pools"}));
  }
  return table;
}

std::string PoolTables(const Settings& settings) {
  if (settings.node_pools.empty()) return "";
  std::string text;
  for (const NodePoolSettings& pool : settings.node_pools) {
    text += std::format("Pool {} ({})\n{}\n", pool.name, Entries(WritePool(pool), {"name"}),
                        QueueTable(settings, pool.name));
  }
  return text + std::format("Pool {} (every other node)\n{}\n", kDefaultPool,
                            QueueTable(settings, kDefaultPool));
}

}  // namespace

std::string TextReport(const Config& config) {
  const std::vector<DeclaredQueue> queues = ListQueues(config.settings);
  std::string report = QueueTable(config.settings, kAllPools) + "\n" + PoolTables(config.settings);
  for (const Warning& warning : config.warnings) {
    report += std::format("warning: {}\n", warning.ToString());
  }
  return report + std::format("The configuration is valid: {} below root, {}.\n",
                              Counted(std::ssize(queues) - 1, "queue"),
                              Counted(std::ssize(config.warnings), "warning"));
}

std::string JsonReport(const Config& config) {
  const json::Object report{{"format", FormatName(config.format)},
                            {"nodePools", json::Array::Of(config.settings.node_pools, PoolToJson)},
                            {"queues", QueuesToJson(config.settings)},
                            {"warnings", json::Array::Of(config.warnings, WarningToJson)}};
  return report.ToString() + "\n";
}

}  // namespace fairlead::config
