#include "pkg/config/yarn/capacity.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/config/limits.h"
#include "pkg/config/queue_tree.h"
#include "pkg/config/values.h"
#include "pkg/config/yarn/acls.h"
#include "pkg/config/yarn/capacity_mappings.h"
#include "pkg/config/yarn/capacity_properties.h"
#include "pkg/config/yarn/capacity_rules.h"
#include "pkg/config/yarn/capacity_shares.h"
#include "pkg/config/yarn/node_labels.h"
#include "pkg/config/yarn/site.h"

namespace fairlead::config {
namespace {

constexpr int64_t kDefaultMaxApplications = 10'000;
constexpr int64_t kDefaultMaxCreatedChildren = 1'000;

// Truncates as YARN does, but forgives the error of a product such as 10000 x 0.29.
int64_t PercentOf(int64_t count, double percent) {
  const double part = (static_cast<double>(count) * percent / 100) + 1e-6;
  return static_cast<int64_t>(std::min(part, static_cast<double>(kMaxCount)));
}

Calculator ReadCalculator(const Scope& global) {
  const Setting* setting = global["resource-calculator"];
  if (setting == nullptr) return Calculator::kMemory;
  if (setting->value().ends_with("DominantResourceCalculator")) return Calculator::kDominant;
  if (!setting->value().ends_with("DefaultResourceCalculator")) {
    global->Ignore(setting, "a Java class cannot be used, so capacities measure memory");
  }
  return Calculator::kMemory;
}

CapacityDelays ReadDelays(const Scope& global) {
  const auto count = [&](std::string_view name, int64_t otherwise) {
    return std::max<int64_t>(
        global->Integer(global[name], -kMaxCount, kMaxCount).value_or(otherwise), -1);
  };
  const CapacityDelays defaults;
  return {.node = count("node-locality-delay", defaults.node),
          .rack_additional = count("rack-locality-additional-delay", defaults.rack_additional),
          .rack_full_reset = global->Flag(global["rack-locality-full-reset"]).value_or(true)};
}

void ReadUserLimits(const Scope& global, Settings& settings) {
  settings.max_running_apps_per_user = global->AppLimit(global["user.max-parallel-apps"]);
  for (const auto& [user, setting] : global.Matching("user.", ".max-parallel-apps")) {
    global->diagnostics().Accept(ParseName(user), setting->place, setting->name);
    settings.max_running_apps_by_user[user] = global->AppLimit(setting).value_or(kMaxCount);
  }
}

// How many applications, running or waiting, a leaf takes.
class AppLimits {
 public:
  explicit AppLimits(const Scope& global)
      : system_(Count(global, "maximum-applications").value_or(kDefaultMaxApplications)),
        per_queue_(Count(global, "global-queue-max-application").value_or(0)) {}

  static std::optional<int64_t> Count(const Scope& scope, std::string_view name) {
    const std::optional<int64_t> count = scope->Integer(scope[name], -kMaxCount, kMaxCount);
    return count >= 0 ? count : std::nullopt;
  }

  void Derive(double percent_of_cluster, QueueRules& leaf) const {
    const int64_t apps = leaf.max_apps.value_or(
        per_queue_ > 0 ? std::min(per_queue_, system_) : PercentOf(system_, percent_of_cluster));
    const UserLimits& limits = *leaf.user_limits;
    leaf.max_apps = apps;
    if (!limits.factor) return;
    const int64_t per_user = PercentOf(apps, limits.minimum_percent * *limits.factor);
    if (per_user < apps) leaf.max_apps_per_user = per_user;
  }

 private:
  int64_t system_;
  int64_t per_queue_;
};

struct Ancestry {
  Inherited inherited;
  LabelAccess labels;
  bool admits_everyone = false;
};

// The queues' figures in one partition.
struct Partition {
  std::string pool;
  std::string prefix;  // Of a queue's properties for it.
  std::vector<DeclaredQueue> queues;
};

// What a created leaf has of the partition, in percent, if its parent has `whole`. One that depends
// on its siblings or on the cluster may have all.
double CreatedPart(const QueueRules& leaf, std::string_view pool, double whole) {
  const ResourceSpec capacity = SharesIn(leaf, pool).capacity;
  if (pool != kAllPools && capacity.IsEmpty()) return 0;
  const auto* part = capacity.rest ? std::get_if<Percent>(&*capacity.rest) : nullptr;
  return part == nullptr ? 100 : whole * part->percent / 100;
}

class CapacityReader {
 public:
  explicit CapacityReader(SettingList& properties)
      : properties_(properties),
        global_(properties, {""}),
        labels_(properties),
        shares_(global_, labels_),
        app_limits_(global_),
        acls_(properties),
        census_(properties.diagnostics()) {}

  Settings Read(Files& files, bool imports_lifetimes) && {
    ReadCapacitySite(properties_, settings_);
    settings_.calculator = ReadCalculator(global_);
    settings_.locality.delays = ReadDelays(global_);
    ReadUserLimits(global_, settings_);
    parent_defaults_.max_running_apps = global_->AppLimit(global_["max-parallel-apps"]);
    leaf_defaults_ = {.max_running_apps = parent_defaults_.max_running_apps,
                      .max_master_share = 0.1,
                      .user_limits = UserLimits{}};
    ReadLeafLimits(global_, leaf_defaults_);
    global_->WarnIfAboveMasterShare(global_["maximum-am-resource-percent"],
                                    leaf_defaults_.max_master_share.value_or(1));

    ReadRoot(imports_lifetimes);
    if (properties_.diagnostics().error()) return {};
    size_t position = 0;
    ResolveCapacities(settings_.root, Partitions(), position);
    labels_.Finish(settings_);
    settings_.placement = ReadMappings(global_, settings_, files);
    WarnOfUnusedProperties(properties_, settings_);
    return std::move(settings_);
  }

 private:
  [[nodiscard]] Scope ScopeOf(const std::string& path) const { return {properties_, {path + "."}}; }

  static AclSettings AclsOf(const Scope& scope) {
    return {scope.EvenIfBlank("acl_submit_applications"),
            scope.EvenIfBlank("acl_administer_queue")};
  }

  void ReadRoot(bool imports_lifetimes) {
    const Scope scope = ScopeOf("root");
    QueueRules& rules = settings_.root.rules;
    Ancestry below{.inherited = {.max_container = ReadMaximumAllocation(properties_)}};
    if (imports_lifetimes) below.inherited.lifetimes.emplace();
    rules.max_running_apps = parent_defaults_.max_running_apps;
    labels_.ReadRoot(scope, below.labels);
    shares_.ReadRoot(scope);
    ReadParentRules(scope, below.inherited, rules);
    below.admits_everyone = AdmitsEveryone(rules.submit_acl.emplace(acls_.ReadRoot(AclsOf(scope))));
    ReadChildren("root", below, settings_.root);
    acls_.Finish(rules);
  }

  QueueRules ReadLeaf(const Scope& scope, const Ancestry& above, QueueRules rules) {
    LabelAccess access = above.labels;
    labels_.ReadLeaf(scope, access, rules);
    shares_.Read(scope, access, rules);
    ReadLeafRules(scope, above.inherited, rules);
    rules.max_apps = AppLimits::Count(scope, "maximum-applications");
    rules.submit_acl = acls_.Read(AclsOf(scope), above.admits_everyone);
    return rules;
  }

  // Turns `ancestry` into that of the queue's children.
  QueueRules ReadParent(const Scope& scope, Ancestry& ancestry, QueueRules rules) {
    labels_.ReadParent(scope, ancestry.labels, rules);
    shares_.Read(scope, ancestry.labels, rules);
    ReadParentRules(scope, ancestry.inherited, rules);
    rules.submit_acl = acls_.Read(AclsOf(scope), ancestry.admits_everyone);
    if (rules.submit_acl && AdmitsEveryone(*rules.submit_acl)) ancestry.admits_everyone = true;
    return rules;
  }

  QueueSettings ReadQueue(std::string name, const std::string& path, Ancestry ancestry) {
    const Scope scope = ScopeOf(path);
    const bool has_children = !ChildNames(scope).empty();
    const bool creates = IsOn(scope, "auto-create-child-queue.enabled") ||
                         IsOn(scope, "auto-queue-creation-v2.enabled");
    QueueSettings queue{.name = std::move(name), .parent = creates && !has_children};
    if (has_children || creates) {
      queue.rules = ReadParent(scope, ancestry, parent_defaults_);
      ReadChildren(path, ancestry, queue);
    } else {
      queue.rules = ReadLeaf(scope, ancestry, leaf_defaults_);
    }
    return queue;
  }

  static bool IsOn(const Scope& scope, std::string_view name) {
    return scope->Flag(scope[name]).value_or(false);
  }

  static std::vector<std::string> ChildNames(const Scope& scope) {
    const Setting* list = scope["queues"];
    return list == nullptr ? std::vector<std::string>() : SplitList(list->value());
  }

  void ReadChildren(const std::string& path, const Ancestry& below, QueueSettings& queue) {
    const Scope scope = ScopeOf(path);
    const Setting* list = scope["queues"];
    std::set<std::string> seen;
    for (const std::string& name : ChildNames(scope)) {
      const std::string child_path = std::format("{}.{}", path, name);
      properties_.diagnostics().Accept(ParseQueueName(name), list->place, list->name);
      if (!seen.insert(name).second) {
        scope->Warn(list, std::format("{} is listed twice", Quote(name)));
        continue;
      }
      if (!census_.Add(child_path, list->place)) return;
      queue.children.push_back(ReadQueue(name, child_path, below));
    }
    shares_.CheckChildren(scope, path, queue);
    ReadTemplates(path, below, queue);
  }

  void ReadTemplates(const std::string& path, const Ancestry& below, QueueSettings& queue) {
    const Scope scope = ScopeOf(path);
    const bool is_flexible = IsOn(scope, "auto-queue-creation-v2.enabled");
    if (!is_flexible && !IsOn(scope, "auto-create-child-queue.enabled")) {
      queue.max_created_children = 0;
      return;
    }
    const Setting* most = scope[is_flexible ? "auto-queue-creation-v2.max-queues"
                                            : "auto-create-child-queue.max-queues"];
    queue.max_created_children =
        scope->Integer(most, 0, kMaxCount).value_or(kDefaultMaxCreatedChildren);
    if (!is_flexible) {
      queue.leaf_template = ReadLeaf(ScopeOf(path + ".leaf-queue-template"), below, leaf_defaults_);
      return;
    }
    QueueRules leaf = leaf_defaults_;
    QueueRules parent = parent_defaults_;
    leaf.capacity = parent.capacity = {.rest = Weight{1}};
    leaf.user_limits->factor.reset();
    leaf.max_master_share = 1;
    Ancestry below_created = below;
    queue.leaf_template = ReadLeaf(FlexibleTemplate(path, "leaf"), below, leaf);
    queue.parent_template = ReadParent(FlexibleTemplate(path, "parent"), below_created, parent);
  }

  // A template may also be stated for all siblings at once, as in root.*.auto-queue-creation-v2.
  [[nodiscard]] Scope FlexibleTemplate(const std::string& path, std::string_view kind) const {
    std::vector<std::string> owners = {path};
    if (path != "root") owners.push_back(path.substr(0, path.rfind('.')) + ".*");
    std::vector<std::string> paths;
    for (const std::string& owner : owners) {
      paths.push_back(std::format("{}.auto-queue-creation-v2.{}-template.", owner, kind));
      paths.push_back(std::format("{}.auto-queue-creation-v2.template.", owner));
    }
    return {properties_, paths};
  }

  void WarnOfClosedLeaf(const std::string& path) const {
    const Scope scope = ScopeOf(path);
    if (const Setting* cause = Either(scope["maximum-applications"], scope["capacity"])) {
      scope->Warn(cause,
                  "as in YARN, the queue admits no application; raise its maximum-applications");
    } else {
      scope->Warn(
          ScopeOf(path.substr(0, path.rfind('.')))["queues"],
          std::format("as in YARN, {} admits no application, for it has no capacity", path));
    }
  }

  [[nodiscard]] std::vector<Partition> Partitions() const {
    std::vector<Partition> partitions = {{.queues = ListQueuesIn(settings_, kAllPools)}};
    for (const std::string& label : labels_.names()) {
      const std::string pool = PoolOfLabel(label);
      partitions.push_back({pool, LabelPrefix(label), ListQueuesIn(settings_, pool)});
    }
    return partitions;
  }

  // Does what needs the absolute capacities. `next` walks the partitions' queues in step with the
  // tree. As in YARN, the partition of which a leaf has the most decides its limit of applications.
  void ResolveCapacities(QueueSettings& queue, const std::vector<Partition>& partitions,
                         size_t& next) {
    const size_t position = next++;
    const std::string& path = partitions.front().queues[position].path;
    const Scope scope = ScopeOf(path);
    double largest = 0;
    double largest_created = 0;
    for (const auto& [pool, prefix, queues] : partitions) {
      const DeclaredQueue& declared = queues[position];
      if (declared.absolute_capacity > declared.absolute_max_capacity.value_or(100) + 1e-6) {
        scope->Warn(scope[prefix + "maximum-capacity"],
                    "below the capacity, which gives way to it");
      }
      // A capacity that depends on the cluster limits no application.
      const double capacity = declared.absolute_capacity.value_or(100);
      largest = std::max(largest, capacity);
      if (queue.leaf_template) {
        largest_created =
            std::max(largest_created, CreatedPart(*queue.leaf_template, pool, capacity));
      }
    }
    if (queue.IsLeaf()) {
      app_limits_.Derive(largest, queue.rules);
      if (queue.rules.max_apps == 0 && !queue.rules.stopped) {
        WarnOfClosedLeaf(path);
      }
    }
    if (queue.leaf_template) app_limits_.Derive(largest_created, *queue.leaf_template);
    for (QueueSettings& child : queue.children) ResolveCapacities(child, partitions, next);
  }

  SettingList& properties_;
  Scope global_;
  NodeLabels labels_;
  CapacityShares shares_;
  AppLimits app_limits_;
  AclReader acls_;
  QueueCensus census_;
  QueueRules leaf_defaults_;
  QueueRules parent_defaults_;
  Settings settings_;
};

}  // namespace

Settings ReadCapacityScheduler(SettingList& properties, Place place, Files& files,
                               bool imports_lifetimes) {
  const Setting* queues = Scope(properties, {"root."})["queues"];
  if (queues == nullptr || SplitList(queues->value()).empty()) {
    properties.diagnostics().Refuse(
        place, "{}root.queues is missing; if this is yarn-site.xml, give it with --yarn-site",
        kCapacityPrefix);
    return {};
  }
  return CapacityReader(properties).Read(files, imports_lifetimes);
}

}  // namespace fairlead::config
