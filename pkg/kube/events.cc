#include "pkg/kube/events.h"

#include <format>
#include <random>

#include "pkg/base/utf8.h"
#include "pkg/json/writer.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/keys.h"
#include "pkg/kube/paths.h"

namespace fairlead::kube {
namespace {

using json::Object;

constexpr size_t kLongestEventField = 128;
constexpr size_t kLongestEventNote = 1024;

}  // namespace

ApiResult<> CreateEvent(Client& client, const PodRef& about, const Event& event) {
  // Named here rather than by the server, so that a repeated attempt makes no second Event.
  const std::string name = std::format(
      "fairlead-{:x}-{:08x}", event.time.time_since_epoch().count(), std::random_device{}());
  const Object regarding{{"apiVersion", event.api_version},
                         {"kind", event.kind},
                         {"namespace", about.ns},
                         {"name", about.name},
                         {"uid", about.uid}};
  const Object body{{"apiVersion", "events.k8s.io/v1"},
                    {"kind", "Event"},
                    {"metadata", Object{{"name", name}, {"namespace", about.ns}}},
                    {"regarding", regarding},
                    {"eventTime", FormatMicroTime(event.time)},
                    {"type", event.warning ? "Warning" : "Normal"},
                    {"reportingController", keys::kEventSource},
                    {"reportingInstance", Truncate(event.instance, kLongestEventField)},
                    {"action", "Scheduling"},
                    {"reason", Truncate(event.reason, kLongestEventField)},
                    {"note", Truncate(event.note, kLongestEventNote)}};
  const ApiResult<std::string> written =
      client.Send({.operation = "create_event",
                   .method = "POST",
                   .target = CollectionPath("events.k8s.io/v1", about.ns, "events"),
                   .body = body.ToString()});
  if (written || written.error().kind == ApiError::Kind::kConflict) return {};
  return std::unexpected(written.error());
}

}  // namespace fairlead::kube
