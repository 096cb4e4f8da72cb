#pragma once

#include <string>

#include "pkg/base/time.h"
#include "pkg/core/objects.h"
#include "pkg/kube/client.h"

namespace fairlead::kube {

// Texts that are too long for the API are cut.
struct Event {
  std::string reason;  // In UpperCamelCase.
  std::string note;
  bool warning = true;
  std::string instance = "fairlead";  // The replica that reports it.
  TimePoint time;
  std::string api_version = "v1";  // These two are of the object that it is about.
  std::string kind = "Pod";
};
[[nodiscard]] ApiResult<> CreateEvent(Client& client, const PodRef& about, const Event& event);

}  // namespace fairlead::kube
