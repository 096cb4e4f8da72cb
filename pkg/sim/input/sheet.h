#pragma once

// Delimited text as spreadsheets save it, read a row at a time. Getters never fail: the first fault
// is noted with its line and column, and ends the rows.
//
//   Sheet sheet(text, kColumns);
//   while (sheet.NextRow()) sizes.push_back(sheet.Count("pods", 1, 100).value_or(1));
//   return sheet.Checked(sizes);

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/base/time.h"
#include "pkg/sim/input/columns.h"
#include "pkg/sim/input/records.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

class Sheet {
 public:
  enum class Header : uint8_t {
    kNamed,  // Perhaps below a title. It tells the order of the columns, and the delimiter.
    kNone,   // All the columns are there, in order.
  };

  // `text` and `columns` must outlive it.
  Sheet(std::string_view text, std::span<const Column> columns, Header header = Header::kNamed);

  bool NextRow();

  [[nodiscard]] bool Has(std::string_view column) const { return positions_.contains(column); }

  // Each gives nothing for a cell that is absent, empty or refused.
  [[nodiscard]] std::string_view Text(std::string_view column) const;
  std::optional<std::string> Name(std::string_view column);
  std::vector<std::string> Names(std::string_view column);  // Between blanks or any of , ; |
  Labels KeyValues(std::string_view column);                // Such names, each KEY=VALUE.
  std::optional<bool> Flag(std::string_view column);
  std::optional<std::string> TopologyKey(std::string_view column);
  std::optional<int64_t> Count(std::string_view column, int64_t least, int64_t most);
  std::optional<double> Number(std::string_view column, double least, double most);
  std::optional<int64_t> Amount(std::string_view column, std::string_view resource);
  std::optional<Duration> Time(std::string_view column);  // Seconds, 1h30m or 1:30:00.
  // The same, or a date and time, which counts from 1970. All rows must be of one kind.
  std::optional<Duration> Moment(std::string_view column);
  template <class T>
  T Parsed(std::string_view column, Result<T> (*parse)(std::string_view)) {
    Result<T> parsed = Text(column).empty() ? T() : parse(Text(column));
    if (!parsed) Reject(column, parsed.error().message);
    return std::move(parsed).value_or(T());
  }

  void Reject(std::string_view column, std::string_view cause);

  // Says which lines and columns were not read, and which names look like two spellings of one.
  void AddNotes(std::string_view file, Assumptions& assumptions) const;

  [[nodiscard]] Result<> Check() const;
  template <class T>
  [[nodiscard]] Result<T> Checked(T read) const {
    return Check().transform([&] { return std::move(read); });
  }

 private:
  enum class Numbers : uint8_t { kAny, kWhole };

  void FindHeader(std::string_view text);
  void ReadHeader();
  void RejectMisspeltHeadings();
  void CheckRow();
  void RejectTotals();
  void NoteSpelling(std::string_view column, const std::string& name);
  void RejectAt(size_t position, std::string_view cause);
  // Parses the cell once its number, if it has one, is written with a decimal point.
  template <class T>
  std::optional<T> Numeric(std::string_view column, auto parse, Numbers kind = Numbers::kAny);
  template <class T>
  std::optional<T> Accept(std::string_view column, Result<T> parsed);

  std::span<const Column> columns_;
  RecordReader records_;
  std::vector<std::string> headings_;
  std::map<std::string_view, size_t> positions_;
  std::vector<size_t> ignored_;
  std::map<std::pair<std::string_view, std::string>, std::string> spellings_;  // By folded name.
  std::map<std::string_view, std::string> near_misses_;                        // By column.
  int64_t rows_ = 0;
  std::optional<bool> has_dates_;
  std::optional<Error> error_;
};

}  // namespace fairlead::sim
