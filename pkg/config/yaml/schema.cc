#include "pkg/config/yaml/schema.h"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <iterator>
#include <utility>
#include <variant>

#include "pkg/config/limits.h"
#include "pkg/config/values.h"
#include "pkg/config/yaml/codec.h"
#include "pkg/config/yaml/types.h"
#include "pkg/core/names.h"
#include "pkg/resource/quantity.h"

namespace fairlead::config {
namespace {

using types::Boolean;
using types::Integer;
using types::Names;
using types::Number;
using types::Portions;
using types::ResourceMap;
using types::Text;
using types::Time;

Codec<double> Fraction() { return Number(0, 1); }
Codec<double> Score() { return Number(1e-6, 1e15); }

Codec<Policy> Policies() {
  using enum Policy;
  std::vector<std::pair<std::string, Policy>> choices;
  for (const Policy policy : {kDrf, kFair, kFifo, kCapacity, kCapacityPriority}) {
    choices.emplace_back(PolicyName(policy), policy);
  }
  return Choice(choices);
}

Codec<UserLimits> UserLimitsRecord() {
  return Record<UserLimits>({
      Field("minimumPercent", &UserLimits::minimum_percent, Number(0, 100)),
      Field("factor", &UserLimits::factor, OrUnlimited(Number(0, kMaxWeight))),
      Field("weights", &UserLimits::weights, ByUser(Number(0, kMaxWeight))),
  });
}

Codec<Acl> AclRecord() {
  return Record<Acl>({
      Field("users", &Acl::users, Names()),
      Field("groups", &Acl::groups, Names()),
  });
}

Codec<QueuePreemption> QueuePreemptionRecord() {
  return Record<QueuePreemption>({
      Field("guaranteeTimeout", &QueuePreemption::guarantee_timeout, Optional(Time())),
      Field("fairShareTimeout", &QueuePreemption::fair_share_timeout, Optional(Time())),
      Field("fairShareThreshold", &QueuePreemption::fair_share_threshold, Optional(Fraction())),
      Field("minRuntime", &QueuePreemption::min_runtime, Optional(Time())),
      Field("allowFrom", &QueuePreemption::allow_from, Boolean()),
  });
}

// A number for each resource, or a quantity such as 512Gi.
Codec<ByResource> NumbersByResource() {
  const auto parse = [](std::string_view text) -> Result<double> {
    const Result<Quantity> quantity = Quantity::Parse(Trim(text));
    if (ToNumber(text) || !quantity || quantity->IsNegative()) return ParseNumber(text, 0, 1e18);
    const auto whole = static_cast<double>(quantity->Whole());
    return whole < 1e9 ? static_cast<double>(quantity->Micro()) / 1e6 : whole;
  };
  return MapOf("resource", ParseResourceName, Scalar<double>("number", parse, &FormatNumber));
}

Codec<Budget> BudgetRecord() {
  using enum BudgetPeriod;
  std::vector<std::pair<std::string, BudgetPeriod>> periods;
  for (const BudgetPeriod period : {kDay, kWeek, kMonth})
    periods.emplace_back(BudgetPeriodName(period), period);
  return Record<Budget>({
      Required("period", &Budget::period, Choice(periods)),
      Required("hours", &Budget::hours, NumbersByResource()),
  });
}

Codec<std::string> PoolName() { return Text("pool", ParsePoolName); }
Codec<std::vector<std::string>> PoolNameList() { return ListOf(Text("pools", ParsePoolName)); }

const std::vector<Key<PoolRules>>& PoolKeys() {
  static const std::vector<Key<PoolRules>> keys = {
      Field("weight", &PoolRules::weight, Optional(Number(0, kMaxWeight))),
      Field("guaranteed", &PoolRules::guaranteed, ResourceMap(Portions::kPercentages)),
      Field("max", &PoolRules::max, ResourceMap(Portions::kPercentages)),
      Field("capacity", &PoolRules::capacity, ResourceMap(Portions::kWeights)),
      Field("maxCapacity", &PoolRules::max_capacity, ResourceMap(Portions::kPercentages)),
      Field("lendingLimit", &PoolRules::lending_limit, ResourceMap(Portions::kPercentages)),
  };
  return keys;
}

const std::vector<Key<QueueRules>>& RuleKeys() {
  static const std::vector<Key<QueueRules>> keys = {
      Field("policy", &QueueRules::policy, Policies()),
      Field("weight", &QueueRules::weight, Number(0, kMaxWeight)),
      Field("sizeBasedWeight", &QueueRules::size_based_weight, Boolean()),
      Field("priority", &QueueRules::priority, types::Priority()),
      Field("guaranteed", &QueueRules::guaranteed, ResourceMap(Portions::kPercentages)),
      Field("max", &QueueRules::max, ResourceMap(Portions::kPercentages)),
      Field("capacity", &QueueRules::capacity, ResourceMap(Portions::kWeights)),
      Field("maxCapacity", &QueueRules::max_capacity, ResourceMap(Portions::kPercentages)),
      Field("lendingLimit", &QueueRules::lending_limit, ResourceMap(Portions::kPercentages)),
      Field("pools", &QueueRules::pools,
            MapOf("pool", ParsePoolName, NamedRecord("shares", PoolKeys))),
      Field("poolOrder", &QueueRules::pool_order, PoolNameList()),
      Field("defaultPool", &QueueRules::default_pool, Optional(PoolName())),
      Field("accessiblePools", &QueueRules::accessible_pools, Optional(PoolNameList())),
      Field("maxContainer", &QueueRules::max_container, ResourceMap(Portions::kAmounts)),
      Field("maxRunningApps", &QueueRules::max_running_apps, OrUnlimited(Integer())),
      Field("maxApps", &QueueRules::max_apps, OrUnlimited(Integer())),
      Field("maxAppsPerUser", &QueueRules::max_apps_per_user, OrUnlimited(Integer())),
      Field("maxMasterShare", &QueueRules::max_master_share, OrUnlimited(Fraction())),
      Field("userLimits", &QueueRules::user_limits, Optional(UserLimitsRecord())),
      Field("budget", &QueueRules::budget, Optional(BudgetRecord())),
      Field("maxRuntime", &QueueRules::max_runtime, Optional(Time(std::chrono::seconds(1)))),
      Field("inferGangSize", &QueueRules::infer_gang_size, Optional(Boolean())),
      Field("state", &QueueRules::stopped, Choice<bool>({{"running", false}, {"stopped", true}})),
      Field("submitAcl", &QueueRules::submit_acl, Optional(AclRecord())),
      Field("nodeSelector", &QueueRules::node_selectors, types::LabelSelectors()),
      Field("preemption", &QueueRules::preemption, QueuePreemptionRecord()),
  };
  return keys;
}

Codec<QueueRules> Rules() { return NamedRecord("rules", RuleKeys); }

const std::vector<Key<QueueSettings>>& RootKeys() {
  static const auto keys = [] {
    std::vector<Key<QueueSettings>> all;
    for (const Key<QueueRules>& key : RuleKeys()) {
      all.push_back({.name = key.name,
                     .codec = OfMember(&QueueSettings::rules, key.codec),
                     .default_value = key.default_value});
    }
    all.push_back(Field("leafTemplate", &QueueSettings::leaf_template, Optional(Rules())));
    all.push_back(Field("parentTemplate", &QueueSettings::parent_template, Optional(Rules())));
    all.push_back(
        Field("maxCreatedChildren", &QueueSettings::max_created_children, OrUnlimited(Integer())));
    return all;
  }();
  return keys;
}

const std::vector<Key<QueueSettings>>& QueueKeys();

Key<QueueSettings> Children() {
  return Field("queues", &QueueSettings::children, ListOf(NamedRecord("queues", QueueKeys)));
}

const std::vector<Key<QueueSettings>>& QueueKeys() {
  static const auto keys = [] {
    std::vector<Key<QueueSettings>> all = {
        Required("name", &QueueSettings::name, Text("name", ParseQueueName)),
        Field("parent", &QueueSettings::parent, Boolean())};
    all.insert(all.end(), RootKeys().begin(), RootKeys().end());
    all.push_back(Children());
    return all;
  }();
  return keys;
}

Key<Settings> Root() {
  Key<Settings> key{.name = "root",
                    .codec = OfMember(&Settings::root, NamedRecord("rules", RootKeys)),
                    .default_value = {.kind = Value::Kind::kMap}};
  key.codec.write = [](const Settings& in) {
    Value rules = WriteKeys(RootKeys(), in.root);
    return rules.items.empty() ? Value{} : rules;
  };
  return key;
}

Key<Settings> RootChildren() {
  const Key<QueueSettings> key = Children();
  return {.name = key.name,
          .codec = OfMember(&Settings::root, key.codec),
          .default_value = key.default_value};
}

// A class's speed holds for every profile that the class does not rate itself.
Key<CpuClass> ClassSpeed() {
  return {.name = "speed",
          .codec = {.type = "number",
                    .read =
                        [](const Value& value, CpuClass& out, Diagnostics& diagnostics) {
                          Score().read(value, out.rating.integer, diagnostics);
                          out.rating.floating = out.rating.memory = out.rating.integer;
                        },
                    .write = [](const CpuClass& in) { return Score().write(in.rating.integer); }},
          .required = true};
}

Key<CpuClass> ProfileSpeed(std::string_view name, double CpuScores::* profile) {
  Key<CpuClass> key{.name = name, .codec = OfMember(&CpuClass::rating, OfMember(profile, Score()))};
  key.codec.write = [profile](const CpuClass& in) {
    return in.rating.*profile == in.rating.integer ? Value{} : Score().write(in.rating.*profile);
  };
  return key;
}

Codec<CpuModel> CpuRecord() {
  const auto scores = Record<CpuScores>({
      Required("integer", &CpuScores::integer, Score()),
      Required("float", &CpuScores::floating, Score()),
      Required("memory", &CpuScores::memory, Score()),
  });
  const auto cpu_class = Record<CpuClass>({
      Required("name", &CpuClass::name, Text("name", ParseName)),
      Field("nodeSelector", &CpuClass::node_selector, types::LabelSelector()),
      ClassSpeed(),
      ProfileSpeed("float", &CpuScores::floating),
      ProfileSpeed("memory", &CpuScores::memory),
  });
  const auto name_or_empty = [](std::string_view text) {
    return text.empty() ? Result<std::string>() : ParseName(text);
  };
  return Record<CpuModel>({
      Field("reference", &CpuModel::reference, Text("name", name_or_empty)),
      Field("referenceScores", &CpuModel::reference_scores, Optional(scores)),
      Field("classes", &CpuModel::classes, ListOf(cpu_class)),
  });
}

Codec<NodePoolSettings> NodePoolRecord() {
  return Record<NodePoolSettings>({
      Required("name", &NodePoolSettings::name, PoolName()),
      {.name = "nodeSelector",
       .codec = OfMember(&NodePoolSettings::node_selector, types::LabelSelector())},
      Field("counted", &NodePoolSettings::counted, Boolean()),
      Field("exclusive", &NodePoolSettings::exclusive, Boolean()),
      Field("cost", &NodePoolSettings::cost, NumbersByResource()),
  });
}

// An entry adjusts the pool of its name that came with queuesFrom. Those that no entry names stay,
// after the listed ones, since the queues refer to them.
Codec<std::vector<NodePoolSettings>> NodePools() {
  Codec<std::vector<NodePoolSettings>> codec = ListOf(NodePoolRecord());
  codec.read = [read = NodePoolRecord().read](const Value& list, std::vector<NodePoolSettings>& out,
                                              Diagnostics& diagnostics) {
    if (!Expect(Value::Kind::kList, list, diagnostics)) return;
    std::vector<NodePoolSettings> imported = std::exchange(out, {});
    for (const Value& entry : list.items) {
      NodePoolSettings& pool = out.emplace_back();
      if (const Value* name = entry.Find("name")) {
        const auto same = std::ranges::find(imported, Trim(name->text), &NodePoolSettings::name);
        if (same != imported.end()) {
          pool = std::move(*same);
          imported.erase(same);
        }
      }
      read(entry, pool, diagnostics);
    }
    std::ranges::move(imported, std::back_inserter(out));
  };
  return codec;
}

// Stating a key selects its kind of delay, so all keys of the selected kind are written.
template <class Kind, class T>
Key<LocalitySettings> Delay(std::string_view name, T Kind::* member, const Codec<T>& codec) {
  const auto read = [=](const Value& value, LocalitySettings& out, Diagnostics& diagnostics) {
    if (!std::holds_alternative<Kind>(out.delays)) out.delays = Kind{};
    codec.read(value, std::get<Kind>(out.delays).*member, diagnostics);
  };
  const auto write = [=](const LocalitySettings& in) {
    const Kind* delays = std::get_if<Kind>(&in.delays);
    return delays == nullptr ? Value{} : codec.write(delays->*member);
  };
  return {.name = name,
          .codec = {.type = codec.type, .read = read, .write = write},
          .default_value = codec.write(Kind{}.*member)};
}

Codec<LocalitySettings> LocalityRecord() {
  return Record<LocalitySettings>({
      Field("rackLabel", &LocalitySettings::rack_label, Text("label key", ParseLabelKey)),
      Field("heartbeat", &LocalitySettings::heartbeat, Time(std::chrono::milliseconds(1))),
      Delay("nodeDelay", &TimeDelays::node, Time()),
      Delay("rackDelay", &TimeDelays::rack, Time()),
      Delay("nodeThreshold", &OpportunityThresholds::node, Number(-1, 1)),
      Delay("rackThreshold", &OpportunityThresholds::rack, Number(-1, 1)),
      Delay("nodeOpportunities", &CapacityDelays::node, Integer(-1)),
      Delay("rackOpportunities", &CapacityDelays::rack_additional, Integer(-1)),
      Delay("rackFullReset", &CapacityDelays::rack_full_reset, Boolean()),
  });
}

Codec<TopologySettings> TopologyRecord() {
  return Record<TopologySettings>({
      Field("levels", &TopologySettings::levels, ListOf(Text("label keys", ParseLabelKey))),
  });
}

// Both resources are written, because the defaults differ from one use to another.
Codec<Charge> PodSize() {
  Codec<Charge> codec = Record<Charge>({
      {.name = kVcores, .codec = OfMember(&Charge::cpu, types::PositiveAmount(kVcores))},
      {.name = kMemory, .codec = OfMember(&Charge::memory, types::PositiveAmount(kMemory))},
  });
  codec.type = "size";
  codec.keys.clear();
  return codec;
}

Codec<ReservationSettings> ReservationsRecord() {
  return Record<ReservationSettings>({
      Field("enabled", &ReservationSettings::enabled, Boolean()),
      Field("threshold", &ReservationSettings::threshold, PodSize()),
      Field("maxNodeShare", &ReservationSettings::max_node_share, Fraction()),
      Field("delay", &ReservationSettings::delay, Time()),
      Field("stallTimeout", &ReservationSettings::stall_timeout,
            Time(std::chrono::milliseconds(1))),
  });
}

Codec<PreemptionSettings> PreemptionRecord() {
  return Record<PreemptionSettings>({
      Field("enabled", &PreemptionSettings::enabled, Boolean()),
      Field("dryRun", &PreemptionSettings::dry_run, Boolean()),
      Field("warning", &PreemptionSettings::warning, Time()),
      Field("utilizationThreshold", &PreemptionSettings::utilization_threshold, Fraction()),
  });
}

Codec<HistorySettings> HistoryRecord() {
  return Record<HistorySettings>({
      Field("enabled", &HistorySettings::enabled, Boolean()),
      Field("halfLife", &HistorySettings::half_life, Time(std::chrono::seconds(1))),
  });
}

// The core rejects by a rule with no queue. A file must say so, lest an omission reject every pod.
Codec<PlacementRule> PlacementRecord() {
  const Codec<PlacementRule> reject{
      .type = "boolean",
      .read = [](const Value& /*value*/, PlacementRule& /*out*/, Diagnostics& /*diagnostics*/) {},
      .write =
          [](const PlacementRule& in) {
            return in.queue.empty() ? Boolean().write(true) : Value{};
          }};
  Codec<PlacementRule> codec = Record<PlacementRule>({
      Field("users", &PlacementRule::users, Names()),
      Field("groups", &PlacementRule::groups, Names()),
      Field("applications", &PlacementRule::applications, Names()),
      Field("queue", &PlacementRule::queue, Text("pattern", ParseQueuePattern)),
      {.name = "reject", .codec = reject, .default_value = Boolean().write(false)},
      Field("create", &PlacementRule::create, Boolean()),
      Field("createParents", &PlacementRule::create_parents, Boolean()),
      Field("required", &PlacementRule::required, Boolean()),
      Field("defaultIsUnspecified", &PlacementRule::default_is_unspecified, Boolean()),
  });
  codec.read = [read = codec.read](const Value& rule, PlacementRule& out,
                                   Diagnostics& diagnostics) {
    read(rule, out, diagnostics);
    bool rejects = false;
    if (const Value* flag = rule.Find("reject")) Boolean().read(*flag, rejects, diagnostics);
    if (rejects != out.queue.empty()) {
      diagnostics.Refuse(rule.place, "a placement rule needs either a queue or \"reject: true\"");
    }
  };
  return codec;
}

Result<std::string> ParseResourcePattern(std::string_view text) {
  text = Trim(text);
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("*/.-_").contains(static_cast<char>(letter));
  };
  if (!text.contains('/') || !std::ranges::all_of(text, is_allowed)) {
    return Fail("{} is not the name of an extended resource, such as nvidia.com/gpu or */gpu",
                Quote(text));
  }
  if (std::ranges::count(text, '*') > 1) return Fail("{} has more than one *", Quote(text));
  return std::string(text);
}

Result<std::string> ParseDeviceClass(std::string_view text) {
  text = Trim(text);
  if (text.empty() ||
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") != std::string_view::npos) {
    return Fail("{} is not the name of a DeviceClass, such as gpu.nvidia.com", Quote(text));
  }
  return std::string(text);
}

Result<std::string> ParseExtendedResource(std::string_view text) {
  text = Trim(text);
  if (text.contains('/')) return ParseResourceName(text);
  return Fail("{} is not the name of an extended resource, such as nvidia.com/gpu", Quote(text));
}

Key<Settings> Constant(std::string_view name, const std::string& text) {
  const auto read = [=](const Value& value, Settings& /*out*/, Diagnostics& diagnostics) {
    if (value.text != text) {
      diagnostics.Refuse(value.place, "{}: expected {}, found {}", name, text, Quote(value.text));
    }
  };
  return {.name = name,
          .codec = {.type = "constant",
                    .read = read,
                    .write = [=](const Settings& /*in*/) { return Value::Scalar(text); }},
          .default_value = Value::Scalar(text)};
}

// The loader follows these before it reads the other keys.
Key<Settings> ForLoader(std::string_view name, const std::string& type) {
  return {
      .name = name,
      .codec = {.type = type,
                .read = [](const Value& /*value*/, Settings& /*out*/, Diagnostics& /*unused*/) {},
                .write = [](const Settings& /*in*/) { return Value{}; }}};
}

const std::vector<Key<Settings>>& FileKeys() {
  static const std::vector<Key<Settings>> keys = {
      Constant("apiVersion", "fairlead.io/v1"),
      Constant("kind", "SchedulerConfig"),
      Field("schedulerNames", &Settings::scheduler_names, Names()),
      Field("identity", &Settings::identity,
            Choice<Identity>({{"namespace", Identity::kNamespace},
                              {"serviceAccount", Identity::kServiceAccount}})),
      Field("nodePolicy", &Settings::node_policy,
            Choice<NodePolicy>({{"auto", NodePolicy::kAuto},
                                {"spread", NodePolicy::kSpread},
                                {"pack", NodePolicy::kPack}})),
      Field("accelerators", &Settings::accelerators,
            ListOf(Text("patterns", ParseResourcePattern))),
      Field("deviceClasses", &Settings::device_classes,
            MapOf("class", ParseDeviceClass, Text("resource", ParseExtendedResource))),
      Field("cpu", &Settings::cpu, CpuRecord()),
      Field("nodePools", &Settings::node_pools, NodePools()),
      Field("locality", &Settings::locality, LocalityRecord()),
      Field("topology", &Settings::topology, TopologyRecord()),
      Field("reservations", &Settings::reservations, ReservationsRecord()),
      Field("gangTimeout", &Settings::gang_timeout, Time(std::chrono::milliseconds(1))),
      Field("preemption", &Settings::preemption, PreemptionRecord()),
      Field("history", &Settings::history, HistoryRecord()),
      Field("autoscalerVisiblePods", &Settings::autoscaler_visible_pods, Integer()),
      Field("calculator", &Settings::calculator,
            Choice<Calculator>(
                {{"dominant", Calculator::kDominant}, {"memory", Calculator::kMemory}})),
      Field("minimumAllocation", &Settings::minimum_allocation, PodSize()),
      Field("maxMasterShare", &Settings::max_master_share, OrUnlimited(Fraction())),
      Field("maxRunningAppsPerUser", &Settings::max_running_apps_per_user, OrUnlimited(Integer())),
      Field("maxRunningAppsByUser", &Settings::max_running_apps_by_user, ByUser(Integer())),
      Field("placement", &Settings::placement, ListOf(PlacementRecord())),
      Field("createdQueue", &Settings::created_queue, Rules()),
      Field("maxCreatedQueues", &Settings::max_created_queues, Integer()),
      Field("createdQueueIdleTimeout", &Settings::created_queue_idle_timeout, Time()),
      ForLoader("queuesFrom", "path"),
      ForLoader("yarnSite", "path"),
      ForLoader("importLifetimes", "boolean"),
      Root(),
      RootChildren(),
  };
  return keys;
}

}  // namespace

void ReadSettings(const Value& document, Settings& settings, Diagnostics& diagnostics) {
  ReadKeys(FileKeys(), document, settings, diagnostics);
}

Value WriteSettings(const Settings& settings) { return WriteKeys(FileKeys(), settings); }
Value WriteRules(const QueueRules& rules) { return WriteKeys(RuleKeys(), rules); }
Value WriteShares(const PoolRules& shares) { return WriteKeys(PoolKeys(), shares); }
Value WritePool(const NodePoolSettings& pool) { return NodePoolRecord().write(pool); }

std::vector<KeyDescription> DescribeFileKeys() { return Describe(FileKeys()); }
std::vector<KeyDescription> DescribeQueueKeys() { return Describe(QueueKeys()); }
std::vector<KeyDescription> DescribePoolKeys() { return Describe(PoolKeys()); }

}  // namespace fairlead::config
