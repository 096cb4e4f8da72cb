#include "pkg/core/queues/queue_choice.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <format>
#include <optional>
#include <span>
#include <utility>

#include "pkg/base/result.h"
#include "pkg/base/text.h"

namespace fairlead {
namespace {

constexpr std::string_view kRootPrefix = "root.";
constexpr std::string_view kSpecified = "%specified";
constexpr size_t kMaxPathLength = 253;
constexpr size_t kMaxDepth = 16;  // Levels below root.
constexpr size_t kCandidatesListed = 8;

bool IsNameLetter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '_' ||
         letter == '@' || static_cast<unsigned char>(letter) >= 0x80;
}

// A user's, group's or application's name as one component of a path.
std::string AsComponent(std::string_view name) {
  std::string component;
  for (const char letter : name) {
    if (letter == '.') {
      component += "_dot_";
    } else {
      component += IsNameLetter(letter) ? letter : '_';
    }
  }
  return component;
}

bool IsWellFormed(std::string_view path) {
  const std::vector<std::string_view> names = Split(path, '.');
  return path.size() <= kMaxPathLength && names.size() - 1 <= kMaxDepth &&
         std::ranges::all_of(names, [](std::string_view name) {
           return !name.empty() && std::ranges::all_of(name, IsNameLetter);
         });
}

bool IsListed(std::span<const std::string> list, std::string_view name) {
  return std::ranges::contains(list, name) || std::ranges::contains(list, std::string_view("*"));
}

bool AnyIsListed(std::span<const std::string> list, std::span<const std::string> names) {
  return std::ranges::contains(list, std::string_view("*")) ||
         std::ranges::find_first_of(list, names) != list.end();
}

class Chooser {
 public:
  Chooser(const Submitter& submitter, const QueueTree& tree, const Settings& settings)
      : who_(submitter), tree_(tree), settings_(settings) {}

  Result<std::string> Choose() const {
    return Permitted(settings_.placement.empty() ? ByDefault() : ByRules());
  }

  Result<std::string> ChooseNamed(bool by_administrator) const {
    const Result<const Queue*> named = Resolve(who_.queue, /*declared_only=*/true);
    if (!named) return std::unexpected(named.error());
    if (*named != nullptr && (by_administrator || !(*named)->leaf))
      return Permitted(AsLeaf(**named));
    const std::string wanted = *named != nullptr ? (*named)->path : FullPath(who_.queue);
    Result<std::string> placed = Choose();
    if (!placed || *placed == wanted) return placed;
    if (FindLive(wanted) == nullptr) return Unknown(who_.queue);
    return Fail("placement gives user {} the queue {}, and not {}{}", who_.user, *placed, wanted,
                *named != nullptr ? "; only an administrator may move it there" : "");
  }

 private:
  Result<std::string> Permitted(Result<std::string> path) const {
    if (!path) return path;
    const Queue* queue = FindLive(*path);
    if (!MaySubmit(queue != nullptr ? *queue : tree_.NearestAncestor(*path))) {
      return Fail("user {} may not submit to queue {}", who_.user, *path);
    }
    return path;
  }

  Result<std::string> ByDefault() const {
    const std::string own = std::format("root.{}", who_.ns);
    const Queue* own_queue = FindLive(own);
    const bool own_is_declared = own_queue != nullptr && own_queue->declared != nullptr;
    const Queue* fallback = FindLive("root.default");
    const bool has_fallback =
        fallback != nullptr && fallback->declared != nullptr && fallback->leaf;
    if (who_.queue.empty()) {
      if (has_fallback && !(own_is_declared && own_queue->leaf)) return fallback->path;
      return own_queue != nullptr ? AsLeaf(*own_queue) : Creatable(own, false);
    }
    const Result<const Queue*> named = Resolve(who_.queue, /*declared_only=*/true);
    if (!named) return std::unexpected(named.error());
    if (*named != nullptr) return AsLeaf(**named);
    if (has_fallback || FullPath(who_.queue) != own) return Unknown(who_.queue);
    return own_queue != nullptr ? AsLeaf(*own_queue) : Creatable(own, false);
  }

  Result<std::string> ByRules() const {
    std::optional<Error> missed;  // Why the queue that the pod asked for was passed over.
    for (const PlacementRule& rule : settings_.placement) {
      if (!Applies(rule)) continue;
      if (rule.queue.empty()) break;
      const std::optional<std::string> target = Expand(rule);
      if (!target) continue;
      const Result<const Queue*> found = Resolve(*target, /*declared_only=*/false);
      if (!found) return std::unexpected(found.error());
      Result<std::string> path = Follow(rule, *target, *found);
      const bool names_a_parent = *found != nullptr && !(*found)->leaf && rule.queue == kSpecified;
      if (path || rule.required || names_a_parent) return path;
      if (!missed || rule.queue == kSpecified) missed = path.error();
    }
    if (missed) return std::unexpected(*missed);
    return Fail("no placement rule gives user {} a queue", who_.user);
  }

  Result<std::string> Follow(const PlacementRule& rule, std::string_view target,
                             const Queue* found) const {
    // A queue that was created for someone else is not one that a rule may merely find.
    if (found != nullptr && (found->declared != nullptr || rule.create)) return AsLeaf(*found);
    return rule.create ? Creatable(FullPath(target), rule.create_parents) : Unknown(target);
  }

  [[nodiscard]] bool Applies(const PlacementRule& rule) const {
    return (rule.users.empty() || IsListed(rule.users, who_.user)) &&
           (rule.groups.empty() || AnyIsListed(rule.groups, who_.groups)) &&
           (rule.applications.empty() || IsListed(rule.applications, who_.application) ||
            IsListed(rule.applications, BareApplication()));
  }

  // "job/etl" is known to rules as "etl".
  [[nodiscard]] std::string_view BareApplication() const {
    return std::string_view(who_.application).substr(who_.application.find('/') + 1);
  }

  [[nodiscard]] std::string SecondaryGroup() const {
    for (size_t i = 1; i < who_.groups.size(); ++i) {
      std::string name = AsComponent(who_.groups[i]);
      if (std::ranges::any_of(tree_.Named(name), &Queue::declared)) return name;
    }
    return "";
  }

  [[nodiscard]] std::optional<std::string> Expand(const PlacementRule& rule) const {
    const bool unspecified = rule.default_is_unspecified && who_.queue == "default";
    const std::array<std::pair<std::string_view, std::string>, 6> values = {{
        {kSpecified, unspecified ? "" : who_.queue},
        {"%namespace", who_.ns},
        {"%user", AsComponent(who_.user)},
        {"%primary_group", who_.groups.empty() ? "" : AsComponent(who_.groups.front())},
        {"%secondary_group", SecondaryGroup()},
        {"%application", AsComponent(BareApplication())},
    }};
    std::string target;
    for (std::string_view rest = rule.queue; !rest.empty();) {
      const auto* variable = std::ranges::find_if(
          values, [&](const auto& candidate) { return rest.starts_with(candidate.first); });
      if (variable == values.end()) {
        target += rest.front();
        rest.remove_prefix(1);
        continue;
      }
      if (variable->second.empty()) return std::nullopt;
      target += variable->second;
      rest.remove_prefix(variable->first.size());
    }
    return target;
  }

  static std::string FullPath(std::string_view name) {
    if (name == "root" || name.starts_with(kRootPrefix)) return std::string(name);
    return std::format("root.{}", name);
  }

  [[nodiscard]] const Queue* FindLive(std::string_view path) const {
    const Queue* queue = tree_.Find(path);
    return queue == nullptr || queue->draining ? nullptr : queue;
  }

  // Null if there is no such queue. Only declared queues are found by their last component, so that
  // a name means the same whichever queues happen to have been created.
  Result<const Queue*> Resolve(std::string_view name, bool declared_only) const {
    std::vector<std::string> paths;
    for (const Queue* queue : tree_.Named(name)) {
      if (queue->declared != nullptr) paths.push_back(queue->path);
    }
    if (paths.size() > 1) {
      std::ranges::sort(paths);
      return Fail("queue name \"{}\" is ambiguous; use one of {}", name, Listing(std::move(paths)));
    }
    const Queue* queue = FindLive(paths.empty() ? FullPath(name) : paths.front());
    return queue != nullptr && declared_only && queue->declared == nullptr ? nullptr : queue;
  }

  Result<std::string> AsLeaf(const Queue& queue) const {
    if (queue.leaf) return queue.path;
    return Fail("queue {} is a parent, and pods go in leaves{}", queue.path,
                Suggestions(queue.path, queue.path + "."));
  }

  Result<std::string> Creatable(const std::string& path, bool with_parents) const {
    if (!IsWellFormed(path)) return Fail("\"{}\" is not a valid queue path", path);
    const Queue& above = tree_.NearestAncestor(path);
    if (above.leaf) return Fail("queue {} cannot be created below leaf {}", path, above.path);
    const bool needs_parents = path.rfind('.') != above.path.size();
    const Queue* declared = &above;
    while (declared->declared == nullptr) declared = declared->parent;
    const std::optional<int64_t> most = declared->declared->max_created_children;
    if (most == 0 || (needs_parents && !with_parents)) return Unknown(path);
    if (most && above.created_children >= *most) {
      return Fail("queue {} cannot be created: {} has its maximum of {} created queues", path,
                  above.path, *most);
    }
    if (tree_.created_queues() >= settings_.max_created_queues) {
      return Fail("queue {} cannot be created: the maximum of {} created queues is reached", path,
                  settings_.max_created_queues);
    }
    return path;
  }

  [[nodiscard]] bool MaySubmit(const Queue& queue) const {
    bool restricted = false;
    for (const Queue* at = &queue; at != nullptr; at = at->parent) {
      const std::optional<Acl>& acl = at->rules.submit_acl;
      if (!acl) continue;
      if (IsListed(acl->users, who_.user) || AnyIsListed(acl->groups, who_.groups)) return true;
      restricted = true;
    }
    return !restricted;
  }

  [[nodiscard]] std::unexpected<Error> Unknown(std::string_view name) const {
    const Queue* gone = tree_.Find(FullPath(name));
    for (const Queue* namesake : tree_.Named(name)) {
      if (namesake->draining) gone = namesake;
    }
    if (gone != nullptr && gone->draining) {
      return Fail("queue {} was deleted and is draining{}", gone->path, Suggestions(name, ""));
    }
    if (settings_.placement.empty() && settings_.root.children.empty()) {
      return Fail("unknown queue \"{}\"; namespace {} can use only root.{}", name, who_.ns,
                  who_.ns);
    }
    return Fail("unknown queue \"{}\"{}", name, Suggestions(name, ""));
  }

  // The declared leaves below `prefix` that the submitter may use, nearest to `name` first.
  [[nodiscard]] std::string Suggestions(std::string_view name, std::string_view prefix) const {
    std::vector<std::string> paths;
    for (const Queue* leaf : tree_.LeavesNearest(name.substr(0, kMaxPathLength))) {
      if (leaf->rules.stopped || !leaf->path.starts_with(prefix) || !MaySubmit(*leaf)) continue;
      paths.push_back(leaf->path);
      if (paths.size() > kCandidatesListed) break;
    }
    if (paths.empty()) return "";
    return "; candidates: " + Listing(std::move(paths));
  }

  static std::string Listing(std::vector<std::string> paths) {
    if (paths.size() > kCandidatesListed) {
      paths.resize(kCandidatesListed);
      paths.emplace_back("...");
    }
    return Join(paths, ", ");
  }

  const Submitter& who_;
  const QueueTree& tree_;
  const Settings& settings_;
};

Refusal AsNoQueue(Error error) { return {Cause::kNoQueue, std::move(error.message)}; }

}  // namespace

Submitter SubmitterOf(const PodInfo& pod, const NamespaceInfo& ns, Identity identity) {
  std::string user = ns.user.empty() ? pod.ref.ns : ns.user;
  if (identity == Identity::kServiceAccount) {
    user += "/" + (pod.service_account.empty() ? "default" : pod.service_account);
  }
  return {.ns = pod.ref.ns,
          .user = std::move(user),
          .groups = ns.groups,
          .application = pod.application,
          .queue = pod.spec.queue.empty() ? ns.queue : pod.spec.queue};
}

std::expected<std::string, Refusal> ChooseQueue(const Submitter& submitter, const QueueTree& tree,
                                                const Settings& settings) {
  return Chooser(submitter, tree, settings).Choose().transform_error(AsNoQueue);
}

std::expected<std::string, Refusal> ChooseNamedQueue(const Submitter& submitter,
                                                     bool by_administrator, const QueueTree& tree,
                                                     const Settings& settings) {
  return Chooser(submitter, tree, settings)
      .ChooseNamed(by_administrator)
      .transform_error(AsNoQueue);
}

bool Names(std::string_view name, std::string_view path) {
  return name == path || name == path.substr(path.find('.') + 1) ||
         name == path.substr(path.rfind('.') + 1);
}

}  // namespace fairlead
