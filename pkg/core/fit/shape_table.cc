#include "pkg/core/fit/shape_table.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "pkg/core/fit/constraints.h"
#include "pkg/core/queues/pool_access.h"

namespace fairlead {
namespace {

void Tidy(std::vector<std::string>& names) {
  std::erase(names, "");
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
}

}  // namespace

ShapeTable::Found ShapeTable::For(const PodToPlace& pod, const Queue& leaf, PoolSet gang_pools,
                                  Selector domain) {
  const PodInfo& info = pod.info;
  PodRules rules{EligibilityOf(info, leaf)};
  PoolAccess access =
      AccessOf(*info.spec.constraints, rules.eligibility.queue_selectors, leaf.rules, settings_);
  rules.eligibility.pools = access.allowed;
  rules.eligibility.domain = std::move(domain);
  for (AddRules* add : kConstraints) add(pod, cluster_, rules);
  if (OverLargestContainer(leaf, rules.devices)) rules.eligibility.nowhere = true;
  NodeSet& node_set = cluster_.nodes.SetFor(rules.eligibility);
  Shape::Key key{.node_set_id = node_set.id(),
                 .request = info.request,
                 .devices = std::move(rules.devices),
                 .cpu = info.spec.cpu,
                 .pool_order = std::move(access.order),
                 .selected_pools = access.selected,
                 .gang_pools = gang_pools};
  if (rules.others) key.request.others = std::move(*rules.others);
  std::optional<Duration> runtime = info.active_deadline;
  if (const std::optional<Duration> most = leaf.rules.max_runtime) {
    // Its warning is never cut short.
    runtime =
        std::min(runtime.value_or(Duration::max()), std::max(*most, settings_.preemption.warning));
  }
  if (runtime) key.lifetime = *runtime + info.termination_grace;
  for (const auto& constraint : rules.constraints) key.constraints.push_back(constraint->key());

  const auto [entry, is_new] = shapes_.try_emplace(std::move(key));
  Shape& shape = entry->second;
  if (is_new) {
    shape.key = entry->first;
    shape.id = next_id_++;
    shape.node_set = &node_set;
    shape.constraints = std::move(rules.constraints);
    shape.is_ready = !rules.eligibility.nowhere;
    shape.needs_other_pods = std::ranges::any_of(shape.constraints, &Constraint::NeedsOtherPods);
    node_set.shapes.Add(shape, shape.in_node_set);
    backlog_.AddShape(shape);
    Apply(shape, Assess(shape));
  }
  return {shape, std::move(rules.dependencies)};
}

void ShapeTable::Release(Shape& shape) {
  if (!shape.lanes.empty()) return;
  NodeSet& node_set = *shape.node_set;
  backlog_.RemoveShape(shape);
  shapes_.erase(shapes_.find(shape.key));
  if (node_set.shapes.empty()) cluster_.nodes.Release(node_set);
}

ShapeTable::Prospects ShapeTable::Assess(const Shape& shape) const {
  const auto within = [&](PoolSet pools) {
    Prospects best{.least_charge = shape.ChargeOn(NodeClass{})};
    best.least_charge.cpu = ChargeFor(shape.request(), Speed{}).cpu;
    for (const auto& [kind, count] : shape.node_set->kinds()) {
      const auto& [node_class, allocatable] = kind;
      if (!pools.Has(node_class.pool) || !shape.request().FitsIn(allocatable)) continue;
      Charge charge = shape.ChargeOn(node_class);
      if (!best.fits_empty_node || charge.cpu < best.least_charge.cpu) {
        best.least_charge = std::move(charge);
      }
      best.fits_empty_node = true;
      best.pools.Add(node_class.pool);
      // Kinds come slowest first, and only right-sizing can make a faster one cheaper.
      if (!shape.key.cpu.right_size && settings_.node_pools.empty()) break;
    }
    return best;
  };
  Prospects best = within(shape.key.gang_pools);
  if (!best.fits_empty_node) best = within(PoolSet::All());
  if (best.fits_empty_node) return best;
  const PoolSet allowed = shape.node_set->eligibility().pools;
  if (settings_.node_pools.empty()) {
    best.pools = PoolSet::Only(0);
  } else {
    best.pools =
        allowed.Meets(shape.key.selected_pools) ? allowed & shape.key.selected_pools : allowed;
  }
  return best;
}

void ShapeTable::Apply(Shape& shape, Prospects prospects) {
  backlog_.SetFull(shape, true);
  shape.fits_empty_node = prospects.fits_empty_node;
  shape.pools = prospects.pools;
  shape.least_charge = std::move(prospects.least_charge);
  backlog_.SetFull(shape, !shape.fits_empty_node);
}

void ShapeTable::Await(Shape& shape, const Awaited& awaited) {
  for (const PodCounter* counter : awaited.counters) cluster_.counts.Await(shape, *counter);
}

void ShapeTable::CloseIfNoRoom(Shape& shape) {
  if (!shape.full && !shape.node_set->HasRoomFor(shape.request(), shape.pools))
    backlog_.SetFull(shape, true);
}

bool ShapeTable::ReopenWoken() {
  bool any = false;
  while (Shape* shape = cluster_.counts.PopWoken()) {
    backlog_.SetFull(*shape, !shape->fits_empty_node);
    any = true;
  }
  return any;
}

void ShapeTable::Reopen(const Node& node) {
  const Trial live = fit_.NewTrial(Trial::Usage::kNone);
  std::vector<Shape*> fitting;
  NodeTable::ForEachSetOf(node, [&](const NodeSet& node_set) {
    cluster_.nodes.steps().Add(std::ssize(node_set.full_shapes));
    node_set.full_shapes.ForEach([&](Shape& shape) {
      if (!shape.request().FitsIn(node.room())) return;
      Awaited awaited;
      if (awaited.Note(fit_.Check({shape}, node, live))) fitting.push_back(&shape);
      Await(shape, awaited);
    });
  });
  for (Shape* shape : fitting) backlog_.SetFull(*shape, false);
}

void ShapeTable::ReopenAllWithRoom() {
  for (auto& [key, shape] : shapes_) {
    if (shape.full && shape.node_set->HasRoomFor(shape.request(), shape.pools))
      backlog_.SetFull(shape, false);
  }
}

Preference ShapeTable::PreferenceOf(const LocalitySpec& spec) const {
  Preference preference = Named(spec);
  for (const std::string& name : preference.nodes) {
    if (const Node* node = cluster_.nodes.Find(name)) preference.racks.push_back(node->rack);
  }
  Tidy(preference.racks);
  return preference;
}

Preference ShapeTable::Named(const LocalitySpec& spec) const {
  Preference named{spec.nodes, spec.racks};
  for (const auto& [key, values] : spec.labels) {
    for (const std::string& value : values) {
      if (key == kHostnameLabel) {
        const Node* node = cluster_.nodes.FindByHostname(value);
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
  const SchedulingSpec& spec = pod.spec;
  Eligibility eligibility{.constraints = *spec.constraints,
                          .queue_selectors = leaf.NodeSelectors(),
                          .profile = spec.cpu.profile,
                          .min_speed = SlowestAcceptable(spec.cpu, pod.request.cpu)};
  for (const auto& [name, amount] : pod.request.others) eligibility.resources.push_back(name);
  if (!spec.locality.relax) {
    Preference named = Named(spec.locality);
    eligibility.only_nodes = std::move(named.nodes);
    eligibility.only_racks = std::move(named.racks);
  }
  return eligibility;
}

}  // namespace fairlead
