#include "pkg/sim/input/sheet.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <format>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/base/wording.h"
#include "pkg/config/diagnostics.h"
#include "pkg/config/values.h"
#include "pkg/sim/input/cells.h"

namespace fairlead::sim {
namespace {

using config::Quote;

constexpr std::string_view kDelimiters = ",;\t|";
constexpr int kMostTitleRows = 20;

std::string Folded(std::string_view heading) {
  std::string folded = Lowercase(heading);
  std::erase_if(folded, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return folded;
}

const Column* Match(std::span<const Column> columns, std::string_view heading) {
  const std::string folded = Folded(heading);
  const auto found = std::ranges::find_if(columns, [&](const Column& column) {
    return folded == Folded(column.name) ||
           std::ranges::contains(SplitList(column.aliases), folded, Folded);
  });
  return found == columns.end() ? nullptr : &*found;
}

// "mem (GB)", "mem_gb" and "memGB" start with the word "mem", and "member" does not.
bool StartsWithWord(std::string_view heading, std::string_view word) {
  for (size_t end = 1; end < std::min(heading.size(), 2 * word.size()); ++end) {
    const auto last = static_cast<unsigned char>(heading[end - 1]);
    const auto next = static_cast<unsigned char>(heading[end]);
    const bool ends_word =
        std::isalpha(next) == 0 || (std::islower(last) != 0 && std::isupper(next) != 0);
    if (ends_word && Folded(heading.substr(0, end)) == word) return true;
  }
  return false;
}

bool IsTypo(std::string_view typed, std::string_view name, size_t letters_per_edit) {
  return typed.size() < 2 * name.size() &&
         EditDistance(typed, name) <= name.size() / letters_per_edit;
}

// Such as "memroy" or "mem (GB)", which must not pass for a column of remarks. An alias has to be
// nearer than a name, or "notes" would be taken for "nodes".
bool Resembles(std::string_view heading, const Column& column) {
  const std::string folded = Folded(heading);
  const std::string name = Folded(column.name);
  const auto is_near = [&](const std::string& alias) {
    return StartsWithWord(heading, alias) || IsTypo(folded, alias, 6);
  };
  return folded.starts_with(name) || IsTypo(folded, name, 3) ||
         std::ranges::any_of(SplitList(column.aliases), is_near, Folded);
}

std::string NamesOf(std::span<const Column> columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) names.emplace_back(column.name);
  return Join(names, ", ");
}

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
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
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

Sheet::Sheet(std::string_view text, std::span<const Column> columns, Header header)
    : columns_(columns), records_("", ',') {
  const Result<std::string_view> plain = AsText(text);
  if (!plain) {
    error_ = plain.error();
  } else if (header == Header::kNamed) {
    FindHeader(*plain);
  } else {
    const size_t first = std::min(plain->find_first_of(kDelimiters), plain->size());
    records_ = {*plain, plain->contains('\t') || first == plain->size() ? '\t' : (*plain)[first]};
    for (const Column& column : columns) {
      positions_[column.name] = headings_.size();
      headings_.emplace_back(column.name);
    }
  }
}

// The header is the first of the early records that names the most columns.
void Sheet::FindHeader(std::string_view text) {
  ptrdiff_t most = 0;
  for (const char delimiter : kDelimiters) {
    RecordReader reader(text, delimiter);
    for (int i = 0; i <= kMostTitleRows && reader.Next(); ++i) {
      const ptrdiff_t known = std::ranges::count_if(columns_, [&](const Column& column) {
        return std::ranges::any_of(reader.cells(), [&](const std::string& cell) {
          return Match({&column, 1}, cell) != nullptr;
        });
      });
      if (known <= most) continue;
      most = known;
      records_ = reader;
    }
  }
  if (most > 0) {
    ReadHeader();
  } else {
    error_ = Error{std::format("line 1: no header names any of the columns {}", NamesOf(columns_))};
  }
}

void Sheet::ReadHeader() {
  headings_ = records_.cells();
  for (size_t i = 0; i < headings_.size(); ++i) {
    const Column* column = Match(columns_, headings_[i]);
    if (column == nullptr) {
      if (!headings_[i].empty()) ignored_.push_back(i);
    } else if (const auto [earlier, is_new] = positions_.emplace(column->name, i); !is_new) {
      RejectAt(i, std::format("column {} gives {} already", earlier->second + 1, column->name));
    }
  }
  RejectMisspeltHeadings();
  for (const Column& column : columns_) {
    if (column.required && !Has(column.name)) Reject(column.name, "the header lacks it");
  }
}

void Sheet::RejectMisspeltHeadings() {
  for (const size_t position : ignored_) {
    for (const Column& column : columns_) {
      if (Has(column.name) || !Resembles(headings_[position], column)) continue;
      RejectAt(position, std::format("unknown heading; if it means {}, name it so, and put any "
                                     "unit in the cells; if not, remove the column",
                                     column.name));
    }
  }
}

bool Sheet::NextRow() {
  while (!error_ && records_.Next()) {
    if (records_.cells() == headings_) continue;  // Where two files were joined.
    ++rows_;
    CheckRow();
    return !error_;
  }
  if (!error_ && rows_ == 0) error_ = Error{"it has no rows"};
  return false;
}

void Sheet::CheckRow() {
  const std::vector<std::string>& cells = records_.cells();
  if (records_.unclosed()) RejectAt(cells.size() - 1, "its quote is never closed");
  for (size_t i = headings_.size(); i < cells.size(); ++i) {
    if (cells[i].empty()) continue;
    RejectAt(i, std::format("there are only {} columns; quote any cell that holds {}",
                            headings_.size(), Quote(std::string(1, records_.delimiter()))));
  }
  RejectTotals();
  for (const Column& column : columns_) {
    if (column.required && Text(column.name).empty()) Reject(column.name, "it is empty");
  }
}

// A spreadsheet puts "etl Total" below a group of rows, and "Grand Total" or the like below all.
void Sheet::RejectTotals() {
  constexpr auto kLastLabels = std::to_array<std::string_view>(
      {"total", "totals", "grandtotal", "subtotal", "sum", "average"});
  const std::vector<std::string>& cells = records_.cells();
  const auto cell = std::ranges::find_if_not(cells, &std::string::empty);
  if (cell == cells.end()) return;
  const std::string label = Lowercase(*cell);
  const std::vector<std::string_view> words = Split(label, ' ');
  const bool ends_group = words.size() > 1 && Folded(words.back()) == "total";
  if (ends_group || (std::ranges::contains(kLastLabels, Folded(words.front())) &&
                     !RecordReader(records_).Next())) {
    RejectAt(cell - cells.begin(),
             "this looks like a row of totals; remove it, or give it another name");
  }
}

std::string_view Sheet::Text(std::string_view column) const {
  const auto position = positions_.find(column);
  if (position == positions_.end() || position->second >= records_.cells().size()) return {};
  return records_.cells()[position->second];
}

template <class T>
std::optional<T> Sheet::Accept(std::string_view column, Result<T> parsed) {
  if (parsed) return *std::move(parsed);
  Reject(column, parsed.error().message);
  return std::nullopt;
}

template <class T>
std::optional<T> Sheet::Numeric(std::string_view column, auto parse, Numbers kind) {
  if (Text(column).empty()) return std::nullopt;
  // Only commas between cells rule out the decimal comma, and a count has no use for decimals.
  const bool points_may_group = records_.delimiter() != ',' || kind == Numbers::kWhole;
  return Accept<T>(column, WithDecimalPoint(Text(column), points_may_group).and_then(parse));
}

std::optional<std::string> Sheet::Name(std::string_view column) {
  if (Text(column).empty()) return std::nullopt;
  std::optional<std::string> name = Accept(column, config::ParseName(Text(column)));
  if (name) NoteSpelling(column, *name);
  return name;
}

void Sheet::NoteSpelling(std::string_view column, const std::string& name) {
  std::string folded = Lowercase(name);
  if (folded.ends_with('.')) folded.pop_back();
  const std::string_view key = positions_.find(column)->first;
  const std::string& first = spellings_.try_emplace({key, folded}, name).first->second;
  if (first != name) near_misses_.emplace(key, std::format("{} and {}", Quote(first), Quote(name)));
}

std::vector<std::string> Sheet::Names(std::string_view column) {
  std::string list(Text(column));
  std::ranges::replace_if(
      list, [](char letter) { return std::string_view(" ;|\r\n").contains(letter); }, ',');
  std::vector<std::string> names = SplitList(list);
  for (const std::string& name : names) Accept(column, config::ParseName(name));
  return names;
}

std::optional<bool> Sheet::Flag(std::string_view column) {
  if (Text(column).empty()) return std::nullopt;
  return Accept(column, ParseFlag(Text(column)));
}

std::optional<int64_t> Sheet::Count(std::string_view column, int64_t least, int64_t most) {
  return Numeric<int64_t>(
      column, [&](std::string_view text) { return config::ParseInteger(text, least, most); },
      Numbers::kWhole);
}

std::optional<double> Sheet::Number(std::string_view column, double least, double most) {
  return Numeric<double>(
      column, [&](std::string_view text) { return config::ParseNumber(text, least, most); });
}

std::optional<int64_t> Sheet::Amount(std::string_view column, std::string_view resource) {
  return Numeric<int64_t>(column,
                          [&](std::string_view text) { return ParseAmount(resource, text); });
}

std::optional<Duration> Sheet::Time(std::string_view column) {
  return Numeric<Duration>(column, ParseTime);
}

std::optional<Duration> Sheet::Moment(std::string_view column) {
  const std::string_view text = Text(column);
  const bool is_date = LooksLikeDate(text);
  if (has_dates_.value_or(is_date) != is_date) {
    Reject(column, "either every row has a date, or none has");
  }
  has_dates_ = is_date;
  return is_date ? Accept(column, ParseDate(text)) : Time(column);
}

void Sheet::Reject(std::string_view column, std::string_view cause) {
  if (const auto position = positions_.find(column); position != positions_.end()) {
    RejectAt(position->second, cause);
  } else if (!error_) {
    error_ = Error{std::format("line {}, column {}: {}", records_.line(), column, cause)};
  }
}

void Sheet::RejectAt(size_t position, std::string_view cause) {
  if (error_) return;
  const std::string heading =
      position < headings_.size() ? std::format(" ({:.60})", headings_[position]) : "";
  error_ = Error{Printable(
      std::format("line {}, column {}{}: {}", records_.line(), position + 1, heading, cause))};
}

void Sheet::AddNotes(std::string_view file, Assumptions& assumptions) const {
  for (const auto& [column, names] : near_misses_) {
    assumptions.push_back(
        std::format("In the {}'s column {}, {} are different names.", file, column, names));
  }
  if (const std::vector<int64_t>& lines = records_.comment_lines(); !lines.empty()) {
    assumptions.push_back(
        std::format("Lines of the {} that start with \"# \" are skipped as comments ({}), such as "
                    "line {}.",
                    file, lines.size(), lines.back()));
  }
  if (ignored_.empty()) return;
  std::vector<std::string> headings;
  headings.reserve(ignored_.size());
  for (const size_t position : ignored_) headings.push_back(Printable(Quote(headings_[position])));
  assumptions.push_back(
      std::format("These columns of the {} are ignored: {}.", file, Join(headings, ", ")));
}

Result<> Sheet::Check() const {
  if (error_) return std::unexpected(*error_);
  return {};
}

}  // namespace fairlead::sim
