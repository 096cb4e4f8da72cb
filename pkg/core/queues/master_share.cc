#include "pkg/core/queues/master_share.h"

#include <algorithm>
#include <string>

namespace fairlead {
namespace {

// The first resource that `asked` asks for, and in which it takes `held` past `share` of `base`.
// A first master passes, however large, or its application could never start.
std::optional<Explanation::Figures> OverShare(const Charge& held, const Charge& asked,
                                              const Charge& base, double share) {
  if (held.pods == 0) return std::nullopt;
  constexpr double kRoundingSlack = 1 + 1e-12;
  std::optional<Explanation::Figures> over;
  asked.ForEach([&](std::string_view resource, int64_t amount) {
    const auto whole = static_cast<double>(base.Get(resource));
    const auto limit = static_cast<int64_t>(whole * share * kRoundingSlack);
    if (!over && whole > 0 && held.Get(resource) + amount > limit) {
      over = {std::string(resource), held.Get(resource), amount, limit};
    }
  });
  return over;
}

// The part of a capacity leaf's master limit that one of its users may have.
double UserPartOfMasters(const Queue& leaf, const UserLimits& limits, const QueueUser& user) {
  if (!limits.factor) return 1;
  const auto asking = std::ranges::count_if(
      leaf.users, [](const auto& entry) { return entry.second.asking_apps > 0; });
  const double even = 1 / std::max(static_cast<double>(asking), 1.0);
  return std::min(1.0, WeightOf(limits, user.name) * std::max(limits.minimum_percent / 100, even)) *
         *limits.factor;
}

// Whether the workers of a master on one of `nodes` are known to run elsewhere. Of a worker that is
// bound, only its node is known.
bool WorkersKeepAway(const Pod& master, const NodeSet& nodes) {
  const Application& app = *master.app();
  bool any_waits = false;
  for (const PodSet& pod_set : app.pod_sets) {
    if (pod_set.IsMaster() || !pod_set.shape().fits_empty_node) continue;
    if (pod_set.shape().node_set->Contains(*master.node())) return false;
    any_waits = true;
  }
  if (any_waits) return true;
  const Pod* worker =
      app.pods.Find([](const Pod& pod) { return !pod.master() && pod.HoldsQuota(); });
  return worker != nullptr ? !nodes.Contains(*worker->node()) : app.workers_keep_away;
}

// What the leaf can reach, in the resources of which a maximum keeps it from all that there is.
Charge LimitedReach(const Queue& leaf, const Charge& capacity) {
  Charge limited;
  leaf.entitlement.reach.ForEachBeside(capacity,
                                       [&](std::string_view resource, int64_t reach, int64_t all) {
                                         if (reach < all) limited.Set(resource, reach);
                                       });
  return limited;
}

}  // namespace

void MasterShare::Update(Application& app) {
  if (app.masters.empty() && !app.has_masters.IsListed()) return;
  sums_.clear();
  if (app.masters.empty()) {
    app.has_masters.Leave();
  } else if (!app.has_masters.IsListed()) {
    with_masters_.Add(app, app.has_masters);
  }
  if (const NodeSet* workers = app.WorkerNodes(); workers != nullptr && !app.masters.empty()) {
    app.workers_keep_away = std::ranges::none_of(
        app.masters, [&](const Pod* master) { return workers->Contains(*master->node()); });
  }
}

std::optional<OverLimit> MasterShare::Check(const Ask& ask, const MasterNodes& master,
                                            const QueuePart& leaf) const {
  const NodeSet& nodes = master.workers != nullptr ? *master.workers : *master.own;
  const bool apart =
      master.chosen != nullptr ? !nodes.Contains(*master.chosen) : &nodes != master.own;
  if (!leaf.scope && !apart) {
    if (std::optional<OverLimit> over = OverShareOfNodes(ask.charge, nodes)) return over;
  }
  // Most asks pass with every master counted, which needs no look at any of them.
  const std::optional<Explanation::Figures> with_all = OverShareOfLeaf(ask, leaf, nullptr);
  if (!with_all) return std::nullopt;
  std::optional<Explanation::Figures> over =
      apart ? std::nullopt : OverShareOfLeaf(ask, leaf, &nodes);
  // Wherever they run, masters and workers share the maxima on totals.
  if (!over && !leaf.scope) {
    over = OverShare(leaf.accounts->masters, ask.charge, LimitedReach(ask.leaf, tree_.capacity()),
                     ask.leaf.rules.max_master_share.value_or(1));
  }
  if (!over) return std::nullopt;
  return OverLimit{Cause::kMasterShare, &leaf, std::move(*over)};
}

std::optional<OverLimit> MasterShare::OverShareOfNodes(const Charge& charge,
                                                       const NodeSet& nodes) const {
  const Queue& root = tree_.root();
  const std::optional<double> share = settings_.max_master_share;
  if (!share || !OverShare(root.accounts->masters, charge, nodes.capacity, *share)) {
    return std::nullopt;
  }
  auto over = OverShare(SumsOn(nodes, root, nullptr).with_workers, charge, nodes.capacity, *share);
  if (!over) return std::nullopt;
  return OverLimit{.cause = Cause::kMasterShare,
                   .part = &root,
                   .figures = std::move(*over),
                   .of_some_nodes = std::ssize(nodes) < tree_.totals().whole.usable};
}

std::optional<Explanation::Figures> MasterShare::OverShareOfLeaf(const Ask& ask,
                                                                 const QueuePart& leaf,
                                                                 const NodeSet* apart_on) const {
  const std::optional<double> share = ask.leaf.rules.max_master_share;
  if (!share || leaf.accounts->masters.pods == 0) return std::nullopt;
  const auto held_by = [&](const QueueUser* user) {
    const Charge& all = (user != nullptr ? user->AccountsIn(leaf.scope) : *leaf.accounts).masters;
    return apart_on == nullptr ? all : all - SumsOn(*apart_on, leaf, user).apart;
  };
  const bool memory_only =
      ask.leaf.IsUnderCapacityPolicy() && settings_.calculator == Calculator::kMemory;
  const Charge asked = memory_only ? Charge{.memory = ask.charge.memory} : ask.charge;
  auto over = OverShare(held_by(nullptr), asked, BaseOf(leaf), *share);
  const std::optional<UserLimits>& limits = ask.leaf.rules.user_limits;
  if (over || !limits || !limits->factor || ask.user == nullptr) return over;
  return OverShare(held_by(ask.user), asked, leaf.entitlement.guaranteed,
                   *share * UserPartOfMasters(ask.leaf, *limits, *ask.user));
}

// A fair leaf's share; where it has none, and for a capacity leaf, what it can reach at present.
Charge MasterShare::BaseOf(const QueuePart& leaf) const {
  const Charge free =
      (tree_.capacity(leaf.scope) - tree_.root().In(leaf.scope).accounts->used).AtLeastZero();
  const bool has_share = !leaf.queue->IsUnderCapacityPolicy();
  Charge base;
  leaf.entitlement.reach.ForEach([&](std::string_view resource, int64_t reach) {
    const int64_t share = has_share ? tree_.ShareWithoutHistory(leaf).Get(resource) : 0;
    const int64_t reachable =
        std::max({std::min(reach, leaf.accounts->used.Get(resource) + free.Get(resource)),
                  leaf.entitlement.guaranteed.Get(resource), int64_t{1}});
    base.Set(resource, share > 0 ? share : reachable);
  });
  return base;
}

// Of a queue and its descendants, or of one user of a leaf.
const MasterShare::Sums& MasterShare::SumsOn(const NodeSet& nodes, const QueuePart& part,
                                             const QueueUser* user) const {
  const auto [entry, is_new] = sums_.try_emplace(
      {nodes.id(), user != nullptr ? &user->AccountsIn(part.scope) : &*part.accounts});
  Sums& sums = entry->second;
  if (!is_new) return sums;
  with_masters_.ForEach([&](const Application& app) {
    if (!app.queue->IsWithin(part.queue) || (user != nullptr && app.user != user)) return;
    for (const Pod* master : app.masters) {
      if (!nodes.Contains(*master->node()) ||
          !PoolSet::Of(part.scope).Has(master->node_class().pool)) {
        continue;
      }
      (WorkersKeepAway(*master, nodes) ? sums.apart : sums.with_workers) += master->Charged();
    }
  });
  return sums;
}

}  // namespace fairlead
