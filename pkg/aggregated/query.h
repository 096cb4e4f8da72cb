#pragma once

// What a request for objects asks for.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pkg/aggregated/kinds.h"
#include "pkg/aggregated/status.h"
#include "pkg/http/server.h"
#include "pkg/resource/selector.h"

namespace fairlead::aggregated {

inline constexpr std::string_view kNameField = "metadata.name";
inline constexpr std::string_view kNamespaceField = "metadata.namespace";
inline constexpr std::string_view kStatusPrefix = "status.";

// How much of its object each row of a Table carries.
enum class RowObject : uint8_t { kNone, kMetadata, kWhole };

struct Query {
  const Kind* kind = nullptr;
  std::string ns;    // Empty for all namespaces.
  std::string name;  // Empty for a list.
  Selector labels;
  Selector fields;
  size_t limit = SIZE_MAX;
  std::optional<std::vector<std::string>> after;  // The key in the continue token.
  std::optional<RowObject> table;                 // None asks for the objects themselves.
};

// The name that a get asks for, or that a list selects. Empty if there is none. RBAC matches it
// against a rule's resourceNames.
[[nodiscard]] std::string_view OnlyName(const Query& query);

// Refuses every verb but get and list. As elsewhere in Kubernetes, unknown parameters are ignored.
[[nodiscard]] Answer<Query> ParseQuery(const http::Request& request);

}  // namespace fairlead::aggregated
