#include "pkg/kube/event_reader.h"

#include "pkg/http/status.h"
#include "pkg/json/reader.h"
#include "pkg/kube/decode/fields.h"

namespace fairlead::kube {

bool NeedsNewList(int64_t status, std::string_view cause) {
  return status == http::kGone || cause == kVersionTooLarge;
}

Result<> EventReader::Receive(std::string_view data) {
  std::string& line = unfinished_line_;
  for (size_t end = 0; (end = data.find('\n')) != std::string_view::npos;) {
    line += data.substr(0, end);
    data.remove_prefix(end + 1);
    if (line.empty()) continue;
    if (Result<> applied = Apply(std::exchange(line, {})); !applied) return applied;
  }
  line += data;
  if (line.size() <= kMaxEventBytes) return {};
  return Lost({std::format("an event is over {} bytes", kMaxEventBytes)});
}

Result<> EventReader::Apply(std::string line) {
  const Result<json::Document> document = json::Document::Parse(std::move(line), "WatchEvent");
  if (!document) return Lost(document.error());
  const std::string_view type = document->root()["type"].Required().View();
  const json::Value object = document->root()["object"];
  if (type == "ERROR") return Refused(object);

  const json::Value metadata = object["metadata"];
  const std::string_view version = metadata["resourceVersion"].Required().View();
  const std::string key = type == "DELETED" ? feed_.kind().key(metadata) : "";
  if (const Result<> checked = object.Check(); !checked) return Lost(checked.error());

  on_event_();
  if (type == "ADDED" || type == "MODIFIED") feed_.Put(object);
  if (type == "DELETED") feed_.Remove(key);
  version_ = version;
  return {};
}

Result<> EventReader::Refused(json::Value status) {
  const bool too_new =
      FindItem(status["details"]["causes"], "reason", kVersionTooLarge).has_value();
  if (NeedsNewList(status["code"].Int(), too_new ? kVersionTooLarge : "")) version_.clear();
  return Fail("status {}: {}", status["code"].Int(), status["message"].View());
}

// An event could not be read. It may have been a deletion, so only a new list is safe.
std::unexpected<Error> EventReader::Lost(Error error) {
  version_.clear();
  return std::unexpected(std::move(error));
}

}  // namespace fairlead::kube
