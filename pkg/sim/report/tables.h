#pragma once

// What the text and the HTML report have in common, as plain text.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/sim/outcome.h"
#include "pkg/sim/simulation.h"

namespace fairlead::sim {

inline constexpr std::string_view kWhatIsDue =
    "A queue is due its fair share, or if that is less, what it wants and its maximum allows.";

using Runs = std::span<const Outcome>;
using Cell = std::vector<std::string>;  // A text for each run.

struct Row {
  std::string label;
  std::vector<Cell> cells;
};

struct Table {
  std::string title;
  std::string note;
  std::vector<std::string> headings;  // The labels', and then one for each cell of a row.
  std::vector<Row> rows;
  bool is_signed = false;  // It has differences between the runs, of which a minus favours B.
};

// Applications of one run that never finish, for one reason.
struct Stuck {
  std::string what;  // A few names, and how many more.
  std::string reason;
};

[[nodiscard]] std::string Scope(const Simulation& simulation);  // The workload and the cluster.
[[nodiscard]] std::vector<Row> Headlines(Runs runs);            // With one cell each.
[[nodiscard]] std::vector<Table> Tables(Runs runs);
[[nodiscard]] std::vector<Stuck> StuckApps(const Outcome& run);
// Each once. One that holds for a single run starts with that run's letter.
[[nodiscard]] Assumptions AllAssumptions(Runs runs);
[[nodiscard]] std::vector<std::string> AllWarnings(Runs runs);  // Likewise.

}  // namespace fairlead::sim
