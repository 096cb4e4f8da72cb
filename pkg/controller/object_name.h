#pragma once

#include <string>
#include <string_view>

#include "pkg/base/result.h"

namespace fairlead::controller {

struct ObjectName {
  std::string ns;
  std::string name;

  [[nodiscard]] static Result<ObjectName> Parse(std::string_view text);  // "NAMESPACE/NAME".
  [[nodiscard]] std::string ToString() const { return ns + '/' + name; }
};

}  // namespace fairlead::controller
