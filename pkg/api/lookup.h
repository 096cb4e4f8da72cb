#pragma once

// From the names that users type to queues, pools and applications.

#include <optional>
#include <string>
#include <string_view>

#include "pkg/api/parameters.h"
#include "pkg/api/problem.h"
#include "pkg/api/reader.h"

namespace fairlead::api {

// Whether the queue `path` is `top` or lies below it.
[[nodiscard]] inline bool IsWithin(std::string_view path, std::string_view top) {
  return path.starts_with(top) && (path.size() == top.size() || path[top.size()] == '.');
}

// The full path for `name`, which may leave out "root." or be the unique end of a path.
[[nodiscard]] Answer<std::string> FindQueue(const ClusterView& cluster, const std::string& name,
                                            bool ignore_case = false);

// An empty name stands for all pools.
[[nodiscard]] Answer<> CheckPool(const ClusterView& cluster, const std::string& name);

// Checks the parameters, and then turns query.queue into a full path.
[[nodiscard]] Answer<> Resolve(ApplicationQuery& query, const Parameters& parameters,
                               Reader& reader);

// By its name, or else its display name. None if nothing matches, and an error if several do.
[[nodiscard]] Answer<std::optional<ApplicationView>> FindApp(Reader& reader,
                                                             const ApplicationQuery& query);

// Of the application's pods that are in no queue. An application with only those is not listed.
[[nodiscard]] std::optional<PodView> FirstUnplaced(Reader& reader, const ApplicationQuery& app);

// The error for a name that is no `kind`, such as "pod", with the names that may have been meant.
[[nodiscard]] std::unexpected<Problem> NoSuch(std::string_view kind, const ApplicationQuery& query,
                                              Reader& reader);

}  // namespace fairlead::api
