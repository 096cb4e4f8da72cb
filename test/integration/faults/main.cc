// usage: fault_simulation FIRST_SEED COUNT
//        fault_simulation SEED            replays one seed, and prints all that happens in it

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <format>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "pkg/base/number.h"
#include "pkg/log/log.h"
#include "test/integration/faults/scenario.h"

namespace fairlead::faults {
namespace {

constexpr uint64_t kRepeatEvery = 50;
constexpr int kMostFailures = 10;

// A long run in which one of these never happened has stopped testing what it should.
constexpr uint64_t kLongRun = 800;
constexpr auto kExpected = std::to_array<std::string_view>({"bind",
                                                            "gate",
                                                            "nomination",
                                                            "shrink",
                                                            "restore",
                                                            "refused resize",
                                                            "403",
                                                            "eviction",
                                                            "move",
                                                            "new priority",
                                                            "volume out of reach",
                                                            "port in use",
                                                            "too much skew",
                                                            "anti-affinity",
                                                            "unmet affinity",
                                                            "late volume",
                                                            "devices taken",
                                                            "shared claim",
                                                            "later choice",
                                                            "all devices",
                                                            "admin access",
                                                            "extended resource",
                                                            "foreign allocation",
                                                            "left allocated",
                                                            "deallocation",
                                                            "late claim or template",
                                                            "new slices",
                                                            "bind up to a maximum of GPUs",
                                                            "prompt turn",
                                                            "new hardware",
                                                            "bind in an exclusive pool",
                                                            "bind up to a maximum in a pool",
                                                            "first choice of pool",
                                                            "bind in a required domain",
                                                            "bind with a preferred domain",
                                                            "stored state",
                                                            "stale write of the state",
                                                            "spent budget",
                                                            "forbidden state",
                                                            "claim for a guarantee",
                                                            "claim for GPUs",
                                                            "victim created again",
                                                            "forbidden list",
                                                            "gang on several nodes",
                                                            "bind beside a nominated pod",
                                                            "lost event",
                                                            "late event",
                                                            "repeated events",
                                                            "lost reply",
                                                            "late write",
                                                            "409",
                                                            "410 to a watch",
                                                            "429",
                                                            "500",
                                                            "node loss",
                                                            "reload",
                                                            "crash of Fairlead",
                                                            "crash of kube-scheduler",
                                                            "crash of the API server",
                                                            "failover"});

std::string epitaph;  // Printed if the program crashes.

void Print(const std::string& line) { std::puts(line.c_str()); }

std::string Failure(uint64_t seed, std::string_view why) {
  return std::format("seed {0} failed: {1}\n  replay it with: make faults SEED={0}", seed, why);
}

void OnCrash(int number) {
  std::ignore = write(STDOUT_FILENO, epitaph.data(), epitaph.size());
  std::signal(number, SIG_DFL);
}

Journal RunSeed(uint64_t seed, bool tracing) {
  epitaph = Failure(seed, "the program crashed") + '\n';
  Journal journal = RunScenario(seed, tracing);
  if (seed % kRepeatEvery == 0 && RunScenario(seed, false).digest != journal.digest) {
    journal.Violated("a second run of the same seed went otherwise");
  }
  if (journal.violation) Print(Failure(seed, *journal.violation));
  return journal;
}

bool RunSeeds(uint64_t first, uint64_t count) {
  Tally tally;
  int failures = 0;
  uint64_t ran = 0;
  for (; ran < count && failures < kMostFailures; ++ran) {
    const Journal journal = RunSeed(first + ran, /*tracing=*/false);
    if (journal.violation) ++failures;
    for (const auto& [what, times] : journal.tally) tally[what] += times;
  }
  std::string summary;
  bool complete = true;
  for (const std::string_view what : kExpected) {
    summary += std::format("{}{} {}", summary.empty() ? "" : ", ", what, tally[what]);
    complete = complete && (tally[what] > 0 || ran < kLongRun);
  }
  Print(summary);
  if (!complete) Print("some of these never happened");
  Print(std::format("seeds {} to {}: {} failed", first, first + ran - 1, failures));
  return failures == 0 && complete;
}

int Main(std::span<char*> arguments) {
  const auto seed = arguments.size() > 1 ? ParseNumber<uint64_t>(arguments[1]) : std::nullopt;
  const auto count = arguments.size() == 3 ? ParseNumber<uint64_t>(arguments[2]) : std::nullopt;
  if (!seed || (arguments.size() > 2 && count.value_or(0) == 0)) {
    std::fputs("usage: fault_simulation SEED [COUNT]\n", stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::signal(SIGABRT, OnCrash);
#ifndef __SANITIZE_ADDRESS__  // It reports the fault itself, and then aborts.
  std::signal(SIGSEGV, OnCrash);
#endif
  log::SetLevel(count ? log::Level::kError : log::Level::kDebug);
  const bool passed = count ? RunSeeds(*seed, *count) : !RunSeed(*seed, /*tracing=*/true).violation;
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace fairlead::faults

int main(int argc, char** argv) {
  return fairlead::faults::Main({argv, static_cast<size_t>(argc)});
}
