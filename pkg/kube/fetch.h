#pragma once

// Private to this folder.

#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "pkg/json/reader.h"
#include "pkg/kube/client.h"

namespace fairlead::kube {

// Sends the request, and has `decode` read the object in the reply. `kind` names it in errors.
template <class T>
ApiResult<T> Fetch(Client& client, const ApiRequest& request, std::string_view kind,
                   const auto& decode) {
  ApiResult<std::string> body = client.Send(request);
  if (!body) return std::unexpected(std::move(body.error()));
  return json::Document::Parse(std::move(*body), kind)
      .and_then([&](const json::Document& document) { return decode(document.root()); })
      .transform_error([&](const Error& error) {
        return ApiError{.status = 200,
                        .message = std::format("{}: {}", request.operation, error.message)};
      });
}

// The same, but none if there is no such object.
template <class T>
ApiResult<std::optional<T>> Get(Client& client, const ApiRequest& request, std::string_view kind,
                                const auto& decode) {
  auto found = Fetch<std::optional<T>>(client, request, kind, decode);
  if (!found && found.error().kind == ApiError::Kind::kGone) return std::nullopt;
  return found;
}

}  // namespace fairlead::kube
