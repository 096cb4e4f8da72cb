#include "pkg/controller/object_name.h"

#include <vector>

#include "pkg/base/text.h"

namespace fairlead::controller {

Result<ObjectName> ObjectName::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, '/');
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
    return Fail("\"{}\" is not NAMESPACE/NAME, such as kube-system/fairlead", text);
  }
  return ObjectName{.ns = std::string(parts[0]), .name = std::string(parts[1])};
}

}  // namespace fairlead::controller
