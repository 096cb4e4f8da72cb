#pragma once

#include <string>

#include "pkg/base/text.h"

namespace fairlead::aggregated {

// The JSON that tells the API server and kubectl what is served, by path.
[[nodiscard]] StringMap<std::string> DiscoveryDocuments();

}  // namespace fairlead::aggregated
