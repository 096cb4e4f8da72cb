#pragma once

// JSON as kubectl prints it and as shells save it.

#include <functional>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/json/reader.h"

namespace fairlead::sim {

// Like AsText, but it also takes UTF-16 with a byte order mark, which is what PowerShell writes.
[[nodiscard]] Result<std::string> AsUtf8(std::string_view bytes);

// `kind` is empty if neither the object nor its list says. `list` counts the Lists and arrays from
// 1, and is 0 for an object that is in none.
using ObjectVisitor =
    std::function<Result<>(std::string_view kind, json::Value object, size_t list)>;

// Visits the Kubernetes objects of any number of documents, each of which is an object, a List, an
// array or a watch event. It stops at the first error.
[[nodiscard]] Result<> ForEachObject(std::string_view text, const ObjectVisitor& visit);

}  // namespace fairlead::sim
