#include "pkg/config/yaml/codec.h"

namespace fairlead::config {
namespace {

std::string_view KindName(Value::Kind kind) {
  switch (kind) {
    case Value::Kind::kNull:
      return "nothing";
    case Value::Kind::kScalar:
      return "a single value";
    case Value::Kind::kList:
      return "a list";
    case Value::Kind::kMap:
      return "a map";
  }
  std::unreachable();
}

}  // namespace

bool Expect(Value::Kind kind, const Value& value, Diagnostics& diagnostics) {
  if (value.kind == kind) return true;
  diagnostics.Refuse(
      value.place, "{}{}expected {}, found {}", value.key, value.key.empty() ? "" : ": ",
      KindName(kind),
      value.kind == Value::Kind::kScalar ? Quote(value.text) : std::string(KindName(value.kind)));
  return false;
}

bool ExpectKeys(std::span<const std::string_view> names, const Value& value,
                Diagnostics& diagnostics) {
  if (!Expect(Value::Kind::kMap, value, diagnostics)) return false;
  const auto unknown = std::ranges::find_if(
      value.items, [&](const Value& item) { return !std::ranges::contains(names, item.key); });
  if (unknown == value.items.end()) return true;
  diagnostics.Refuse(unknown->place, "unknown key {}{}{}; the nearest known key is \"{}\"",
                     Quote(unknown->key), value.key.empty() ? "" : " in ", value.key,
                     Nearest(unknown->key, names));
  return false;
}

std::vector<KeyDescription> Prefixed(std::string_view prefix, std::vector<KeyDescription> keys) {
  for (KeyDescription& key : keys) key.path.insert(0, prefix);
  return keys;
}

}  // namespace fairlead::config
