#include "pkg/extender/wire.h"

#include <format>
#include <ranges>
#include <utility>

#include "pkg/json/writer.h"
#include "pkg/kube/decode.h"

namespace fairlead::extender {
namespace {

Result<PodInfo> DecodePod(json::Value args) {
  const json::Value pod = args.AnyCase("Pod").Required();
  return args.Check().and_then([&] { return kube::DecodePod(pod); });
}

OfferedNodes DecodeNodes(json::Value args) {
  OfferedNodes nodes;
  const json::Value names = args.AnyCase("NodeNames");
  const json::Value list = args.AnyCase("Nodes");
  if (names.Exists()) {
    for (const json::Value name : names.Items()) nodes.names.push_back(name.Required().View());
  } else if (list.Exists()) {
    for (const json::Value node : list["items"].Items()) {
      nodes.names.push_back(node["metadata"]["name"].Required().View());
      nodes.objects.push_back(node);
    }
  } else {
    names.Reject("is required unless Nodes is given");
  }
  return nodes;
}

// kube-scheduler passes our text through a format function, so a per cent sign becomes its
// full-width form.
std::string Reason(std::string_view text) {
  std::string reason(kRefusalPrefix);
  for (const char c : text) {
    if (c == '%') {
      reason += "\uFF05";
    } else {
      reason += c;
    }
  }
  return reason;
}

// Answers as kube-scheduler's own check of resources will once the granted pods are bound. The
// pod's condition then stays the same. Each change to that would cost a write and an Event, and one
// more of each to change back, for every waiting pod whenever one ends. A node can have only one
// reason here, so its others go under names that no node can have; kube-scheduler only counts
// those.
void RefuseAsFull(const OfferedNodes& nodes, const FilterAnswer& answer, json::Object& failed,
                  json::Object& unresolvable) {
  for (const auto& [node, resources] : std::views::zip(nodes.names, answer.lacking)) {
    for (const std::string& resource : resources) {
      const std::string reason = resource == kPods ? "Too many pods" : "Insufficient " + resource;
      if (&resource == &resources.front()) {
        failed.Add(node, reason);
      } else {
        unresolvable.Add(std::format("{}/{}", node, resource), reason);
      }
    }
  }
}

}  // namespace

Result<FilterArgs> DecodeFilter(json::Value args) {
  return DecodePod(args).and_then([&](PodInfo&& pod) {
    return args.Checked(FilterArgs{.pod = std::move(pod), .nodes = DecodeNodes(args)});
  });
}

Result<PrioritizeArgs> DecodePrioritize(json::Value args) {
  return args.Checked(PrioritizeArgs{
      .uid = args.AnyCase("Pod").Required()["metadata"]["uid"].Required().View(),
      .nodes = DecodeNodes(args),
  });
}

Result<PreemptArgs> DecodePreempt(json::Value args) {
  return DecodePod(args).and_then([&](PodInfo&& pod) {
    PreemptArgs decoded{.pod = std::move(pod)};
    const json::Value by_uid = args.AnyCase("NodeNameToMetaVictims");
    const json::Value nodes = by_uid.Exists() ? by_uid : args.AnyCase("NodeNameToVictims");
    for (const json::Value victims : nodes.Members()) {
      PreemptionCandidate candidate{.node = std::string(victims.Key())};
      for (const json::Value victim : victims.AnyCase("Pods").Items()) {
        const json::Value uid = by_uid.Exists() ? victim.AnyCase("UID") : victim["metadata"]["uid"];
        candidate.victim_uids.push_back(uid.Required().Text());
      }
      // Sent back, a node without victims would fail the whole attempt.
      if (candidate.victim_uids.empty()) continue;
      decoded.candidates.push_back(std::move(candidate));
      decoded.budget_violations.push_back(victims.AnyCase("NumPDBViolations").Int());
    }
    return args.Checked(std::move(decoded));
  });
}

Result<BindArgs> DecodeBind(json::Value args) {
  const auto text = [&](std::string_view key) { return args.AnyCase(key).Required().Text(); };
  return args.Checked(BindArgs{
      .pod = {.uid = text("PodUID"), .ns = text("PodNamespace"), .name = text("PodName")},
      .node = text("Node"),
  });
}

std::string EncodeFilter(const OfferedNodes& nodes, const FilterAnswer& answer) {
  json::Object reply;
  if (nodes.objects.empty()) {
    const auto name = [&](size_t i) { return nodes.names[i]; };
    reply.Add("NodeNames", json::Array::Of(answer.passed, name));
  } else {
    const auto object = [&](size_t i) { return json::Encoded::Raw(nodes.objects[i].ToJson()); };
    reply.Add("Nodes", json::Object{{"items", json::Array::Of(answer.passed, object)}});
  }
  json::Object full;
  json::Object refused;
  if (!answer.lacking.empty()) {
    RefuseAsFull(nodes, answer, full, refused);
  } else if (answer.refusal) {
    // As unresolvable, so that kube-scheduler does not look for victims on these nodes.
    const json::Encoded reason = Reason(answer.refusal->text);
    for (const std::string_view name : nodes.names) refused.Add(name, reason);
  }
  return reply.Add("FailedNodes", full)
      .Add("FailedAndUnresolvableNodes", refused)
      .Add("Error", "")
      .ToString();
}

std::string EncodePrioritize(const OfferedNodes& nodes, std::span<const int> scores) {
  json::Array reply;
  for (size_t i = 0; i < scores.size(); ++i) {
    reply.Add(json::Object{{"Host", nodes.names[i]}, {"Score", scores[i]}});
  }
  return reply.ToString();
}

std::string EncodePreempt(const PreemptArgs& args, std::span<const size_t> kept) {
  const auto victim = [](const std::string& uid) { return json::Object{{"UID", uid}}; };
  json::Object nodes;
  for (const size_t i : kept) {
    const PreemptionCandidate& candidate = args.candidates[i];
    nodes.Add(candidate.node, json::Object{{"Pods", json::Array::Of(candidate.victim_uids, victim)},
                                           {"NumPDBViolations", args.budget_violations[i]}});
  }
  return json::Object{{"NodeNameToMetaVictims", nodes}}.ToString();
}

std::string EncodeOutcome(const Result<>& outcome) {
  return json::Object{{"Error", outcome ? "" : Reason(outcome.error().message)}}.ToString();
}

}  // namespace fairlead::extender
