#include "pkg/base/text.h"

#include <algorithm>
#include <cctype>
#include <format>
#include <utility>

#include "pkg/sim/report/differences.h"
#include "pkg/sim/report/figures.h"
#include "pkg/sim/report/report.h"
#include "pkg/sim/report/tables.h"

namespace fairlead::sim {
namespace {

using Line = std::vector<std::string>;

// The first column to the left, and the others to the right.
std::string Aligned(const std::vector<Line>& lines) {
  std::vector<size_t> widths(lines.front().size());
  for (const Line& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (const Line& line : lines) {
    text += std::format("{:{}}", line.front(), widths.front());
    for (size_t i = 1; i < line.size(); ++i) text += std::format("   {:>{}}", line[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string Wrapped(std::string_view paragraph, std::string_view indent) {
  constexpr size_t kWidth = 100;
  std::string text;
  size_t line_start = 0;
  for (const std::string_view word : Split(paragraph, ' ')) {
    if (!text.empty() && text.size() - line_start + word.size() >= kWidth) {
      line_start = text.size() + 1;
      text += std::format("\n{}", indent);
    } else if (!text.empty()) {
      text += ' ';
    }
    text += word;
  }
  return text + '\n';
}

std::string Item(const std::string& text) { return Wrapped("- " + text, "  "); }

std::string Capitals(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::toupper(letter));
  return text;
}

std::string TableText(const Table& table) {
  std::vector<Line> lines(1);
  for (const std::string& heading : table.headings) lines.front().push_back(Capitals(heading));
  for (const Row& row : table.rows) lines.push_back({row.label});
  for (size_t column = 0; column + 1 < table.headings.size(); ++column) {
    size_t width = 0;  // Of the last run's texts, so that the bars between runs line up.
    for (const Row& row : table.rows) width = std::max(width, row.cells[column].back().size());
    for (size_t i = 0; i < table.rows.size(); ++i) {
      Cell cell = table.rows[i].cells[column];
      cell.back() = std::format("{:>{}}", cell.back(), width);
      lines[i + 1].push_back(Join(cell, " | "));
    }
  }
  return '\n' + Wrapped(table.note.empty() ? table.title : table.title + ". " + table.note, "") +
         Aligned(lines);
}

std::string RunName(Runs runs, size_t run) {
  return runs.size() > 1 ? std::format("{}: {}", RunLetter(run), runs[run].config)
                         : runs[run].config;
}

}  // namespace

std::string TextReport(const Simulation& simulation) {
  const Runs runs = simulation.runs;
  std::vector<Line> headlines = {{"Configuration"}};
  for (size_t i = 0; i < runs.size(); ++i) headlines.front().push_back(RunName(runs, i));
  for (const Row& row : Headlines(runs)) {
    Line& line = headlines.emplace_back(row.cells.front());
    line.insert(line.begin(), row.label);
  }
  std::string text =
      std::format("{}: {}.\n\n{}", simulation.trace, Scope(simulation), Aligned(headlines));
  if (const std::vector<std::string> warnings = AllWarnings(runs); !warnings.empty()) {
    text += "\nWarnings. The nodes cannot honour all of the configuration.\n";
    for (const std::string& warning : warnings) text += Item(warning);
  }
  if (runs.size() > 1) {
    text += TableText(Differences(simulation.comparison));
    text += "\nBelow, each figure is given as A | B.\n";
  }
  for (const Table& table : Tables(runs)) text += TableText(table);
  for (size_t i = 0; i < runs.size(); ++i) {
    if (runs[i].unfinished.empty()) continue;
    text += std::format("\nApplications that never finish ({})\n", RunName(runs, i));
    for (const auto& [what, reason] : StuckApps(runs[i])) {
      text += Item(std::format("{}: {}", what, reason));
    }
  }
  text += "\nAssumptions\n";
  for (const std::string& assumption : AllAssumptions(runs)) text += Item(assumption);
  return text;
}

}  // namespace fairlead::sim
