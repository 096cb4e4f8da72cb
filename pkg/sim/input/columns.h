#pragma once

// Which column a heading means.

#include <span>
#include <string>
#include <string_view>

namespace fairlead::sim {

// A heading matches whatever its case, blanks and punctuation.
struct Column {
  std::string_view name;
  std::string_view aliases;  // With commas between them.
  bool required = false;     // In the header, and in every row.
  // Whether only a slip of the finger resembles it. For a column that most files do without.
  bool rare = false;
  std::string_view substitute;  // With this other column present, it is not missed.
  std::string_view lookalike;   // A near heading that files use for something else.
};

// Its letters and digits, in lower case.
[[nodiscard]] std::string Folded(std::string_view heading);

// Null if it means none of them.
[[nodiscard]] const Column* Match(std::span<const Column> columns, std::string_view heading);

// Such as "memroy" or "mem (GB)", which must not pass for a column of remarks.
[[nodiscard]] bool Resembles(std::string_view heading, const Column& column);

[[nodiscard]] std::string NamesOf(std::span<const Column> columns);

}  // namespace fairlead::sim
