#include "pkg/calibrate/kernels.h"

#include <array>
#include <bit>
#include <cstddef>

namespace fairlead::calibrate {
namespace {

constexpr uint64_t kOdd = 0x9E37'79B9'7F4A'7C15;  // 2^64 over the golden ratio.

}  // namespace

uint64_t IntegerKernel(int64_t rounds, uint64_t seed) {
  std::array<uint64_t, 512> table{};
  std::array<uint64_t, kIntegerStepsPerRound> lanes{};
  for (uint64_t& lane : lanes) lane = ++seed;
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 4
    for (uint64_t& lane : lanes) {
      lane = ((lane ^ (lane >> 29)) * kOdd) + 1;
      uint64_t& entry = table[lane >> 55];
      lane += entry;
      if ((lane >> 20) % 32 == 0) entry = lane;
    }
  }
  uint64_t result = 0;
  for (const uint64_t lane : lanes) result ^= lane;
  return result;
}

// The logistic map is chaotic, so it has no shortcut, and it stays clear of slow subnormal numbers.
uint64_t FloatKernel(int64_t rounds, uint64_t seed) {
  std::array<double, kFloatOperationsPerRound / 3> lanes{};
  for (double& lane : lanes) lane = static_cast<double>((++seed % 1'000) + 1) / 1'024;
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (double& lane : lanes) lane = 3.9 * (lane - (lane * lane));
  }
  uint64_t result = 0;
  for (const double lane : lanes) result += std::bit_cast<uint64_t>(lane);
  return result;
}

uint64_t MemoryKernel(std::span<uint64_t> words, uint64_t seed) {
  constexpr size_t kStride = 64 / sizeof(uint64_t);
  for (size_t i = 0; i < words.size(); i += kStride) {
    seed += words[i];
    words[i] = seed;
  }
  return seed;
}

}  // namespace fairlead::calibrate
