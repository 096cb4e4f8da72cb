#pragma once

#include "pkg/aggregated/app_index.h"
#include "pkg/aggregated/query.h"
#include "pkg/aggregated/status.h"
#include "pkg/api/reader.h"
#include "pkg/json/writer.h"

namespace fairlead::aggregated {

// The object, list or Table that `query` asks for. With a selector, a page can be short or empty
// and not the last, as Kubernetes allows.
[[nodiscard]] Answer<json::Object> ReadObjects(const Query& query, api::Reader& reader,
                                               AppIndex& apps);

}  // namespace fairlead::aggregated
