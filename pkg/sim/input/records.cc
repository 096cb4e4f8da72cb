#include "pkg/sim/input/records.h"

#include <algorithm>
#include <array>

#include "pkg/base/text.h"

namespace fairlead::sim {
namespace {

std::string_view TrimCell(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  cell = Trim(cell);
  while (cell.starts_with(kNoBreakSpace)) cell = Trim(cell.substr(kNoBreakSpace.size()));
  while (cell.ends_with(kNoBreakSpace)) {
    cell = Trim(cell.substr(0, cell.size() - kNoBreakSpace.size()));
  }
  return cell;
}

}  // namespace

Result<std::string_view> AsText(std::string_view bytes) {
  if (bytes.contains('\0')) {
    return Fail("it is UTF-16, a workbook or compressed; save it as plain text in UTF-8");
  }
  while (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  return bytes;
}

bool RecordReader::Next() {
  while (!rest_.empty()) {
    line_ = next_line_;
    cells_.clear();
    const bool is_comment = rest_.starts_with("# ");
    if (is_comment) comment_lines_.push_back(line_);
    if (is_comment || (line_ == 1 && rest_.starts_with("sep="))) {
      rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    } else {
      cells_.push_back(TakeCell());
    }
    while (rest_.starts_with(delimiter_)) {
      rest_.remove_prefix(1);
      cells_.push_back(TakeCell());
    }
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    ++next_line_;
    if (unclosed_ || !std::ranges::all_of(cells_, &std::string::empty)) return true;
  }
  return false;
}

std::string RecordReader::TakeCell() {
  std::string cell;
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  if (rest_.starts_with('"')) TakeQuoted(cell);
  const std::array ends = {delimiter_, '\r', '\n'};
  const std::string_view plain = rest_.substr(0, rest_.find_first_of(ends.data(), 0, ends.size()));
  rest_.remove_prefix(plain.size());
  return std::string(TrimCell(cell.append(plain)));
}

void RecordReader::TakeQuoted(std::string& cell) {
  while (true) {
    const size_t end = rest_.find('"', 1);
    if (end == std::string_view::npos) {
      unclosed_ = true;
      rest_ = {};
      return;
    }
    cell += rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    if (!rest_.starts_with('"')) break;
    cell += '"';
  }
  next_line_ += std::ranges::count(cell, '\n');
}

}  // namespace fairlead::sim
