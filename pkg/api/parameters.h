#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/api/problem.h"
#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/http/server.h"
#include "pkg/resource/selector.h"

namespace fairlead::api {

inline constexpr size_t kLargestLimit = 5'000;

// Checked reading of a query string. Like those of json::Value, the getters note the first error
// and go on, so an endpoint reads straight through and calls Check once. An empty value is the same
// as none.
class Parameters {
 public:
  explicit Parameters(const http::Request& request);  // Which must outlive this.

  [[nodiscard]] std::string Text(std::string_view name);
  [[nodiscard]] std::string Required(std::string_view name);
  [[nodiscard]] std::string OneOf(std::string_view name, const std::vector<std::string>& choices);
  [[nodiscard]] bool Flag(std::string_view name);
  [[nodiscard]] Selector LabelSelector(std::string_view name);

  [[nodiscard]] size_t Limit(size_t if_absent);
  // A date, or the day that was some time before `now`, such as "7d" or "12h".
  [[nodiscard]] Day Date(std::string_view name, std::string_view if_absent, TimePoint now);
  // The `size` texts that ContinueToken was given for the same `list`. None without a token.
  [[nodiscard]] std::optional<std::vector<std::string>> Continue(std::string_view list,
                                                                 size_t size);

  // For a check of the caller's own.
  void Reject(std::string_view name, std::string_view cause);

  // Also refuses a parameter that no getter asked for, since a misspelt filter would match all.
  [[nodiscard]] Answer<> Check() const;

 private:
  const http::Fields& query_;
  std::vector<std::string> known_;
  std::optional<Problem> problem_;
};

// Holds the key of a page's last item, so it never expires and any replica can go on from it.
[[nodiscard]] std::string ContinueToken(std::string_view list,
                                        std::initializer_list<std::string_view> key);

// As kubectl's --selector: "a=b,c!=d,e,!f,g in (h,i),j notin (k)".
[[nodiscard]] Result<Selector> ParseSelector(std::string_view text);

}  // namespace fairlead::api
