#include "pkg/core/watch/gang_sizes.h"

#include <algorithm>
#include <chrono>
#include <format>

#include "pkg/core/names.h"

namespace fairlead {

bool HasGangToRead(const PodInfo& pod, const Queue& leaf) {
  const Boxed<GangSource>& source = pod.spec.gang_source;
  return source && (!source->is_inferred || leaf.rules.infer_gang_size.value_or(false));
}

std::expected<GangDefinition, Refusal> GangSizes::For(Pod& pod, const Queue& leaf, TimePoint now) {
  PendingState& pending = *pod.pending;
  const SchedulingSpec& spec = pending.info.spec;
  if (!spec.gang_source || !HasGangToRead(pending.info, leaf)) {
    pending.reads_gang.Leave();
    return GangDefinition{spec.gang_size};
  }
  const GangSource& source = *spec.gang_source;
  const std::string name = std::format("its {} {}", GangSourceName(source.kind), source.name);
  const Refusal unread{Cause::kNotActive, name + " has not been read yet"};
  if (!outbox_.IsOpen()) return std::unexpected(unread);

  const Key key(pod.ref.ns, source);
  Object& object = objects_[key];
  const bool is_new = object.pods.empty();  // The name may be another job's by now.
  object.pods.Add(pod, pending.reads_gang);
  if (is_new) {
    object.key = key;
    object.first_asked = now;
    object.definition.reset();
    object.is_missing = false;
    Ask(object, now);
  }
  if (object.definition) return *object.definition;
  return std::unexpected(object.is_missing ? Refusal{Cause::kGang, name + " does not exist"}
                                           : unread);
}

std::vector<Pod*> GangSizes::Read(const std::string& ns, const GangSource& source,
                                  const GangReading& reading) {
  const auto entry = objects_.find({ns, source});
  if (entry == objects_.end()) return {};
  Object& object = entry->second;
  const auto before = std::pair(object.definition, object.is_missing);
  if (reading) {
    object.definition = *reading;
  } else if (reading.error() == GangUnread::kMissing && source.IsPodGroup()) {
    object.is_missing = true;  // It is often created together with its pods.
  } else if (!object.definition) {
    object.definition = GangDefinition{source.size_if_unread};
  }
  if (before.first == object.definition && (before.first || before.second == object.is_missing)) {
    return {};
  }
  return object.pods.Items();
}

std::vector<Pod*> GangSizes::RunTimers(TimePoint now) {
  std::vector<Pod*> changed;
  while (Object* object = reads_.Pop(now)) {
    if (object->pods.empty()) {
      objects_.erase(objects_.find(object->key));
      continue;
    }
    if (!object->definition && now >= object->first_asked + settings_.gang_timeout) {
      object->definition = GangDefinition{object->key.second.size_if_unread};
      object->pods.ForEach([&](Pod& pod) { changed.push_back(&pod); });
    }
    Ask(*object, now);
  }
  return changed;
}

void GangSizes::Ask(Object& object, TimePoint now) {
  constexpr Duration kShortestPause = std::chrono::seconds(1);
  constexpr Duration kLongestPause = std::chrono::minutes(1);
  outbox_.Send(*object.pods.First(), action::ReadGang{object.key.second});
  TimePoint next = now + std::clamp((now - object.first_asked) / 4, kShortestPause, kLongestPause);
  if (!object.definition) next = std::min(next, object.first_asked + settings_.gang_timeout);
  reads_.Add(object, object.next_read, next);
}

}  // namespace fairlead
