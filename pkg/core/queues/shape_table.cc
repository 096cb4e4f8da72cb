#include "pkg/core/queues/shape_table.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace fairlead {
namespace {

void Tidy(std::vector<std::string>& names) {
  std::erase(names, "");
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
}

}  // namespace

Shape& ShapeTable::For(const PodInfo& pod, const Queue& leaf) {
  NodePool& pool = nodes_.PoolFor(EligibilityOf(pod, leaf));
  const auto [entry, is_new] =
      shapes_.try_emplace({.pool_id = pool.id(),
                           .request = pod.request,
                           .cpu = pod.wishes.cpu,
                           .lifetime = pod.active_deadline.transform([&](Duration deadline) {
                             return deadline + pod.termination_grace;
                           })});
  Shape& shape = entry->second;
  if (is_new) {
    shape.key = entry->first;
    shape.id = next_id_++;
    shape.pool = &pool;
    pool.shapes.Add(shape, shape.in_pool);
    backlog_.AddShape(shape);
    Apply(shape, Assess(shape));
  }
  return shape;
}

void ShapeTable::Release(Shape& shape) {
  if (!shape.lanes.empty()) return;
  NodePool& pool = *shape.pool;
  backlog_.RemoveShape(shape);
  shapes_.erase(shapes_.find(shape.key));
  if (pool.shapes.empty()) nodes_.Release(pool);
}

ShapeTable::Fit ShapeTable::Assess(const Shape& shape) {
  Fit fit{.least_charge = ChargeFor(shape.request(), Speed{})};
  for (const auto& [kind, count] : shape.pool->kinds()) {
    const auto& [speed, allocatable] = kind;
    if (!shape.request().FitsIn(allocatable)) continue;
    const Charge charge = shape.ChargeAt(speed);
    if (!fit.placeable || charge.cpu < fit.least_charge.cpu) fit = {true, charge};
    // Kinds come slowest first, and only right-sizing can make a faster one cheaper.
    if (!shape.key.cpu.right_size) break;
  }
  return fit;
}

void ShapeTable::Apply(Shape& shape, Fit fit) {
  shape.placeable = fit.placeable;
  shape.least_charge = std::move(fit.least_charge);
  backlog_.SetFull(shape, !shape.placeable);
}

void ShapeTable::Reopen(const Node& node) {
  for (const PoolMember* member : node.memberships) {
    member->pool->shapes.ForEach([&](Shape& shape) {
      if (shape.full && shape.request().FitsIn(node.room)) backlog_.SetFull(shape, false);
    });
  }
}

Preference ShapeTable::PreferenceOf(const LocalityWishes& wishes) const {
  Preference preference = Named(wishes);
  for (const std::string& name : preference.nodes) {
    if (const Node* node = nodes_.Find(name)) preference.racks.push_back(node->rack);
  }
  Tidy(preference.racks);
  return preference;
}

Preference ShapeTable::Named(const LocalityWishes& wishes) const {
  Preference named{wishes.nodes, wishes.racks};
  for (const auto& [key, values] : wishes.labels) {
    for (const std::string& value : values) {
      if (key == kHostnameLabel) {
        const Node* node = nodes_.FindByHostname(value);
        named.nodes.push_back(node != nullptr ? node->name() : value);
      } else if (key == settings_.locality.rack_label) {
        named.racks.push_back(value);
      }
    }
  }
  Tidy(named.nodes);
  Tidy(named.racks);
  return named;
}

Eligibility ShapeTable::EligibilityOf(const PodInfo& pod, const Queue& leaf) const {
  const PodWishes& wishes = pod.wishes;
  Eligibility eligibility{.constraints = wishes.constraints,
                          .profile = wishes.cpu.profile,
                          .min_speed = SlowestAcceptable(wishes.cpu, pod.request.cpu)};
  for (const Queue* queue = &leaf; queue != nullptr; queue = queue->parent) {
    if (!queue->rules.node_selectors.empty()) {
      eligibility.queue_selectors.push_back(queue->rules.node_selectors);
    }
  }
  for (const auto& [name, amount] : pod.request.others) eligibility.resources.push_back(name);
  if (!wishes.locality.relax) {
    Preference named = Named(wishes.locality);
    eligibility.only_nodes = std::move(named.nodes);
    eligibility.only_racks = std::move(named.racks);
  }
  return eligibility;
}

}  // namespace fairlead
