#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "pkg/base/result.h"

namespace fairlead {

// A Kubernetes quantity such as 250m, 1.5Gi or 2e3. Exact to 10^-9; saturates at 2^63 - 1.
class Quantity {
 public:
  Quantity() = default;

  [[nodiscard]] static Result<Quantity> Parse(std::string_view text);

  // Each rounds away from zero and saturates.
  [[nodiscard]] int64_t Whole() const;
  [[nodiscard]] int64_t Milli() const;
  [[nodiscard]] int64_t Micro() const;

  [[nodiscard]] bool IsNegative() const { return nanos_ < 0; }

  Quantity& operator+=(Quantity other);
  friend Quantity operator+(Quantity a, Quantity b) { return a += b; }
  friend auto operator<=>(Quantity, Quantity) = default;

 private:
  explicit Quantity(__int128_t nanos);
  [[nodiscard]] int64_t InUnitsOf(int64_t nanos) const;

  __int128_t nanos_ = 0;
};

// `value` / 10^decimals, without trailing zeros: (1500, 3) gives "1.5".
[[nodiscard]] std::string FormatDecimal(int64_t value, int decimals);

// The exact amount, with the largest binary suffix that divides it: "1536Mi".
[[nodiscard]] std::string FormatBytes(int64_t bytes);

}  // namespace fairlead
