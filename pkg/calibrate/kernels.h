#pragma once

// The work that is timed. Each result depends on every step, and is the same on every machine.
// Changing a kernel makes all recorded scores stale.

#include <cstdint>
#include <span>

namespace fairlead::calibrate {

inline constexpr int64_t kIntegerStepsPerRound = 4;
inline constexpr int64_t kFloatOperationsPerRound = 36;

// Each step multiplies, shifts, looks up a table in the first-level cache, and may branch.
[[nodiscard]] uint64_t IntegerKernel(int64_t rounds, uint64_t seed);

// Independent chains of double-precision multiplication and subtraction.
[[nodiscard]] uint64_t FloatKernel(int64_t rounds, uint64_t seed);

// Reads and changes one word of every 64 bytes, so that the width of the CPU's vectors plays no
// part.
[[nodiscard]] uint64_t MemoryKernel(std::span<uint64_t> words, uint64_t seed);

}  // namespace fairlead::calibrate
