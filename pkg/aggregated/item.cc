#include "pkg/aggregated/item.h"

#include <algorithm>
#include <format>
#include <string_view>

#include "pkg/api/encode.h"
#include "pkg/base/text.h"
#include "pkg/http/sha256.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/keys.h"

namespace fairlead::aggregated {
namespace {

constexpr size_t kLongestName = 253;
constexpr size_t kLongestLabel = 63;
constexpr size_t kHashDigits = 8;

bool IsAlphanumeric(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9');
}

bool IsPlain(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) {
    return IsAlphanumeric(letter) || std::string_view("._-").contains(letter);
  });
}

void AddIfValid(Labels& labels, std::string_view key, std::string_view value) {
  if (value.empty() || value.size() > kLongestLabel || !IsPlain(value)) return;
  if (IsAlphanumeric(value.front()) && IsAlphanumeric(value.back())) labels.emplace(key, value);
}

std::string HashedName(std::string_view readable, std::string_view identity) {
  std::string name;
  for (const char letter : Lowercase(readable)) {
    if (name.size() + 1 + kHashDigits == kLongestLabel) break;
    if (IsAlphanumeric(letter)) {
      name += letter;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (!name.empty() && name.back() != '-') name += '-';
  return name + http::Sha256(identity).substr(0, kHashDigits);
}

std::string UidOf(std::string_view identity) {
  const std::string hash = http::Sha256(identity);
  return std::format("{}-{}-{}-{}-{}", hash.substr(0, 8), hash.substr(8, 4), hash.substr(12, 4),
                     hash.substr(16, 4), hash.substr(20, 12));
}

json::Document Parsed(const json::Object& status) {
  return json::Document::Parse(status.ToString()).value();  // The writer's output always parses.
}

}  // namespace

std::string NameOf(const QueueView& queue) {
  const bool fits = queue.path.size() <= kLongestName && IsPlain(queue.path);
  return fits ? queue.path : HashedName(queue.path, queue.path);
}

std::string NameOf(const ApplicationView& app) {
  return HashedName(app.name, std::format("{}\n{}", app.queue, app.name));
}

Item ItemOf(const QueueView& queue) {
  Item item{
      .name = NameOf(queue), .uid = UidOf(queue.path), .status = Parsed(api::QueueJson(queue))};
  AddIfValid(item.labels, kube::keys::kQueue, queue.path);
  return item;
}

Item ItemOf(const ApplicationView& app) {
  Item item{.name = NameOf(app),
            .ns = app.ns,
            .uid = UidOf(std::format("{}\n{}\n{}\n{}", app.queue, app.ns, app.name,
                                     kube::FormatTime(app.start))),
            .created = app.start,
            .status = Parsed(api::AppJson(app))};
  AddIfValid(item.labels, kube::keys::kQueue, app.queue);
  AddIfValid(item.labels, kube::keys::kApp, app.name);
  return item;
}

}  // namespace fairlead::aggregated
