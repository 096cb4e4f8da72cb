#include "pkg/api/queue_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/json/reader.h"
#include "pkg/resource/resources.h"

namespace fairlead::api {
namespace {

using Row = std::vector<std::string>;

constexpr std::array kAmountFields = {"used", "fairShare", "guaranteed", "max", "pending"};

std::string Rounded(double number, double steps_per_unit) {
  return std::format("{:.12g}", std::round(number * steps_per_unit) / steps_per_unit);
}

std::string Bytes(double amount) {
  constexpr std::array kSuffixes = {"", "Ki", "Mi", "Gi", "Ti", "Pi"};
  size_t power = 0;
  for (; amount >= 1024 && power + 1 < kSuffixes.size(); ++power) amount /= 1024;
  return Rounded(amount, 10) + kSuffixes.at(power);
}

std::string Amount(json::Value amounts, std::string_view resource) {
  const double amount = amounts[resource].Number();
  const bool is_bytes =
      resource == kMemory || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  return is_bytes ? Bytes(amount) : Rounded(amount, 1'000);
}

// Vcores, memory, and whatever else the queue uses, asks for, or has a rule about.
std::vector<std::string_view> ResourcesOf(json::Value queue) {
  std::vector<std::string_view> resources = {kVcores, kMemory};
  for (const std::string_view field : {"guaranteed", "max", "used", "pending"}) {
    const bool is_rule = field == "guaranteed" || field == "max";
    for (const json::Value amount : queue[field].Members()) {
      if (amount.Key() == kPods && !is_rule) continue;  // They have columns of their own.
      if (!std::ranges::contains(resources, amount.Key())) resources.push_back(amount.Key());
    }
  }
  return resources;
}

void AddQueue(std::vector<Row>& rows, json::Value queue) {
  const std::string path = queue["path"].Required().Text();
  Row lead = {
      std::string(2 * std::ranges::count(path, '.'), ' ') + path,
      queue["state"].Text(),
      queue["policy"].Text(),
      Rounded(queue["weight"].Number(), 1'000),
      std::format("{}+{}", queue["runningApps"].Int(), queue["waitingApps"].Int()),
      std::format("{}+{}", queue["runningPods"].Int(),
                  queue["grantedPods"].Int() + queue["pendingPods"].Int()),
  };
  for (const std::string_view resource : ResourcesOf(queue)) {
    Row& row = rows.emplace_back(std::exchange(lead, Row(lead.size())));
    row.emplace_back(resource);
    for (const std::string_view field : kAmountFields) {
      const bool unlimited = field == "max" && !queue[field][resource].Exists();
      row.push_back(unlimited ? "-" : Amount(queue[field], resource));
    }
  }
}

std::string Aligned(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) text += std::format("{:{}}  ", row[i], widths[i]);
    text += row.back() + '\n';
  }
  return text;
}

std::string Summary(json::Value cluster) {
  return std::format(
      "Capacity: {} vcores ({} CPUs) and {} of memory. Nodes: {} usable of {}, {} unrated. "
      "Pods in no queue: {}.\nAPPS and PODS are running+waiting.\n",
      Amount(cluster["capacity"], kVcores), Amount(cluster, "capacityCpus"),
      Amount(cluster["capacity"], kMemory), cluster["usableNodes"].Int(), cluster["nodes"].Int(),
      cluster["unratedNodes"].Int(), cluster["unplacedPods"].Int());
}

}  // namespace

Result<std::string> QueueTable(std::string queues_json) {
  return json::Document::Parse(std::move(queues_json), "reply")
      .and_then([](const json::Document& document) {
        const json::Value reply = document.root();
        std::vector<Row> rows = {{"QUEUE", "STATE", "POLICY", "WEIGHT", "APPS", "PODS", "RESOURCE",
                                  "USED", "SHARE", "GUARANTEED", "MAX", "PENDING"}};
        for (const json::Value queue : reply["queues"].Required().Items()) AddQueue(rows, queue);
        return reply.Checked(Aligned(rows) + '\n' + Summary(reply["cluster"]));
      });
}

}  // namespace fairlead::api
