#include <algorithm>
#include <format>
#include <functional>
#include <map>
#include <ranges>
#include <utility>

#include "pkg/sim/report/differences.h"
#include "pkg/sim/report/figures.h"
#include "pkg/sim/report/plot.h"
#include "pkg/sim/report/report.h"
#include "pkg/sim/report/style.h"
#include "pkg/sim/report/tables.h"

namespace fairlead::sim {
namespace {

using Style = Series::Style;
using PlotMaker = std::function<std::vector<Series>(const Outcome&)>;

constexpr size_t kColours = 7;
constexpr size_t kMostSharePlots = 12;
constexpr double kFullWidth = 1'110;
constexpr double kHalfWidth = 543;

std::string Section(std::string_view title, std::string_view note, std::string_view body,
                    std::string_view css_class = "") {
  return std::format("<section class=\"{}\"><h2>{}</h2><p>{}</p>{}</section>\n", css_class,
                     EscapeHtml(title), EscapeHtml(note), body);
}

// The CSS class that tells one run from the other, if there are two.
std::string ClassOf(size_t run, size_t runs) {
  return runs > 1 ? std::string(1, RunLetter(run)) : "";
}

std::string RunName(Runs runs, size_t run) {
  const std::string letter = ClassOf(run, runs.size());
  return std::format(R"(<span class="{}">{}{}{}</span>)", letter, letter,
                     letter.empty() ? "" : ": ", EscapeHtml(runs[run].config));
}

std::string Header(const Simulation& simulation) {
  const Runs runs = simulation.runs;
  std::string html = std::format(
      "<header><p>Fairlead simulation</p><h1>{}</h1><p>{}. Configuration <b>{}</b>{}.</p><dl>",
      EscapeHtml(simulation.trace), EscapeHtml(Scope(simulation)), RunName(runs, 0),
      runs.size() > 1 ? std::format(" against <b>{}</b>", RunName(runs, 1)) : "");
  for (const Row& row : Headlines(runs)) {
    html += std::format("<div><dt>{}</dt>", EscapeHtml(row.label));
    for (size_t i = 0; i < runs.size(); ++i) {
      const std::string letter = ClassOf(i, runs.size());
      html += std::format(R"(<dd class="{}">{}{}</dd>)", letter,
                          letter.empty() ? "" : std::format("<small>{}</small>", letter),
                          EscapeHtml(row.cells.front()[i]));
    }
    html += "</div>";
  }
  return html + "</dl></header>\n";
}

// The CSS class of a difference or a verdict, by the run that it favours.
std::string Favoured(std::string_view text) {
  if (text.starts_with('+') || text.starts_with("A ")) return "for-a";
  return text.size() > 1 && (text.starts_with('-') || text.starts_with("B ")) ? "for-b" : "";
}

std::string TableHtml(const Table& table, size_t runs) {
  std::string html = std::format("<table><thead><tr><th>{}</th>", EscapeHtml(table.headings[0]));
  std::string letters;
  for (const std::string& heading : table.headings | std::views::drop(1)) {
    html += std::format("<th{}>{}</th>", runs > 1 ? R"( colspan="2")" : "", EscapeHtml(heading));
    letters += R"(<th class="A">A</th><th class="B">B</th>)";
  }
  if (runs > 1) html += "</tr><tr><th></th>" + letters;
  html += "</tr></thead><tbody>";
  for (const Row& row : table.rows) {
    html += std::format(R"(<tr><th scope="row">{}</th>)", EscapeHtml(row.label));
    for (const Cell& cell : row.cells) {
      for (size_t i = 0; i < runs; ++i) {
        html += std::format(R"(<td class="{}">{}</td>)",
                            table.is_signed ? Favoured(cell[i]) : ClassOf(i, runs),
                            EscapeHtml(cell[i]));
      }
    }
    html += "</tr>";
  }
  return Section(table.title, table.note, html + "</tbody></table>");
}

std::string Legend(const std::vector<Series>& all) {
  std::string html = R"(<div class="legend">)";
  for (const Series& series : all) {
    html += std::format(R"(<span><i class="{}{}{}"></i>{}</span>)", series.colour,
                        series.style == Style::kStacked ? "" : " line",
                        series.style == Style::kDashed ? " dashed" : "", EscapeHtml(series.name));
  }
  return html + "</div>";
}

// Zeros for a queue that the run does not have.
std::vector<double> ValuesOf(const Outcome& run, std::string_view path, double Levels::* level) {
  std::vector<double> values(run.root().timeline.size());
  if (const QueueOutcome* queue = run.Find(path)) {
    std::ranges::transform(queue->timeline, values.begin(), std::mem_fn(level));
  }
  return values;
}

// The leaves that had applications, the busiest first. A leaf's position gives its colour.
std::vector<std::string> BusiestLeaves(Runs runs) {
  ByName<double> work;
  for (const Outcome& run : runs) {
    for (const QueueOutcome& queue : run.queues) {
      if (queue.leaf && queue.apps.submitted > 0) work[queue.path] += queue.vcore_seconds;
    }
  }
  auto leaves = std::ranges::to<std::vector>(std::views::keys(work));
  std::ranges::stable_sort(leaves, std::greater{}, [&](const auto& path) { return work[path]; });
  return leaves;
}

class Plots {
 public:
  explicit Plots(Runs runs) : runs_(runs), leaves_(BusiestLeaves(runs)) {}

  [[nodiscard]] std::string Vcores() const {
    return Wide("Who holds the cluster", "Vcores in use, as a part of all.", true,
                [&](const Outcome& run) { return ByLeaf(run, &Levels::vcore_share); });
  }

  [[nodiscard]] std::string Waiting() const {
    return Wide("Who waits", "Pods that are created and not yet started.", false,
                [&](const Outcome& run) { return ByLeaf(run, &Levels::waiting_pods); });
  }

  [[nodiscard]] std::string Utilization() const {
    return Wide("Utilization", "What running pods ask for, as a part of all.", true,
                [](const Outcome& run) {
                  std::vector<Series> series = {
                      {"vcores", "ink", Style::kLine, ValuesOf(run, "root", &Levels::vcore_share)},
                      {"memory", "c6", Style::kLine, ValuesOf(run, "root", &Levels::memory_share)}};
                  if (run.capacity.Get(kGpu) > 0) {
                    series.push_back(
                        {"GPUs", "c4", Style::kLine, ValuesOf(run, "root", &Levels::gpu_share)});
                  }
                  return series;
                });
  }

  [[nodiscard]] std::string Shares() const {
    std::string html = Legend({{"received", "rest"}, {"due", "ink", Style::kDashed}}) +
                       R"(<div class="plots two">)";
    for (size_t i = 0; i < std::min(leaves_.size(), kMostSharePlots); ++i) {
      const std::string& path = leaves_[i];
      html += Figures(
          path, {.width = kHalfWidth, .height = 150, .in_percent = true}, true,
          [&](const Outcome& run) {
            return std::vector<Series>{
                {"received", Colour(i), Style::kStacked, ValuesOf(run, path, &Levels::received)},
                {"due", "ink", Style::kDashed, ValuesOf(run, path, &Levels::due)}};
          });
    }
    const std::string note =
        std::format("In the resource that the queue wants most of. {}{}", kWhatIsDue,
                    leaves_.size() > kMostSharePlots ? " Only the busiest leaves are shown." : "");
    return Section("Share received and share due", note, html + "</div>");
  }

 private:
  static std::string Colour(size_t leaf) {
    return leaf < kColours ? std::format("c{}", leaf) : "rest";
  }

  [[nodiscard]] std::vector<Series> ByLeaf(const Outcome& run, double Levels::* level) const {
    std::vector<Series> series;
    std::vector<double> rest = ValuesOf(run, "root", level);
    for (size_t i = 0; i < std::min(leaves_.size(), kColours); ++i) {
      // What is a leaf in one run can be a parent in the other, where its children count.
      const QueueOutcome* queue = run.Find(leaves_[i]);
      const std::string path = queue != nullptr && queue->leaf ? queue->path : "";
      series.push_back({leaves_[i], Colour(i), Style::kStacked, ValuesOf(run, path, level)});
      std::ranges::transform(rest, series.back().values, rest.begin(), std::minus{});
    }
    if (leaves_.size() > kColours) series.push_back({"others", "rest", Style::kStacked, rest});
    return series;
  }

  [[nodiscard]] std::string Wide(std::string_view title, std::string_view note, bool in_percent,
                                 const PlotMaker& make) const {
    const bool compares = runs_.size() > 1;
    const Frame frame{
        .width = compares ? kHalfWidth : kFullWidth, .height = 230, .in_percent = in_percent};
    return Section(title, note,
                   std::format(R"({}<div class="plots{}">{}</div>)", Legend(make(runs_.front())),
                               compares ? " two" : "", Figures(title, frame, false, make)));
  }

  // One for each run, on the same scales.
  [[nodiscard]] std::string Figures(std::string_view title, Frame frame, bool show_title,
                                    const PlotMaker& make) const {
    std::vector<Plot> plots;
    for (const Outcome& run : runs_) {
      plots.push_back({make(run), run.step_seconds, run.seconds});
      frame.seconds = std::max(frame.seconds, run.seconds);
      frame.peak = std::max(frame.peak, plots.back().Peak());
    }
    std::string html;
    for (size_t i = 0; i < plots.size(); ++i) {
      std::string caption = show_title ? EscapeHtml(title) + " &nbsp; " : "";
      if (runs_.size() > 1) caption += RunName(runs_, i);
      if (!caption.empty()) caption = std::format("<h3>{}</h3>", caption);
      html += std::format("<div>{}{}</div>\n", caption, Svg(plots[i], frame, title));
    }
    return html;
  }

  Runs runs_;
  std::vector<std::string> leaves_;
};

std::string Unfinished(Runs runs) {
  std::string items;
  for (size_t i = 0; i < runs.size(); ++i) {
    for (const auto& [what, reason] : StuckApps(runs[i])) {
      items += std::format("<li>{} <b>{}</b>: {}</li>", runs.size() > 1 ? RunName(runs, i) : "",
                           EscapeHtml(what), EscapeHtml(reason));
    }
  }
  if (items.empty()) return "";
  return Section("Applications that never finish", "", "<ul>" + items + "</ul>", "alarm");
}

std::string List(const std::vector<std::string>& texts) {
  std::string html = "<ul>";
  for (const std::string& text : texts) html += std::format("<li>{}</li>", EscapeHtml(text));
  return html + "</ul>";
}

std::string Warnings(Runs runs) {
  const std::vector<std::string> warnings = AllWarnings(runs);
  if (warnings.empty()) return "";
  return Section("Warnings", "The nodes cannot honour all of the configuration.", List(warnings),
                 "alarm");
}

}  // namespace

std::string HtmlReport(const Simulation& simulation) {
  const Runs runs = simulation.runs;
  std::string html = std::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Fairlead simulation: {}</title><style>{}</style></head><body>
)",
                                 EscapeHtml(simulation.trace), kStyleSheet);
  const Plots plots(runs);
  html += Header(simulation) + Warnings(runs) + Unfinished(runs);
  if (runs.size() > 1) html += TableHtml(Differences(simulation.comparison), 1);
  html += plots.Vcores() + plots.Waiting();
  for (const Table& table : Tables(runs)) html += TableHtml(table, runs.size());
  html += plots.Shares() + plots.Utilization();
  return html + Section("Assumptions", "", List(AllAssumptions(runs))) + "</body></html>\n";
}

}  // namespace fairlead::sim
