#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/result.h"

namespace fairlead::sim {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";  // In UTF-8.

// Drops a byte order mark. Refuses what is not text in UTF-8 or a code page like it.
[[nodiscard]] Result<std::string_view> AsText(std::string_view bytes);

// Splits text into records as RFC 4180 says, with any line ending.
class RecordReader {
 public:
  RecordReader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  // Moves to the next record that is neither blank nor a # comment. False at the end.
  bool Next();

  [[nodiscard]] const std::vector<std::string>& cells() const { return cells_; }  // Trimmed.
  [[nodiscard]] int64_t line() const { return line_; }  // Where the record starts, from 1.
  [[nodiscard]] char delimiter() const { return delimiter_; }
  [[nodiscard]] bool unclosed() const { return unclosed_; }  // The last cell's quote has no end.
  [[nodiscard]] const std::vector<int64_t>& comment_lines() const { return comment_lines_; }

 private:
  std::string TakeCell();
  void TakeQuoted(std::string& cell);

  std::string_view rest_;
  char delimiter_;
  std::vector<std::string> cells_;
  std::vector<int64_t> comment_lines_;
  int64_t line_ = 0;
  int64_t next_line_ = 1;
  bool unclosed_ = false;
};

}  // namespace fairlead::sim
