#pragma once

// What a Document holds. Private to this folder.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/result.h"

namespace fairlead::json {

enum class Type : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

// Nodes lie in one array in the order of the text, so a node's descendants follow it directly.
struct Node {
  std::string_view key;   // In an object.
  std::string_view text;  // Of a scalar. A string is unescaped; the others are as written.
  uint32_t span = 1;      // This node and its descendants.
  Type type = Type::kNull;

  [[nodiscard]] const Node* FirstChild() const { return this + 1; }
  [[nodiscard]] const Node* Next() const { return this + span; }
};

struct Tree {
  std::string name;
  std::string text;  // Unescaped in place; the nodes point into it.
  std::vector<Node> nodes;
  std::optional<Error> error;
};

}  // namespace fairlead::json
