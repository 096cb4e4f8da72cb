#pragma once

#include <string_view>

#include "pkg/aggregated/kinds.h"
#include "pkg/json/reader.h"
#include "pkg/json/writer.h"

namespace fairlead::aggregated {

// The schemas of the JSON API, by the conventions of Kubernetes: a null is left out, and what may
// be a fraction is a quantity, which is a string. kubectl cannot sort a mix of integers and
// fractions. Not thread-safe.
class Schemas {
 public:
  Schemas();

  // An object's status, from what the JSON API says of it.
  [[nodiscard]] json::Encoded Status(const Kind& kind, json::Value status) const;
  [[nodiscard]] json::Object StatusSchema(const Kind& kind) const;  // In OpenAPI 3.0.

 private:
  [[nodiscard]] json::Value Named(std::string_view name) const;
  // Past a reference, and past the choice of null.
  [[nodiscard]] json::Value Resolved(json::Value schema) const;
  [[nodiscard]] json::Encoded Converted(json::Value value, json::Value declared) const;
  [[nodiscard]] json::Object ConvertedSchema(json::Value declared) const;

  json::Document document_;
};

}  // namespace fairlead::aggregated
