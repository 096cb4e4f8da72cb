#include "pkg/sim/input/sheet.h"

#include <algorithm>
#include <array>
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

}  // namespace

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
      if (Has(column.name) || Has(column.substitute) || !Resembles(headings_[position], column))
        continue;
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
  std::vector<std::string> names = SplitCell(Text(column));
  for (const std::string& name : names) {
    if (Accept(column, config::ParseName(name))) NoteSpelling(column, name);
  }
  return names;
}

Labels Sheet::KeyValues(std::string_view column) {
  Labels labels;
  for (const std::string& label : Names(column)) {
    const std::vector<std::string_view> parts = Split(label, '=');
    if (parts.size() != 2 || parts.front().empty()) {
      Reject(column, std::format("{} is not KEY=VALUE", Quote(label)));
    }
    if (labels.emplace(parts.front(), parts.back()).first->second != parts.back()) {
      Reject(column, std::format("{} has two values", Quote(parts.front())));
    }
  }
  return labels;
}

std::optional<bool> Sheet::Flag(std::string_view column) {
  if (Text(column).empty()) return std::nullopt;
  return Accept(column, ParseFlag(Text(column)));
}

std::optional<std::string> Sheet::TopologyKey(std::string_view column) {
  if (Text(column).empty()) return std::nullopt;
  return Accept(column, ParseTopologyKey(Text(column)));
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
