#pragma once

// What the readers of a real cluster's pods and of its log have in common. Until ParseTrace moves
// them, submit times count from 1970.

#include <cstdint>
#include <format>
#include <optional>
#include <string_view>

#include "pkg/base/time.h"
#include "pkg/json/reader.h"
#include "pkg/sim/workload.h"

namespace fairlead::sim {

// Since 1970. None if the field is absent or refused.
[[nodiscard]] std::optional<Duration> ReadMoment(json::Value field);

// Makes one gang, which can start, of the groups that have a gang size. If the real one `started`,
// members that were created later replaced others, and are ordinary pods here; and a gang of which
// some pods are not on record has the size of the rest. Returns whether it had to shrink.
bool SettleGang(Job& job, std::optional<Duration> started);
inline constexpr std::string_view kShrunkGangs =
    "Gangs with fewer pods on record than their size ({}) are as large as those.";

// Adds "SENTENCE" with the count in place of its {}, unless the count is zero.
void NoteCount(std::format_string<int64_t&> sentence, int64_t count, Assumptions& assumptions);

// Fills in what follows from the jobs, and says which namespaces had several users.
void CompleteRecording(Workload& workload);

}  // namespace fairlead::sim
