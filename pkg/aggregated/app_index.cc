#include "pkg/aggregated/app_index.h"

#include <algorithm>
#include <utility>

#include "pkg/aggregated/item.h"

namespace fairlead::aggregated {
namespace {

// After this, the next reading of any namespace frees the names.
constexpr std::chrono::minutes kKeptFor{5};

}  // namespace

AppIndex::Found AppIndex::Find(const std::string& ns, const std::string& name) {
  if (const std::optional<ApplicationKey> key = Recall(ns, name)) {
    if (std::optional<ApplicationView> app = Read(*key)) return {.app = std::move(app)};
  }
  Keys keys;
  for (const ApplicationView& app : reader_.AllAppsInBrief({.ns = ns})) {
    keys[NameOf(app)] = {.queue = app.queue, .ns = app.ns, .name = app.name};
  }
  Found found;
  if (const auto exact = keys.find(name); exact != keys.end()) {
    found.app = Read(exact->second);
  } else {
    const auto similar =
        std::ranges::find_if(keys, [&](const auto& other) { return other.first.contains(name); });
    if (similar != keys.end()) found.similar = similar->first;
  }
  Remember(ns, std::move(keys));
  return found;
}

std::optional<ApplicationKey> AppIndex::Recall(const std::string& ns, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto known = namespaces_.find(ns);
  if (known == namespaces_.end()) return std::nullopt;
  const auto key = known->second.keys.find(name);
  return key == known->second.keys.end() ? std::nullopt : std::optional(key->second);
}

void AppIndex::Remember(const std::string& ns, Keys keys) {
  const Clock::time_point now = Clock::now();
  const std::scoped_lock lock(mutex_);
  std::erase_if(namespaces_, [&](const auto& known) {
    return known.first == ns || known.second.read_at + kKeptFor < now;
  });
  if (!keys.empty()) namespaces_[ns] = {std::move(keys), now};
}

std::optional<ApplicationView> AppIndex::Read(const ApplicationKey& key) {
  // A queue's own applications come before those of its descendants.
  auto page = reader_.Apps({.queue = key.queue, .ns = key.ns, .name = key.name, .limit = 1});
  if (page.items.empty() || page.items.front().queue != key.queue) return std::nullopt;
  return std::move(page.items.front());
}

}  // namespace fairlead::aggregated
