#pragma once

#include <format>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/config/config.h"
#include "pkg/core/settings.h"

namespace fairlead::config {

struct Place {
  std::string_view file;
  int line = 0;
};

// Collects the warnings of one load, and its first error. Readers go on after an error with some
// harmless value, so they need no error paths of their own.
class Diagnostics {
 public:
  using Condition = std::function<bool(const Settings&)>;

  template <class... Args>
  void Refuse(Place place, std::format_string<Args...> format, Args&&... args) {
    AddError(place, std::format(format, std::forward<Args>(args)...));
  }

  template <class... Args>
  void Warn(Place place, std::format_string<Args...> format, Args&&... args) {
    WarnIf(nullptr, place, std::format(format, std::forward<Args>(args)...));
  }

  // Warns of something harmless for which YARN refuses the file.
  template <class... Args>
  void Tolerate(Place place, std::format_string<Args...> format, Args&&... args) {
    AddTolerated(place, std::format(format, std::forward<Args>(args)...));
  }

  // The condition is judged on the final settings, which a later file may still change.
  void WarnIf(Condition condition, Place place, std::string_view text);

  // The value, or none after refusing with "SUBJECT: CAUSE".
  template <class T>
  std::optional<T> Accept(Result<T> result, Place place, std::string_view subject) {
    if (result) return *std::move(result);
    Refuse(place, "{}: {}", subject, result.error().message);
    return std::nullopt;
  }

  [[nodiscard]] const std::optional<Error>& error() const { return error_; }
  [[nodiscard]] std::vector<Warning> Warnings(const Settings& settings) const;

 private:
  void AddError(Place place, std::string_view text);
  void AddTolerated(Place place, std::string_view text);

  std::optional<Error> error_;
  std::vector<std::pair<Warning, Condition>> warnings_;
};

// In double quotes, and shortened if it is long.
[[nodiscard]] std::string Quote(std::string_view text);

// The candidate that takes the fewest edits, whatever the letter case. There must be one.
[[nodiscard]] std::string_view Nearest(std::string_view word,
                                       std::span<const std::string_view> candidates);

}  // namespace fairlead::config
