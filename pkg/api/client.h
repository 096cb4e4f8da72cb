#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "pkg/base/result.h"
#include "pkg/http/address.h"
#include "pkg/http/client.h"
#include "pkg/http/message.h"
#include "pkg/json/reader.h"

namespace fairlead::api {

// What a running Fairlead answers `path` with. The pages of a list are joined into one reply.
// Parameters with empty values are left out. An error is safe to print.
[[nodiscard]] Result<json::Document> Fetch(const http::Url& server, std::string_view path,
                                           http::Fields parameters = {});

// A way to the API.
struct Transport {
  std::string name;  // For errors.
  std::function<Result<http::Reply>(const std::string& target)> get;
};

[[nodiscard]] Result<json::Document> Fetch(const Transport& server, std::string_view path,
                                           http::Fields parameters = {});

}  // namespace fairlead::api
