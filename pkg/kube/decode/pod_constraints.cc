#include "pkg/kube/decode/pod_constraints.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "pkg/kube/decode/fields.h"
#include "pkg/kube/decode/pod_request.h"
#include "pkg/kube/decode/selectors.h"

namespace fairlead::kube {
namespace {

using Operator = Requirement::Operator;

std::vector<Toleration> ReadTolerations(json::Value array) {
  std::vector<Toleration> tolerations;
  for (const json::Value item : array.Items()) {
    Toleration toleration{.key = item["key"].Text(), .effect = ReadTaintEffect(item["effect"])};
    if (!toleration.effect && !item["effect"].View().empty()) continue;
    // Comparisons (Lt, Gt) count as Exists, which leaves them to kube-scheduler.
    const std::string_view op = item["operator"].View();
    if (op.empty() || op == "Equal") toleration.value = item["value"].Text();
    tolerations.push_back(std::move(toleration));
  }
  return tolerations;
}

void AddHostPorts(json::Value container, std::vector<HostPort>& ports) {
  for (const json::Value item : container["ports"].Items()) {
    const int64_t number = item["hostPort"].Int();
    if (number <= 0) continue;
    if (!std::in_range<uint16_t>(number)) item["hostPort"].Reject("expected at most 65535");
    HostPort& port = ports.emplace_back(static_cast<int32_t>(number));
    if (const std::string_view protocol = item["protocol"].View(); !protocol.empty()) {
      port.protocol = protocol;
    }
    if (const std::string_view address = item["hostIP"].View(); address != "0.0.0.0") {
      port.address = address;
    }
  }
}

// Narrows `selector` by the pod's own value for each of `keys`. Keys that it lacks do nothing.
void MergeLabelKeys(json::Value keys, Operator op, const Labels& labels,
                    std::optional<Selector>& selector) {
  if (!selector) return;
  for (const json::Value key : keys.Items()) {
    const auto label = labels.find(key.View());
    if (label == labels.end()) continue;
    Requirement own{.key = label->first, .op = op, .values = {label->second}};
    if (!std::ranges::contains(*selector, own)) selector->push_back(std::move(own));
  }
}

// For maxSkew and minDomains.
int64_t ReadAtLeastOne(json::Value count) {
  const int64_t value = count.Int(1);
  if (value < 1 || value > std::numeric_limits<int32_t>::max()) {
    count.Reject("expected a 32-bit integer above 0");
  }
  return value;
}

PodAffinityTerm ReadAffinityTerm(json::Value term, const PodInfo& pod, PodOrigin origin) {
  PodSelector pods{.labels = ReadLabelSelector(term["labelSelector"]),
                   .namespaces = ReadStrings(term["namespaces"]),
                   .namespace_labels = ReadLabelSelector(term["namespaceSelector"])};
  if (pods.namespaces.empty() && !pods.namespace_labels) pods.namespaces = {pod.ref.ns};
  // The API server writes these into the selector when it stores a new pod, which is after the
  // webhooks. From then on the selector alone counts, even if the pod's labels change.
  if (origin == PodOrigin::kAdmission) {
    MergeLabelKeys(term["matchLabelKeys"], Operator::kIn, pod.labels, pods.labels);
    MergeLabelKeys(term["mismatchLabelKeys"], Operator::kNotIn, pod.labels, pods.labels);
  }
  return {.pods = std::move(pods), .topology_key = term["topologyKey"].Text()};
}

}  // namespace

NodeConstraints ReadNodeConstraints(json::Value spec) {
  return {.node_selector = ReadEqualities(spec["nodeSelector"]),
          .affinity = ReadNodeSelector(spec["affinity"]["nodeAffinity"][kRequiredAffinity]),
          .tolerations = ReadTolerations(spec["tolerations"])};
}

std::vector<HostPort> ReadHostPorts(json::Value spec) {
  std::vector<HostPort> ports;
  for (const json::Value container : spec["initContainers"].Items()) {
    if (IsSidecar(container)) AddHostPorts(container, ports);
  }
  for (const json::Value container : spec["containers"].Items()) AddHostPorts(container, ports);
  return ports;
}

std::vector<PodAffinityTerm> ReadAffinityTerms(json::Value affinity, const PodInfo& pod,
                                               PodOrigin origin) {
  std::vector<PodAffinityTerm> terms;
  for (const json::Value term : affinity[kRequiredAffinity].Items()) {
    terms.push_back(ReadAffinityTerm(term, pod, origin));
  }
  return terms;
}

std::vector<PreferredTerm> ReadPreferredTerms(json::Value affinity, const PodInfo& pod,
                                              PodOrigin origin) {
  std::vector<PreferredTerm> terms;
  for (const json::Value term : affinity["nodeAffinity"][kPreferredAffinity].Items()) {
    terms.push_back({.weight = ReadAtLeastOne(term["weight"]),
                     .nodes = ReadNodeSelectorTerm(term["preference"])});
  }
  for (const json::Value term : affinity["podAffinity"][kPreferredAffinity].Items()) {
    terms.push_back({.weight = ReadAtLeastOne(term["weight"]),
                     .pods = ReadAffinityTerm(term["podAffinityTerm"], pod, origin)});
  }
  return terms;
}

std::vector<SpreadConstraint> ReadSpread(json::Value spec, const PodInfo& pod) {
  std::vector<SpreadConstraint> constraints;
  for (const json::Value item : spec["topologySpreadConstraints"].Items()) {
    if (item["whenUnsatisfiable"].View() != "DoNotSchedule") continue;
    SpreadConstraint constraint{
        .labels = ReadLabelSelector(item["labelSelector"]),
        .topology_key = item["topologyKey"].Text(),
        .max_skew = ReadAtLeastOne(item["maxSkew"]),
        .min_domains = ReadAtLeastOne(item["minDomains"]),
        .honors_node_affinity = item["nodeAffinityPolicy"].View() != "Ignore",
        .honors_taints = item["nodeTaintsPolicy"].View() == "Honor"};
    // Unlike an affinity's, these are merged by kube-scheduler, from the labels of the moment.
    MergeLabelKeys(item["matchLabelKeys"], Operator::kIn, pod.labels, constraint.labels);
    constraints.push_back(std::move(constraint));
  }
  return constraints;
}

std::vector<std::string> ReadVolumeClaims(json::Value spec, const PodInfo& pod) {
  std::vector<std::string> claims;
  for (const json::Value volume : spec["volumes"].Items()) {
    if (const json::Value claim = volume["persistentVolumeClaim"]; claim.Exists()) {
      claims.push_back(claim["claimName"].Text());
    } else if (volume["ephemeral"].Exists()) {
      // A pod that has no name yet gets one that no claim can have. That is right too: the claim is
      // made only once the pod exists.
      claims.push_back(std::format("{}-{}", pod.ref.name, volume["name"].View()));
    }
  }
  return claims;
}

std::vector<PodClaim> ReadResourceClaims(json::Value spec, json::Value status) {
  std::vector<PodClaim> claims;
  for (const json::Value item : spec["resourceClaims"].Items()) {
    PodClaim claim{.name = item["name"].Required().Text(),
                   .claim = item["resourceClaimName"].Text(),
                   .claim_template = item["resourceClaimTemplateName"].Text()};
    if (!claim.claim_template.empty()) {
      const auto made = FindItem(status["resourceClaimStatuses"], "name", claim.name);
      if (made) claim.claim = (*made)["resourceClaimName"].Text();
      if (made && claim.claim.empty()) continue;  // It turned out to need none.
    }
    claims.push_back(std::move(claim));
  }
  const json::Value extended = status["extendedResourceClaimStatus"]["resourceClaimName"];
  if (extended.Exists()) claims.push_back({.claim = extended.Text()});
  return claims;
}

}  // namespace fairlead::kube
