#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pkg/resource/quantity.h"

namespace fairlead {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kVcores = "vcores";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kPods = "pods";

inline constexpr int64_t kMebibyte = int64_t{1} << 20;
inline constexpr int64_t kMicrosPerVcore = 1'000'000;

struct Millicores {
  static constexpr std::string_view kName = kCpu;
};
struct Microvcores {
  static constexpr std::string_view kName = kVcores;
};

// The resources beyond CPU, memory and pod slots: sorted by name, with no zeros. Most pods have
// none, so these stay out of line and Amounts stays quick.
using OtherAmounts = std::vector<std::pair<std::string, int64_t>>;
[[nodiscard]] int64_t GetOther(const OtherAmounts& amounts, std::string_view name);
void SetOther(OtherAmounts& amounts, std::string_view name, int64_t amount);
void AddOthers(OtherAmounts& amounts, const OtherAmounts& more, int64_t times);
[[nodiscard]] bool OthersFit(const OtherAmounts& asked, const OtherAmounts& room);

// An amount of every resource; one that is not named is zero. Memory is in bytes, the processor in
// `CpuUnit`, and the rest in whole units.
template <class CpuUnit>
struct Amounts {
  int64_t cpu = 0;
  int64_t memory = 0;
  int64_t pods = 0;
  OtherAmounts others;  // Change it through Set.

  [[nodiscard]] int64_t Get(std::string_view name) const {
    if (name == CpuUnit::kName) return cpu;
    if (name == kMemory) return memory;
    if (name == kPods) return pods;
    return GetOther(others, name);
  }

  void Set(std::string_view name, int64_t amount) {
    if (name == CpuUnit::kName) {
      cpu = amount;
    } else if (name == kMemory) {
      memory = amount;
    } else if (name == kPods) {
      pods = amount;
    } else {
      SetOther(others, name, amount);
    }
  }

  // Calls visit(name, amount) for each resource that is not zero, memory first.
  void ForEach(auto&& visit) const {
    if (memory != 0) visit(kMemory, memory);
    if (cpu != 0) visit(CpuUnit::kName, cpu);
    if (pods != 0) visit(kPods, pods);
    for (const auto& [name, amount] : others) visit(std::string_view(name), amount);
  }

  // The same, as visit(name, amount, what `other` has of it). It is much quicker than Get.
  void ForEachBeside(const Amounts& other, auto&& visit) const {
    if (memory != 0) visit(kMemory, memory, other.memory);
    if (cpu != 0) visit(CpuUnit::kName, cpu, other.cpu);
    if (pods != 0) visit(kPods, pods, other.pods);
    for (const auto& [name, amount] : others) {
      visit(std::string_view(name), amount, GetOther(other.others, name));
    }
  }

  // Looks only at what is asked for, so room that is overdrawn in another resource still serves.
  [[nodiscard]] bool FitsIn(const Amounts& room) const {
    return (cpu == 0 || cpu <= room.cpu) && (memory == 0 || memory <= room.memory) &&
           (pods == 0 || pods <= room.pods) && (others.empty() || OthersFit(others, room.others));
  }

  [[nodiscard]] bool IsZero() const {
    return cpu == 0 && memory == 0 && pods == 0 && others.empty();
  }

  // Adds `other` `times` times; a negative number subtracts.
  Amounts& Add(const Amounts& other, int64_t times) {
    cpu += other.cpu * times;
    memory += other.memory * times;
    pods += other.pods * times;
    if (!other.others.empty()) AddOthers(others, other.others, times);
    return *this;
  }

  // The same amounts, with the negative ones raised to zero.
  [[nodiscard]] Amounts AtLeastZero() const {
    Amounts result;
    ForEach([&](std::string_view name, int64_t amount) {
      if (amount > 0) result.Set(name, amount);
    });
    return result;
  }

  Amounts& operator+=(const Amounts& other) { return Add(other, 1); }
  Amounts& operator-=(const Amounts& other) { return Add(other, -1); }
  friend Amounts operator+(Amounts a, const Amounts& b) { return std::move(a += b); }
  friend Amounts operator-(Amounts a, const Amounts& b) { return std::move(a -= b); }
  friend auto operator<=>(const Amounts&, const Amounts&) = default;
};

// What a pod takes on a node, in real CPUs.
using Resources = Amounts<Millicores>;

// What a queue is charged, is limited to or is due, in vcores.
using Charge = Amounts<Microvcores>;

// A quantity of the named resource in the unit that Amounts keeps it in, rounded up.
[[nodiscard]] int64_t ToAmount(std::string_view resource, Quantity quantity);

// The most of a resource that one pod or node counts for: 65,536 CPUs, or 32 Ti of anything else.
// Decoders clamp to it, which keeps every sum within 64 bits.
[[nodiscard]] int64_t LargestAmount(std::string_view resource);

[[nodiscard]] bool IsInBytes(std::string_view resource);

// The inverse of ToAmount, exact: "1.5", "20Gi".
[[nodiscard]] std::string FormatAmount(std::string_view resource, int64_t amount);

// In CPUs, vcores, bytes or units, for JSON and metrics.
[[nodiscard]] double InBaseUnits(std::string_view resource, int64_t amount);

}  // namespace fairlead
