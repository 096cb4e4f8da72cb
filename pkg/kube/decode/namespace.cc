#include <format>
#include <string>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/kube/decode.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/decode/pod_identity.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {
namespace {

// These cannot simply count. The API server picks enrolled namespaces by their labels, and a
// cluster may guard the annotations that give a user's rights, and not the labels.
std::string MisplacedKeys(json::Value labels, json::Value annotations) {
  const auto has = [](json::Value map, std::string_view key) {
    return !Trim(map[key].View()).empty();
  };
  std::vector<std::string> problems;
  for (const std::string_view key : {keys::kUser, keys::kGroups}) {
    if (has(labels, key) && !has(annotations, key))
      problems.push_back(std::format("{} has no effect as a label; make it an annotation", key));
  }
  const std::string_view enrolled = labels[keys::kEnrolled].View();
  if (enrolled.empty() && has(annotations, keys::kEnrolled)) {
    problems.push_back(
        std::format("{} has no effect as an annotation; make it a label", keys::kEnrolled));
  } else if (!enrolled.empty() && enrolled != "true" && Lowercase(enrolled) != "false") {
    problems.push_back(
        std::format(R"({}={} has no effect; write "true")", keys::kEnrolled, enrolled));
  }
  return Join(problems, ". ");
}

}  // namespace

Result<NamespaceInfo> DecodeNamespace(json::Value ns) {
  const json::Value metadata = ns["metadata"];
  const json::Value labels = metadata["labels"];
  const json::Value annotations = metadata["annotations"];
  return ns.Checked(NamespaceInfo{
      .name = metadata["name"].Required().Text(),
      .labels = ReadLabels(labels),
      .queue = std::string(
          FirstGiven({Trim(annotations[keys::kQueue].View()), labels[keys::kQueue].View()})),
      .user = std::string(Trim(annotations[keys::kUser].View())),
      .groups = SplitList(annotations[keys::kGroups].View()),
      .enrolled = labels[keys::kEnrolled].View() == "true",
      .problem = MisplacedKeys(labels, annotations),
  });
}

}  // namespace fairlead::kube
