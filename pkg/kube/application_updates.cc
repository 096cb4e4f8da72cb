#include "pkg/kube/application_updates.h"

#include <string>
#include <utility>

#include "pkg/base/overloaded.h"
#include "pkg/json/writer.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {
namespace {

using json::Array;
using json::Object;

// New fields may be added under the same version, since readers ignore what they do not know.
constexpr int64_t kOverridesVersion = 1;
constexpr size_t kLongestRequest = 1024;

// What `decode` makes of a JSON object, unless anything about it is wrong.
template <class T>
std::optional<T> Parse(std::string_view text, const auto& decode) {
  if (text.empty()) return std::nullopt;
  const Result<json::Document> document = json::Document::Parse(std::string(text));
  if (!document) return std::nullopt;
  Result<T> decoded = document->root().Checked(decode(document->root()));
  return decoded ? std::optional(std::move(*decoded)) : std::nullopt;
}

template <class T>
std::shared_ptr<const T> Shared(std::optional<T> value) {
  return value ? std::make_shared<const T>(std::move(*value)) : nullptr;
}

std::string_view ConditionMessage(json::Value pod, std::string_view type) {
  const std::optional<json::Value> condition = FindItem(pod["status"]["conditions"], "type", type);
  return condition ? (*condition)["message"].View() : "";
}

Object WithCondition(std::string_view type, const Object& message) {
  return {{"conditions",
           Array{Object{{"type", type}, {"status", "True"}, {"message", message.ToString()}}}}};
}

Object Encode(const Overrides& overrides) {
  Object stored{{"version", kOverridesVersion},
                {"application", overrides.application},
                {"generation", overrides.generation}};
  if (!overrides.queue.empty())
    stored.Add("queue", overrides.queue).Add("formerQueues", Array::Of(overrides.former_queues));
  if (overrides.moved_by_administrator) stored.Add("byAdministrator", true);
  if (overrides.least_priority != Overrides{}.least_priority)
    stored.Add("leastPriority", overrides.least_priority);
  if (overrides.most_priority != Overrides{}.most_priority)
    stored.Add("mostPriority", overrides.most_priority);
  return stored;
}

Object Encode(const UpdateRequest& request) {
  Object stored{{"id", request.id}};
  std::visit(
      Overloaded{[&](const UpdateRequest::Move& move) { stored.Add("queue", move.queue); },
                 [&](UpdateRequest::SetPriority set) { stored.Add("priority", set.priority); }},
      request.what);
  return stored;
}

// A write to a pod's status can change its annotations too.
ApiResult<Version> Write(Client& client, std::string_view operation, const PodRef& pod,
                         const Object& annotations, const Object& status) {
  Object metadata{{"uid", pod.uid}};
  if (!annotations.empty()) metadata.Add("annotations", annotations);
  Object patch{{"metadata", metadata}};
  if (!status.empty()) patch.Add("status", status);
  return PatchPod(client, operation, pod, status.empty() ? "" : "/status", patch);
}

}  // namespace

std::shared_ptr<const Overrides> ReadOverrides(json::Value pod) {
  return Shared(Parse<Overrides>(ConditionMessage(pod, keys::kOverrides), [](json::Value stored) {
    if (stored["version"].Int() != kOverridesVersion) stored.Reject("another version");
    Overrides overrides{
        .application = stored["application"].Required().Text(),
        .generation = ReadInt32(stored["generation"]),
        .queue = stored["queue"].Text(),
        .moved_by_administrator = stored["byAdministrator"].Bool(),
        .least_priority = ReadInt32(stored["leastPriority"], Overrides{}.least_priority),
        .most_priority = ReadInt32(stored["mostPriority"], Overrides{}.most_priority)};
    if (!overrides.queue.empty()) overrides.former_queues = ReadStrings(stored["formerQueues"]);
    return overrides;
  }));
}

std::shared_ptr<const UpdateRequest> ReadUpdateRequest(json::Value pod) {
  std::string_view text = ConditionMessage(pod, keys::kRequest);
  const bool by_administrator = !text.empty();
  if (!by_administrator) text = pod["metadata"]["annotations"][keys::kRequest].View();
  if (text.size() > kLongestRequest) return nullptr;
  return Shared(Parse<UpdateRequest>(text, [&](json::Value stored) {
    UpdateRequest request{.id = stored["id"].Text(), .by_administrator = by_administrator};
    if (stored["priority"].Exists()) {
      request.what = UpdateRequest::SetPriority{ReadInt32(stored["priority"])};
    } else {
      request.what = UpdateRequest::Move{stored["queue"].Required().Text()};
    }
    return request;
  }));
}

std::optional<UpdateAnswer> ReadUpdateAnswer(json::Value pod) {
  return Parse<UpdateAnswer>(
      pod["metadata"]["annotations"][keys::kAnswer].View(), [](json::Value stored) {
        return UpdateAnswer{stored["id"].Text(), stored["accepted"].Bool(),
                            stored["message"].Text(), stored["generation"].Int()};
      });
}

ApiResult<Version> PutUpdateRequest(Client& client, const PodRef& pod,
                                    const UpdateRequest& request) {
  if (request.by_administrator)
    return Write(client, "request", pod, {}, WithCondition(keys::kRequest, Encode(request)));
  return Write(client, "request", pod, {{keys::kRequest, Encode(request).ToString()}}, {});
}

ApiResult<Version> EndUpdateRequest(Client& client, const PodRef& pod, bool by_administrator,
                                    const std::optional<UpdateAnswer>& answer) {
  Object annotations;
  Object status;
  if (answer) {
    const Object stored{{"id", answer->id},
                        {"accepted", answer->accepted},
                        {"message", answer->message},
                        {"generation", answer->generation}};
    annotations.Add(keys::kAnswer, stored.ToString());
  }
  if (by_administrator) {
    status.Add("conditions", Array{Object{{"$patch", "delete"}, {"type", keys::kRequest}}});
  } else {
    annotations.Add(keys::kRequest, nullptr);
  }
  return Write(client, "answer", pod, annotations, status);
}

ApiResult<Version> RecordOverrides(Client& client, const PodRef& pod,
                                   const action::RecordOverrides& record) {
  Object annotations;
  if (record.charge) annotations.Add(keys::kCharge, FormatCharge(*record.charge));
  return Write(client, "record_overrides", pod, annotations,
               WithCondition(keys::kOverrides, Encode(*record.overrides)));
}

}  // namespace fairlead::kube
