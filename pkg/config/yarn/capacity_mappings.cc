#include "pkg/config/yarn/capacity_mappings.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <format>
#include <string>
#include <string_view>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/config/queue_tree.h"
#include "pkg/config/values.h"
#include "pkg/json/reader.h"

namespace fairlead::config {
namespace {

enum class Fallback : uint8_t { kSkip, kReject, kPlaceDefault };

struct Mapping {
  std::string type;     // "user", "group" or "application".
  std::string matches;  // "*" is everyone.
  std::string queue;    // Empty rejects.
  bool create = true;
  Fallback fallback = Fallback::kPlaceDefault;
};

struct JsonPolicy {
  std::string_view name;
  std::string_view queue;
  bool takes_parent = true;
};

constexpr auto kJsonPolicies = std::to_array<JsonPolicy>({
    {"specified", "%specified", false},
    {"reject", "", false},
    {"defaultQueue", "%default", false},
    {"user", "%user"},
    {"applicationName", "%application"},
    {"primaryGroup", "%primary_group"},
    {"primaryGroupUser", "%primary_group.%user"},
    {"secondaryGroup", "%secondary_group"},
    {"secondaryGroupUser", "%secondary_group.%user"},
});

Result<Mapping> ParseLegacyMapping(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ':');
  const std::string_view type = Trim(parts[0]);
  if (parts.size() != 3 || (type != "u" && type != "g") || Trim(parts[2]).empty()) {
    return Fail("{} is not u:USER:QUEUE or g:GROUP:QUEUE", Quote(text));
  }
  const std::string_view who = Trim(parts[1]);
  return Mapping{.type = type == "u" ? "user" : "group",
                 .matches = std::string(type == "u" && who == "%user" ? "*" : who),
                 .queue = std::string(Trim(parts[2]))};
}

Result<Mapping> ParseApplicationMapping(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ':');
  if (parts.size() != 2 || Trim(parts[1]).empty()) {
    return Fail("{} is not APPLICATION:QUEUE", Quote(text));
  }
  const std::string_view name = Trim(parts[0]);
  return Mapping{.type = "application",
                 .matches = std::string(name == "%application" ? "*" : name),
                 .queue = std::string(Trim(parts[1]))};
}

std::string JsonTarget(json::Value rule) {
  const std::string_view name = rule["policy"].Required().View();
  if (name == "custom") return rule["customPlacement"].Required().Text();
  if (name == "setDefaultQueue") return rule["value"].Required().Text();
  const auto* policy = std::ranges::find(kJsonPolicies, name, &JsonPolicy::name);
  if (policy == kJsonPolicies.end()) {
    rule["policy"].Reject(std::format("unknown policy {}", Quote(name)));
    return "";
  }
  const std::string_view parent = policy->takes_parent ? rule["parentQueue"].View() : "";
  return std::format("{}{}{}", parent, parent.empty() ? "" : ".", policy->queue);
}

Fallback JsonFallback(json::Value result) {
  if (result.View() == "reject") return Fallback::kReject;
  if (result.View() == "placeDefault") return Fallback::kPlaceDefault;
  if (result.Exists() && result.View() != "skip") {
    result.Reject("expected skip, reject or placeDefault");
  }
  return Fallback::kSkip;
}

Result<Mapping> DecodeJsonMapping(json::Value rule) {
  Mapping mapping{.type = rule["type"].Required().Text(),
                  .matches = rule["matches"].Required().Text(),
                  .queue = JsonTarget(rule),
                  .create = rule["create"].Bool(true),
                  .fallback = JsonFallback(rule["fallbackResult"])};
  if (mapping.type != "user" && mapping.type != "group" && mapping.type != "application") {
    rule["type"].Reject("expected user, group or application");
  }
  return rule.Checked(std::move(mapping));
}

class MappingReader {
 public:
  MappingReader(const Scope& global, const Settings& settings)
      : global_(global), queues_(ListQueues(settings)) {
    for (const DeclaredQueue& queue : queues_) {
      creates_leaves_ = creates_leaves_ || queue.settings->leaf_template;
      creates_parents_ = creates_parents_ || queue.settings->parent_template;
    }
    const DeclaredQueue* fallback = FindQueue(queues_, "default");
    first_default_ = default_ = fallback == nullptr ? "root.default" : fallback->path;
  }

  // The queue that a pod names goes first, unless the mappings override it.
  std::vector<PlacementRule> Read(Files& files) && {
    const Setting* format = global_["mapping-rule-format"];
    if (format == nullptr || format->value() == "legacy") {
      ReadList(global_["queue-mappings"], ParseLegacyMapping);
      ReadList(global_->TakeUnlessBlank("yarn.scheduler.queue-placement-rules.app-name"),
               ParseApplicationMapping);
    } else if (format->value() == "json") {
      ReadJsonSource(files);
    } else {
      global_->Refuse(format, "expected legacy or json");
    }
    const bool overrides = global_->Flag(global_["queue-mappings-override.enable"]).value_or(false);
    rules_.insert(overrides ? rules_.end() : rules_.begin(), {.queue = "%specified",
                                                              .create = creates_leaves_,
                                                              .create_parents = creates_parents_,
                                                              .required = true,
                                                              .default_is_unspecified = true});
    rules_.push_back({.queue = first_default_, .required = true});
    return std::move(rules_);
  }

 private:
  void ReadList(const Setting* setting, Result<Mapping> (*parse)(std::string_view)) {
    if (setting == nullptr) return;
    for (const std::string& item : SplitList(setting->value())) Add(parse(item), *setting);
  }

  void ReadJsonSource(Files& files) {
    const Setting* inline_rules = global_["mapping-rule-json"];
    const Setting* path = global_["mapping-rule-json-file"];
    if (inline_rules != nullptr) {
      global_->Ignore(path, "mapping-rule-json takes precedence");
      ReadJson(inline_rules->raw_value, *inline_rules);
    } else if (path != nullptr) {
      const auto folder = std::filesystem::path(path->place.file).parent_path();
      if (const File* file = files.Read(folder / path->value(), path->place)) {
        ReadJson(file->text, *path);
      }
    }
  }

  void ReadJson(std::string text, const Setting& setting) {
    const Result<json::Document> document = json::Document::Parse(std::move(text));
    if (!document) {
      global_->Refuse(&setting, document.error().message);
      return;
    }
    for (const json::Value rule : document->root()["rules"].Required().Items()) {
      WarnOfUnknownFields(rule, setting);
      const Result<Mapping> mapping = DecodeJsonMapping(rule);
      if (!mapping || rule["policy"].View() != "setDefaultQueue") {
        Add(mapping, setting);
      } else if (mapping->matches == "*") {
        default_ = mapping->queue;
      } else {
        global_->Warn(&setting, std::format("setDefaultQueue for {} is ignored: it must match *",
                                            Quote(mapping->matches)));
      }
    }
    if (const Result<> checked = document->root().Check(); !checked) {
      global_->Refuse(&setting, checked.error().message);
    }
  }

  void WarnOfUnknownFields(json::Value rule, const Setting& setting) const {
    constexpr auto kFields =
        std::to_array<std::string_view>({"type", "matches", "policy", "parentQueue", "create",
                                         "value", "customPlacement", "fallbackResult"});
    for (const json::Value field : rule.Members()) {
      if (!std::ranges::contains(kFields, field.Key())) {
        global_->Warn(&setting, std::format("unknown field {} is ignored", Quote(field.Key())));
      }
    }
  }

  void Add(const Result<Mapping>& mapping, const Setting& setting) {
    Result<PlacementRule> rule = mapping.and_then([&](const Mapping& m) { return ToRule(m); });
    if (!rule) {
      global_->Refuse(&setting, rule.error().message);
      return;
    }
    if (mapping->type == "group" && mapping->matches == "*") {
      global_->Warn(&setting, "as in YARN, * matches no group, so that rule is ignored");
      return;
    }
    const bool is_fixed = !rule->queue.contains('%');
    const DeclaredQueue* target = is_fixed ? FindQueue(queues_, rule->queue) : nullptr;
    const bool cannot_fail = rule->queue.empty() || (target && target->settings->IsLeaf());
    if (cannot_fail) rule->create = rule->create_parents = false;
    if (const auto why = WhyRuleFindsNoLeaf(queues_, *rule)) global_->Tolerate(&setting, *why);
    rules_.push_back(*rule);
    if (cannot_fail || mapping->fallback == Fallback::kSkip) return;
    const bool rejects = mapping->fallback == Fallback::kReject;
    rules_.push_back({.users = rule->users,
                      .groups = rule->groups,
                      .applications = rule->applications,
                      .queue = rejects ? "" : default_,
                      .required = !rejects});
    if (!rejects && !ParseQueuePattern(default_)) {
      global_->Refuse(&setting, std::format("{} cannot be the default queue", Quote(default_)));
    }
  }

  [[nodiscard]] Result<PlacementRule> ToRule(const Mapping& mapping) const {
    PlacementRule rule{.create = mapping.create && creates_leaves_,
                       .create_parents = mapping.create && creates_parents_,
                       .default_is_unspecified = mapping.queue.contains("%specified")};
    if (mapping.matches != "*") {
      const Result<std::string> name = ParseName(mapping.matches);
      if (!name) return std::unexpected(name.error());
      if (mapping.type == "user") rule.users = {*name};
      if (mapping.type == "group") rule.groups = {*name};
      if (mapping.type == "application") rule.applications = {*name};
    }
    if (mapping.queue.empty()) return rule;
    return ParseQueuePattern(Expand(mapping.queue)).transform([&](std::string queue) {
      rule.queue = std::move(queue);
      return rule;
    });
  }

  // In "parent.%user", the parent may be a short name for a queue at any depth.
  [[nodiscard]] std::string Expand(std::string queue) const {
    constexpr std::string_view kDefault = "%default";
    if (const size_t at = queue.find(kDefault); at != std::string::npos) {
      queue.replace(at, kDefault.size(), default_);
    }
    const size_t dot = queue.find('.');
    const DeclaredQueue* first = FindQueue(queues_, std::string_view(queue).substr(0, dot));
    return first == nullptr ? queue : queue.replace(0, dot, first->path);
  }

  const Scope& global_;
  std::vector<DeclaredQueue> queues_;
  bool creates_leaves_ = false;
  bool creates_parents_ = false;
  std::string first_default_;
  std::string default_;  // As setDefaultQueue has left it.
  std::vector<PlacementRule> rules_;
};

}  // namespace

std::vector<PlacementRule> ReadMappings(const Scope& global, const Settings& settings,
                                        Files& files) {
  return MappingReader(global, settings).Read(files);
}

}  // namespace fairlead::config
