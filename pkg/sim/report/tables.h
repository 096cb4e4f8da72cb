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
  std::string what;  // How many, and a few names.
  std::string reason;
};

[[nodiscard]] std::string Scope(const Simulation& simulation);  // The workload and the cluster.
[[nodiscard]] std::vector<Row> Headlines(Runs runs);            // With one cell each.
[[nodiscard]] std::vector<Table> Tables(Runs runs);
[[nodiscard]] std::vector<Stuck> StuckApps(const Outcome& run);
// Each once. One that holds for a single run starts with that run's letter.
[[nodiscard]] Assumptions AllAssumptions(Runs runs);
[[nodiscard]] std::vector<std::string> AllWarnings(Runs runs);  // Likewise.
[[nodiscard]] std::vector<std::string> AllQueues(Runs runs);    // Depth first.
[[nodiscard]] std::vector<std::string> AllPools(Runs runs);  // Those in which some run has nodes.

[[nodiscard]] char RunLetter(size_t run);
[[nodiscard]] std::string FormatSeconds(double seconds);  // 0.4s, 12s, 3m20s, 2h05m, 3d04h.
[[nodiscard]] std::string FormatCount(double count);      // 12,345.
[[nodiscard]] std::string FormatPercent(double fraction);

}  // namespace fairlead::sim
