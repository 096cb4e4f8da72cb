#include "pkg/config/yaml/checks.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/config/queue_tree.h"
#include "pkg/config/values.h"
#include "pkg/config/yaml/lending_checks.h"
#include "pkg/config/yaml/pool_checks.h"
#include "pkg/config/yaml/section.h"
#include "pkg/core/policy/entitlement.h"

namespace fairlead::config {
namespace {

// What a queue's rules are judged against.
struct Ancestry {
  std::string path;
  std::optional<Policy> policy;  // The parent's, if it is known.
  bool stopped = false;
  bool admits_everyone = false;
  bool forgot_preemption = false;  // It is off, and the file does not say so.
};

// `section` has the keys of a queue, or those of one entry of its `pools`.
void CheckShares(const PoolRules& shares, const Ancestry& above, const Section& section) {
  if (const auto over = ResourcesAbove(shares.guaranteed, shares.max); !over.empty()) {
    section.FirstOf({"guaranteed", "max"})
        .Refuse(std::format("the guarantee is above max in {}", Join(over, " and ")));
  }
  if (!shares.guaranteed.IsEmpty() && !shares.capacity.IsEmpty()) {
    section.FirstOf({"guaranteed", "capacity"})
        .Refuse(R"(a queue has either "guaranteed" or "capacity")");
  }
  if (above.policy && IsCapacityPolicy(*above.policy)) {
    section.NoEffect({"weight"}, "under a capacity parent; write a capacity such as 2w");
  } else if (above.policy && !shares.capacity.IsEmpty()) {
    section["capacity"].Refuse(std::format("{} must have the capacity policy", above.path));
  }
}

void CheckRole(const QueueRules& rules, bool is_leaf, const Section& section) {
  if (is_leaf) {
    if (IsCapacityPolicy(rules.policy)) {
      section["policy"].Refuse("capacity orders queues, so a leaf takes drf, fair or fifo");
    }
    if (rules.size_based_weight && rules.policy == Policy::kFifo) {
      section.NoEffect({"sizeBasedWeight"}, "under the fifo policy");
    }
    return;
  }
  if (rules.policy == Policy::kFifo) {
    section["policy"].Refuse("fifo orders applications, so it is for leaves only");
  }
  section.NoEffect({"sizeBasedWeight", "maxAppsPerUser", "maxMasterShare", "userLimits"},
                   "on a parent; set it on the leaves");
}

void CheckBudget(const Budget& budget, const Section& hours) {
  if (budget.hours.empty()) hours.Refuse("name a resource, as in {nvidia.com/gpu: 1000}");
  const auto memory = budget.hours.find(kMemory);
  if (memory != budget.hours.end() && memory->second > 0 && memory->second < kMebibyte) {
    hours[kMemory].Refuse(std::format("that would be hours of single bytes; add a unit, as in {}Gi",
                                      FormatNumber(memory->second)));
  }
}

void CheckRules(const QueueRules& rules, bool is_leaf, const Ancestry& above,
                const Section& section) {
  CheckShares(SharesIn(rules, kAllPools), above, section);
  for (const auto& [pool, shares] : rules.pools) CheckShares(shares, above, section["pools"][pool]);
  CheckRole(rules, is_leaf, section);
  if (rules.budget) CheckBudget(*rules.budget, section["budget"]["hours"]);
  if (above.policy && above.policy != Policy::kCapacityPriority) {
    section.NoEffect({"priority"}, "unless the parent's policy is capacityPriority");
  }
  if (above.stopped && !rules.stopped) section.NoEffect({"state"}, "below a stopped queue");
  if (above.admits_everyone) section.NoEffect({"submitAcl"}, "below a queue that admits everyone");
  if (above.forgot_preemption) section.NoEffect({"preemption"}, "until preemption.enabled is true");
}

bool HasCapacity(const QueueRules& rules) {
  return !rules.capacity.IsEmpty() || std::ranges::any_of(rules.pools, [](const auto& entry) {
    return !entry.second.capacity.IsEmpty();
  });
}

bool DividesCapacity(const QueueSettings& queue) {
  return !queue.IsLeaf() &&
         (queue.leaf_template.transform(HasCapacity).value_or(false) ||
          queue.parent_template.transform(HasCapacity).value_or(false) ||
          std::ranges::any_of(queue.children, HasCapacity, &QueueSettings::rules));
}

class TreeChecker {
 public:
  TreeChecker(std::vector<std::string_view> pools, Diagnostics& diagnostics)
      : pools_(std::move(pools)), census_(diagnostics) {}

  // Root's children are listed apart from its rules.
  void Check(QueueSettings& queue, const Ancestry& above, const Section& section,
             const Section& children) {
    if (!section["policy"] && DividesCapacity(queue)) queue.rules.policy = Policy::kCapacity;
    CheckRules(queue.rules, queue.IsLeaf(), above, section);
    const std::optional<Acl>& acl = queue.rules.submit_acl;
    const Ancestry below{.path = above.path.empty() ? queue.name : above.path + "." + queue.name,
                         .policy = queue.rules.policy,
                         .stopped = above.stopped || queue.rules.stopped,
                         .admits_everyone = above.admits_everyone || (acl && AdmitsEveryone(*acl)),
                         .forgot_preemption = above.forgot_preemption};
    CheckTemplates(queue, below, section);
    if (const auto excess = FindExcessCapacity(queue)) {
      children.Refuse(std::format("the children of {} {}", below.path, *excess));
    }
    for (const std::string_view pool : pools_) {
      if (const auto excess = FindExcessCapacity(queue, pool)) {
        children.Refuse(
            std::format("in pool {}, the children of {} {}", pool, below.path, *excess));
      }
    }
    StringMap<int> lines;
    for (size_t i = 0; i < queue.children.size(); ++i) {
      QueueSettings& child = queue.children[i];
      const Section item = children.Item(i);
      const Section name = item["name"];
      if (above.path.empty() && child.name == "root") {
        name.Refuse(R"("queues" lists root's children; root's own rules go under the key "root")");
      }
      if (const auto [first, is_new] = lines.emplace(child.name, name.place().line); !is_new) {
        name.Refuse(std::format("queue {}.{} is already declared on line {}", below.path,
                                child.name, first->second));
      }
      if (!census_.Add(below.path + "." + child.name, name.place())) return;
      Check(child, below, item, item["queues"]);
    }
  }

 private:
  static void CheckTemplates(const QueueSettings& queue, const Ancestry& below,
                             const Section& section) {
    if (queue.IsLeaf()) {
      section.NoEffect({"leafTemplate", "parentTemplate", "maxCreatedChildren"},
                       "on a leaf; add \"parent: true\"");
      return;
    }
    if (queue.leaf_template) {
      CheckRules(*queue.leaf_template, /*is_leaf=*/true, below, section["leafTemplate"]);
    }
    if (queue.parent_template) {
      CheckRules(*queue.parent_template, /*is_leaf=*/false, below, section["parentTemplate"]);
    }
  }

  std::vector<std::string_view> pools_;
  QueueCensus census_;
};

void WarnOfSharesOnRoot(const QueueRules& rules, const Section& root) {
  const auto warn = [](const Section& shares) {
    shares.NoEffect({"weight", "priority", "guaranteed", "capacity", "maxCapacity", "lendingLimit"},
                    "on root");
  };
  warn(root);
  for (const auto& [pool, shares] : rules.pools) warn(root["pools"][pool]);
}

void CheckCpu(const CpuModel& cpu, const Section& section) {
  std::vector<std::string_view> names;
  bool all_matched = false;
  for (const auto& [index, cpu_class] : std::views::enumerate(cpu.classes)) {
    const Section name = section["classes"].Item(index)["name"];
    if (std::ranges::contains(names, cpu_class.name)) {
      name.Refuse(std::format("CPU class {} is declared twice", Quote(cpu_class.name)));
    }
    if (all_matched && cpu_class.name != cpu.reference) {
      name.Warn("this class has no effect, as an earlier one matches every node");
    }
    names.push_back(cpu_class.name);
    all_matched = all_matched || cpu_class.node_selector.empty();
  }
  if (cpu.reference.empty() || std::ranges::contains(names, cpu.reference)) return;
  section["reference"].Refuse(std::format(
      "{} is not one of cpu.classes{}", Quote(cpu.reference),
      names.empty() ? "" : std::format("; the nearest is \"{}\"", Nearest(cpu.reference, names))));
}

void CheckLocality(const LocalitySettings& locality, const Section& section) {
  const Section time = section.FirstOf({"nodeDelay", "rackDelay"});
  const Section threshold = section.FirstOf({"nodeThreshold", "rackThreshold"});
  const Section count =
      section.FirstOf({"nodeOpportunities", "rackOpportunities", "rackFullReset"});
  constexpr std::string_view kMixed = "locality takes delays, thresholds or opportunities, not two";
  if (time) threshold.Refuse(kMixed);
  if (time || threshold) count.Refuse(kMixed);
  const auto* thresholds = std::get_if<OpportunityThresholds>(&locality.delays);
  if (thresholds != nullptr && (thresholds->node < 0) != (thresholds->rack < 0)) {
    threshold.Warn("pods wait only when nodeThreshold and rackThreshold are both 0 or more");
  }
}

void CheckTopology(const std::vector<std::string>& levels, const Section& list) {
  constexpr size_t kMostLevels = 16;
  if (levels.size() > kMostLevels)
    list.Refuse(std::format("there can be at most {} levels", kMostLevels));
  for (const auto& [index, level] : std::views::enumerate(levels)) {
    if (std::ranges::contains(levels | std::views::take(index), level)) {
      list.Item(index).Refuse(std::format("{} is listed twice", Quote(level)));
    } else if (level == "kubernetes.io/hostname" && index + 1 < std::ssize(levels)) {
      list.Item(index).Refuse("the widest level comes first, so the host name must be the last");
    }
  }
}

void CheckPlacement(const Settings& settings, const Section& list) {
  if (!list) return;
  const std::vector<DeclaredQueue> queues = ListQueues(settings);
  bool settled = false;  // An earlier rule places or refuses every pod.
  for (const auto& [index, rule] : std::views::enumerate(settings.placement)) {
    const Section section = list.Item(index);
    if (settled) section.Warn("this rule has no effect, as an earlier one decides for every pod");
    if (rule.create_parents && !rule.create) section.NoEffect({"createParents"}, "without create");
    if (const auto why = WhyRuleFindsNoLeaf(queues, rule)) {
      section["queue"].Warn(*why);
      continue;
    }
    const bool is_fixed = !rule.queue.contains('%');
    settled = settled ||
              (is_fixed && rule.users.empty() && rule.groups.empty() && rule.applications.empty());
  }
}

}  // namespace

void CheckSettings(const Value& document, Settings& settings, Diagnostics& diagnostics) {
  const Section file(&document, diagnostics);
  const Ancestry top{.forgot_preemption =
                         !settings.preemption.enabled && !file["preemption"]["enabled"]};
  if (settings.scheduler_names.empty()) file["schedulerNames"].Refuse("the list is empty");
  if (top.forgot_preemption) {
    file["preemption"].NoEffect({"dryRun", "warning", "utilizationThreshold"},
                                "until preemption.enabled is true");
  }
  if (!file["history"]["enabled"])
    file["history"].NoEffect({"halfLife"}, "until history.enabled is true");
  if (!file["queuesFrom"]) file.NoEffect({"importLifetimes"}, "without queuesFrom");
  CheckCpu(settings.cpu, file["cpu"]);
  CheckNodePools(settings, file);
  if (diagnostics.error()) return;
  CheckLocality(settings.locality, file["locality"]);
  CheckTopology(settings.topology.levels, file["topology"]["levels"]);
  CheckRules(settings.created_queue, /*is_leaf=*/true, top, file["createdQueue"]);
  if (file["queuesFrom"]) {
    file.FirstOf({"queues", "root"}).Refuse("with queuesFrom, the queues come from that file");
  } else {
    WarnOfSharesOnRoot(settings.root.rules, file["root"]);
    TreeChecker(PoolNames(settings), diagnostics)
        .Check(settings.root, top, file["root"], file["queues"]);
  }
  if (diagnostics.error()) return;
  CheckPoolUse(settings, file);
  CheckLendingLimits(settings, file);
  CheckPlacement(settings, file["placement"]);
}

}  // namespace fairlead::config
