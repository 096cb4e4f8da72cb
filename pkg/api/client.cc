#include "pkg/api/client.h"

#include <format>
#include <string>
#include <utility>
#include <vector>

#include "pkg/base/wording.h"
#include "pkg/http/client.h"
#include "pkg/json/writer.h"

namespace fairlead::api {
namespace {

std::string Target(std::string_view path, const http::Fields& parameters) {
  std::string target(path);
  char separator = '?';
  for (const auto& [name, value] : parameters) {
    if (value.empty()) continue;
    target += std::format("{}{}={}", std::exchange(separator, '&'), name, http::Escape(value));
  }
  return target;
}

Result<json::Document> Get(const Transport& server, const std::string& target) {
  Result<http::Reply> reply = server.get(target);
  if (!reply) return Fail("{}", Printable(reply.error().message));
  Result<json::Document> body = json::Document::Parse(std::move(reply->body), "reply");
  if (body && body->root().IsObject()) {
    if (reply->ok()) return body;
    if (const json::Value error = body->root()["error"]; error.IsString()) {
      return Fail("{}", Printable(error.View()));
    }
  }
  return Fail("{} is not Fairlead's API (status {}); see --api-listen", server.name, reply->status);
}

bool IsList(std::string_view key) {
  return key == "queues" || key == "apps" || key == "users" || key == "pods" || key == "nodes";
}

// The last page, with the items of them all.
Result<json::Document> Joined(const std::vector<json::Document>& pages) {
  json::Object joined;
  for (const json::Value member : pages.back().root().Members()) {
    if (!IsList(member.Key())) {
      joined.Add(member.Key(), json::Encoded::Raw(member.ToJson()));
      continue;
    }
    json::Array items;
    for (const json::Document& page : pages) {
      for (const json::Value item : page.root()[member.Key()].Items()) {
        items.Add(json::Encoded::Raw(item.ToJson()));
      }
    }
    joined.Add(member.Key(), items);
  }
  return json::Document::Parse(joined.ToString(), "reply");
}

}  // namespace

Result<json::Document> Fetch(const http::Url& server, std::string_view path,
                             http::Fields parameters) {
  const auto client = http::Client::Create({.url = server});
  if (!client) return std::unexpected(client.error());
  const auto get = [&](const std::string& target) {
    return (*client)->Send({.target = target}).transform_error([](const http::Failure& failure) {
      // Its message names the server.
      return Error{std::format("no answer from {}; see --server", failure.message)};
    });
  };
  return Fetch(Transport{.name = server.ToString(), .get = get}, path, std::move(parameters));
}

Result<json::Document> Fetch(const Transport& server, std::string_view path,
                             http::Fields parameters) {
  std::vector<json::Document> pages;
  while (true) {
    Result<json::Document> page = Get(server, Target(path, parameters));
    if (!page) return page;
    const std::string token = page->root()["continue"].Text();
    if (token.empty() && pages.empty()) return page;
    pages.push_back(*std::move(page));
    if (token.empty()) return Joined(pages);
    if (std::exchange(parameters["continue"], token) == token) {
      return Fail("{} keeps giving the same page; does a proxy drop the query?", server.name);
    }
  }
}

}  // namespace fairlead::api
