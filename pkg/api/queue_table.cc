#include "pkg/api/queue_table.h"

#include <algorithm>
#include <format>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/api/cells.h"
#include "pkg/api/usage_table.h"
#include "pkg/base/text.h"
#include "pkg/base/wording.h"

namespace fairlead::api {
namespace {

bool IsLimit(std::string_view field) { return field == "max" || field == "lendingLimit"; }

// The queue itself, or its part of `pool`, if it has one.
std::optional<json::Value> FiguresOf(json::Value queue, std::string_view pool) {
  if (pool.empty()) return queue;
  for (const json::Value part : queue["pools"].Items()) {
    if (part["name"].View() == pool) return part;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string_view> ResourcesOf(json::Value figures, bool is_root) {
  std::vector<std::string_view> resources = {kVcores, kMemory};
  for (const std::string_view field : {"guaranteed", "max", "lendingLimit", "used", "pending"}) {
    // Root's guarantee is no rule, but everything that the nodes offer.
    if (field == "guaranteed" && is_root) continue;
    const bool is_rule = field == "guaranteed" || IsLimit(field);
    for (const json::Value amount : figures[field].Members()) {
      if (amount.Key() == kPods && !is_rule) continue;
      if (!std::ranges::contains(resources, amount.Key())) resources.push_back(amount.Key());
    }
  }
  return resources;
}

namespace {

void AddQueue(std::vector<Row>& rows, json::Value queue, std::string_view pool) {
  const std::string path = queue["path"].Required().Text();
  const std::optional<json::Value> figures = FiguresOf(queue, pool);
  // Applications and pods are not counted by pool.
  const auto counts = [&](int64_t running, int64_t waiting) {
    return pool.empty() ? std::format("{}+{}", running, waiting) : "";
  };
  Row lead = {
      std::string(2 * std::ranges::count(path, '.'), ' ') + path,
      queue["state"].Text() + (figures && (*figures)["starved"].Bool() ? ",starved" : ""),
      queue["policy"].Text(),
      Rounded(figures.value_or(queue)["weight"].Number(), 3),
      queue["recentShare"].Exists() ? Rounded(queue["recentShare"].Number() * 100, 1) + "%" : "",
      counts(queue["runningApps"].Int(), queue["waitingApps"].Int()),
      counts(queue["runningPods"].Int(), queue["grantedPods"].Int() + queue["pendingPods"].Int()),
  };
  if (!figures) {
    lead.resize(rows.front().size(), "-");
    rows.push_back(std::move(lead));
    return;
  }
  for (const std::string_view resource : ResourcesOf(*figures, queue["parent"].View().empty())) {
    Row& row = rows.emplace_back(std::exchange(lead, Row(lead.size())));
    row.emplace_back(resource);
    for (const char* field :
         {"used", "fairShare", "guaranteed", "lendingLimit", "max", "pending", "headroom"}) {
      const json::Value amounts = (*figures)[field];
      const bool unlimited = IsLimit(field) && !amounts[resource].Exists();
      row.push_back(unlimited ? "-" : Amount(amounts, resource));
    }
  }
}

Row PoolRow(json::Value pool) {
  const bool counted = pool["counted"].Bool();
  const auto use = [&](std::string_view resource) {
    return Amount(pool["used"], resource) + '/' +
           (counted ? Amount(pool["capacity"], resource) : "-");
  };
  std::vector<std::string> devices;
  for (const json::Value amount : pool[counted ? "capacity" : "used"].Members()) {
    // Every node has ephemeral storage, so only what is in use earns the width.
    const std::string_view resource = amount.Key();
    if (IsExtended(resource) && (pool["used"][resource].Exists() || resource.contains('/'))) {
      devices.push_back(std::format("{}={}", resource, use(resource)));
    }
  }
  std::vector<std::string> kind = {pool["exclusive"].Bool() ? "exclusive" : "open"};
  if (!counted) kind.emplace_back("uncounted");
  return {pool["name"].Required().Text(),
          Join(kind, ","),
          std::format("{}/{}", pool["usableNodes"].Int(), pool["nodes"].Int()),
          use(kVcores),
          use(kMemory),
          OrDash(Join(devices, ","))};
}

// Only the pool of that name, if one is given. Empty if there are no pools.
std::string PoolTable(json::Value cluster, std::string_view name) {
  std::vector<Row> rows = {{"POOL", "KIND", "NODES", "VCORES", "MEMORY", "OTHER"}};
  for (const json::Value pool : cluster["pools"].Items()) {
    if (name.empty() || pool["name"].View() == name) rows.push_back(PoolRow(pool));
  }
  return rows.size() == 1 ? "" : Aligned(std::move(rows)) + '\n';
}

std::string Summary(json::Value cluster, std::string_view pool) {
  if (!pool.empty()) {
    return std::format("The queues' figures are of pool {}. PENDING may go to other pools too.\n",
                       Printable(pool));
  }
  return std::format(
      "Capacity: {} vcores ({} CPUs) and {} of memory. Nodes: {} usable of {}, {} unrated. "
      "Pods in no queue: {}.\nAPPS and PODS are running+waiting.{}\n",
      Amount(cluster["capacity"], kVcores), Amount(cluster, "capacityCpus"),
      Amount(cluster["capacity"], kMemory), cluster["usableNodes"].Int(), cluster["nodes"].Int(),
      cluster["unratedNodes"].Int(), cluster["unplacedPods"].Int(),
      cluster["pools"].Items().empty() ? ""
                                       : " For the queues' figures in one pool, add --pool NAME.");
}

}  // namespace

std::string QueueTable(json::Value reply) {
  const std::string_view pool = reply["pool"].View();
  const json::Value cluster = reply["cluster"];
  std::vector<Row> rows = {{"QUEUE", "STATE", "POLICY", "WEIGHT", "RECENT", "APPS", "PODS",
                            "RESOURCE", "USED", "SHARE", "GUARANTEED", "LENDS", "MAX", "PENDING",
                            "HEADROOM"}};
  for (const json::Value queue : reply["queues"].Required().Items()) AddQueue(rows, queue, pool);
  for (const char* heading : {"RECENT", "APPS", "PODS", "LENDS"}) DropIfBlank(rows, heading);

  std::string text = rows.size() == 1 ? "No queues found.\n" : Aligned(std::move(rows));
  text += '\n' + PoolTable(cluster, pool) + Summary(cluster, pool);
  for (const json::Value accelerator : cluster["accelerators"].Items()) {
    if (!pool.empty() || accelerator["stranded"].Int() == 0) continue;
    text += std::format("Stranded: {} of the {} free {}, which no waiting pod can use.\n",
                        accelerator["stranded"].Int(), accelerator["free"].Int(),
                        Printable(accelerator["resource"].View()));
  }
  for (const json::Value queue : reply["queues"].Items()) text += BudgetLines(queue);
  if (cluster["budgetsSuspended"].Bool())
    text += "Warning: the stored usage cannot be read, so no budget holds.\n";
  if (!reply["active"].Bool()) text += "This replica stands by: another one schedules.\n";
  for (const json::Value warning : cluster["warnings"].Items()) {
    text += std::format("Warning: {}\n", Printable(warning["message"].View()));
  }
  return text;
}

}  // namespace fairlead::api
