#include "pkg/api/tables.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/api/cells.h"
#include "pkg/api/terminal.h"
#include "pkg/base/text.h"
#include "pkg/base/wording.h"
#include "pkg/kube/formats.h"
#include "pkg/resource/resources.h"

namespace fairlead::api {
namespace {

std::string AmountsOrDash(json::Value amounts) {
  const auto is_some = [](json::Value amount) { return amount.Number() != 0; };
  return std::ranges::any_of(amounts.Members(), is_some) ? Amounts(amounts) : "-";
}

// "vcores 2, memory 4Gi", for a line.
std::string NamedAmounts(json::Value amounts) {
  std::vector<std::string> parts;
  for (const json::Value amount : amounts.Members()) {
    if (amount.Key() == kPods) continue;
    parts.push_back(std::format("{} {}", amount.Key(), Amount(amounts, amount.Key())));
  }
  return Join(parts, ", ");
}

TimePoint TimeOf(json::Value time) {
  const Result<TimePoint> parsed = kube::ParseTime(time.Required().View());
  if (!parsed) time.Reject("not a time");
  return parsed.value_or(TimePoint());
}

// By the server's clock, which need not be ours.
std::string Age(json::Value since, json::Value reply) {
  return ShortDuration(TimeOf(reply["time"]) - TimeOf(since));
}

std::string NameOf(json::Value object) {
  return std::format("{}/{}", object["namespace"].View(), object["name"].View());
}

std::string CommaList(json::Value items, const auto& text_of) {
  std::vector<std::string> texts;
  for (const json::Value item : items.Items()) texts.push_back(std::invoke(text_of, item));
  return OrDash(Join(texts, ","));
}

Row NodeRow(json::Value node) {
  const auto share = [&](std::string_view resource) {
    const double taken = node["used"][resource].Number() + node["foreign"][resource].Number();
    return std::format("{}/{}", ShortAmount(resource, taken),
                       Amount(node["allocatable"], resource));
  };
  std::vector<std::string> extended;
  for (const json::Value amount : node["allocatable"].Members()) {
    // Every node has ephemeral storage, so only what is in use earns the width.
    const std::string_view resource = amount.Key();
    const bool in_use = node["used"][resource].Exists() || node["foreign"][resource].Exists();
    if (IsExtended(resource) && (in_use || resource.contains('/'))) {
      extended.push_back(std::format("{}={}", resource, share(resource)));
    }
  }
  return {node["name"].Required().Text(),
          node["usable"].Bool() ? "usable" : "unusable",
          node["pool"].Text(),
          OrDash(node["rack"].Text()),
          Rounded(node["speed"]["integer"].Number(), 3),
          node["speedSource"].Text(),
          Amount(node, "usedVcores"),
          share(kCpu),
          share(kMemory),
          share(kPods),
          OrDash(Join(extended, ",")),
          CommaList(node["reservedFor"], NameOf),
          AmountsOrDash(node["nominated"])};
}

std::string DomainCell(json::Value gang) {
  const json::Children domains = gang["domains"].Items();
  if (domains.empty()) return "-";
  const std::string first = (*domains.begin())["domain"].Text();
  return domains.size() == 1 ? first : std::format("{},+{}", first, domains.size() - 1);
}

void AddGang(std::vector<Row>& rows, json::Value gang) {
  if (!gang.Exists()) return;
  rows.push_back({"Gang:", std::format("{}, {} of {} pods placed", gang["state"].View(),
                                       gang["placedPods"].Int(), gang["size"].Int())});
  for (const json::Value use : gang["domains"].Items()) {
    rows.push_back(
        {"Domain:", std::format("{} {}, with {}", use["topologyKey"].View(), use["domain"].View(),
                                Counted(use["pods"].Int(), "pod"))});
  }
}

std::vector<Row> AppFacts(json::Value app, json::Value reply) {
  std::vector<Row> rows = {
      {"Application:", NameOf(app)},
      {"Queue:", app["queue"].Text()},
      {"User:", app["user"].Text()},
      {"Priority:", std::to_string(app["priority"].Int())},
      {"Age:", Age(app["started"], reply)},
      {"Pods:", std::format("{} granted or running, {} waiting, {} completed",
                            app["livePods"].Int(), WaitingPods(app), app["completedPods"].Int())},
      {"Used:", NamedAmounts(app["used"])},
      {"Pending:", NamedAmounts(app["pending"])},
      {"Headroom:", NamedAmounts(app["headroom"])},
      {"Reserved:", CommaList(app["reservedNodes"], &json::Value::Text)},
      {"Locality:", OrDash(app["locality"].Text())},
      {"Consumed:",
       std::format("{} vcore-seconds, {} GiB-seconds", Rounded(app["vcoreSeconds"].Number(), 0),
                   Rounded(app["memoryByteSeconds"].Number() / kGibibyte, 0))},
  };
  if (!app["movedFrom"].Items().empty())
    rows.push_back({"Moved from:", CommaList(app["movedFrom"], &json::Value::Text)});
  if (!app["displayName"].View().empty())
    rows.insert(rows.begin() + 1, {"Display name:", app["displayName"].Text()});
  AddGang(rows, app["gang"]);
  return rows;
}

std::string StateOf(json::Value pod) {
  const std::string_view state = pod["state"].Required().View();
  const std::string_view node = pod["node"].View();
  std::string text(state == "foreign" ? "another scheduler's" : state);
  if (pod["gated"].Bool()) text += ", gated";
  if (node.empty()) return text;
  return std::format("{}, {} {}", text, state == "waiting" ? "with a reservation on" : "on", node);
}

std::vector<Row> PodFacts(json::Value pod, json::Value reply) {
  std::vector<Row> rows = {{reply["app"].Exists() ? "Next pod:" : "Pod:", NameOf(pod)}};
  if (!reply["app"].Exists()) {
    rows.push_back({"Application:", OrDash(pod["app"].Text())});
    rows.push_back({"Queue:", OrDash(pod["queue"].Text())});
  }
  rows.push_back({"State:", StateOf(pod)});
  if (!pod["pool"].View().empty()) rows.push_back({"Pool:", pod["pool"].Text()});
  rows.push_back({"Age:", Age(pod["created"], reply)});
  rows.push_back({"Request:", NamedAmounts(pod["request"])});
  if (pod["charge"][kPods].Exists()) rows.push_back({"Charge:", NamedAmounts(pod["charge"])});
  return rows;
}

void AddObstacle(std::vector<Row>& rows, json::Value obstacle) {
  const auto add = [&](const char* label, std::string text) {
    if (!text.empty()) rows.push_back({label, std::move(text)});
  };
  const std::string key = obstacle["topologyKey"].Text();
  const std::string domain = obstacle["domain"].Text();
  add("In the way:", obstacle["pod"].Exists() ? NameOf(obstacle["pod"]) : "");
  add("Node:", obstacle["node"].Text());
  add("Host port:", obstacle["hostPort"].Text());
  add("Topology:", domain.empty() ? key : std::format("{}={}", key, domain));
  add("Claim:", obstacle["volumeClaim"].Text());
  add("Claim:", obstacle["resourceClaim"].Text());
}

std::vector<Row> CauseFacts(json::Value explanation, json::Value reply) {
  std::vector<Row> rows = {{"Cause:", std::format("{} ({})", explanation["message"].View(),
                                                  explanation["cause"].View())}};
  for (const auto& [label, key] :
       {std::pair{"In pool:", "pool"}, {"Detail:", "detail"}, {"Remedy:", "remedy"}}) {
    if (!explanation[key].View().empty()) rows.push_back({label, explanation[key].Text()});
  }
  AddObstacle(rows, explanation["obstacle"]);
  if (explanation["until"].Exists()) {
    const TimePoint until = TimeOf(explanation["until"]);
    const auto left = std::chrono::ceil<std::chrono::seconds>(until - TimeOf(reply["time"]));
    rows.push_back(
        {"Until:", std::format("{}, in {}", kube::FormatTime(until), ShortDuration(left))});
  }
  return rows;
}

}  // namespace

std::string AppTable(json::Value reply) {
  std::vector<Row> rows = {{"NAMESPACE", "NAME", "QUEUE", "PODS", "USED", "HEADROOM", "RESERVED",
                            "LOCALITY", "VCORE-SEC", "GIB-SEC", "AGE", "CAUSE"}};
  const bool has_gangs = std::ranges::any_of(reply["apps"].Items(),
                                             [](json::Value app) { return app["gang"].Exists(); });
  if (has_gangs) rows.front().insert(rows.front().end(), {"GANG", "DOMAIN"});
  for (const json::Value app : reply["apps"].Required().Items()) {
    rows.push_back({app["namespace"].Text(), app["name"].Text(), app["queue"].Text(),
                    std::format("{}+{}", app["livePods"].Int(), WaitingPods(app)),
                    Amounts(app["used"]), Amounts(app["headroom"]),
                    CommaList(app["reservedNodes"], &json::Value::Text),
                    OrDash(app["locality"].Text()), Rounded(app["vcoreSeconds"].Number(), 0),
                    Rounded(app["memoryByteSeconds"].Number() / kGibibyte, 0),
                    Age(app["started"], reply), OrDash(app["why"]["cause"].Text())});
    if (has_gangs)
      rows.back().insert(rows.back().end(), {GangCell(app["gang"]), DomainCell(app["gang"])});
    rows.back().insert(rows.back().begin() + 2, OrDash(app["displayName"].Text()));
  }
  rows.front().insert(rows.front().begin() + 2, "DISPLAY-NAME");
  DropIfBlank(rows, "DISPLAY-NAME");
  return rows.size() == 1 ? "No applications found.\n" : Aligned(std::move(rows));
}

std::string UserTable(json::Value reply) {
  std::vector<Row> rows = {{"USER", "APPS", "PODS", "USED", "PENDING"}};
  const auto add = [&](std::string name, json::Value totals) {
    rows.push_back({std::move(name), std::to_string(totals["apps"].Int()),
                    std::format("{}+{}", totals["livePods"].Int(), WaitingPods(totals)),
                    Amounts(totals["used"]), Amounts(totals["pending"])});
  };
  for (const json::Value user : reply["users"].Required().Items()) add(user["user"].Text(), user);
  if (rows.size() == 1) return "No applications found.\n";
  add("(all)", reply["totals"].Required());
  return Aligned(std::move(rows)) +
         "\nPODS are granted or running+waiting. USED and PENDING are vcores,memory.\n";
}

std::string PodTable(json::Value reply) {
  std::vector<Row> rows = {{"NAMESPACE", "POD", "REQUEST", "AGE", "CAUSE", "MESSAGE"}};
  for (const json::Value pod : reply["pods"].Required().Items()) {
    rows.push_back({pod["namespace"].Text(), pod["name"].Text(), Amounts(pod["request"]),
                    Age(pod["created"], reply), OrDash(pod["why"]["cause"].Text()),
                    OrDash(pod["why"]["message"].Text())});
  }
  return rows.size() == 1 ? "No pods found.\n" : Aligned(std::move(rows));
}

std::string NodeTable(json::Value reply) {
  std::vector<Row> rows = {{"NAME", "STATUS", "POOL", "RACK", "SPEED", "SOURCE", "VCORES", "CPUS",
                            "MEMORY", "PODS", "OTHER", "RESERVED-FOR", "NOMINATED"}};
  for (const json::Value node : reply["nodes"].Required().Items()) rows.push_back(NodeRow(node));
  DropIfBlank(rows, "POOL");
  return rows.size() == 1 ? "No nodes found.\n" : Aligned(std::move(rows));
}

std::string ExplanationText(json::Value reply) {
  std::vector<Row> rows;
  const auto add_paragraph = [&](const std::vector<Row>& paragraph) {
    if (!rows.empty()) rows.emplace_back();
    rows.insert(rows.end(), paragraph.begin(), paragraph.end());
  };
  const json::Value app = reply["app"];
  if (app.Exists()) add_paragraph(AppFacts(app, reply));
  const json::Value pod = app.Exists() ? reply["pod"] : reply["pod"].Required();
  if (pod.Exists()) add_paragraph(PodFacts(pod, reply));
  // The pod is read after its application, and may have started or gone by then.
  const json::Value why = reply["explanation"].Exists() ? reply["explanation"] : app["why"];
  if (why.Exists()) add_paragraph(CauseFacts(why, reply));
  const bool none_waits = app.Exists() && !app["why"].Exists();
  return Aligned(std::move(rows)) + (none_waits ? "\nNone of its pods waits.\n" : "");
}

}  // namespace fairlead::api
