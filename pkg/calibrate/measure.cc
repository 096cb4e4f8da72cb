#include "pkg/calibrate/measure.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <format>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <utility>

#include "pkg/calibrate/kernels.h"

namespace fairlead::calibrate {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kSamples = 7;  // After one more that warms up.
constexpr int kProfiles = 3;
constexpr int64_t kRoundsPerBatch = 100'000;  // Around a millisecond.

// Several times any last-level cache.
constexpr size_t kLeastBytesPerThread = 16 * kMebibyte;
constexpr size_t kLeastBytesInAll = 256 * kMebibyte;

struct Worker {
  int hardware_thread = 0;
  std::vector<uint64_t> words;
  volatile uint64_t result = 0;  // Of the last batch, and the seed of the next.
};

// Runs a kernel once, and gives the work done.
using Batch = std::function<double(Worker&)>;

double IntegerBatch(Worker& worker) {
  worker.result = IntegerKernel(kRoundsPerBatch, worker.result);
  return kRoundsPerBatch * kIntegerStepsPerRound;
}

double FloatBatch(Worker& worker) {
  worker.result = FloatKernel(kRoundsPerBatch, worker.result);
  return kRoundsPerBatch * kFloatOperationsPerRound;
}

double MemoryBatch(Worker& worker) {
  worker.result = MemoryKernel(worker.words, worker.result);
  return static_cast<double>(std::span(worker.words).size_bytes());
}

Seconds ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Runs `task` for every worker at once, each on its own hardware thread.
void RunPinned(std::span<Worker> workers, const std::function<void(size_t)>& task) {
  std::vector<std::jthread> threads;
  threads.reserve(workers.size());
  for (size_t i = 0; i < workers.size(); ++i) {
    threads.emplace_back([&, i] {
      PinTo(workers[i].hardware_thread);
      task(i);
    });
  }
}

Sample TakeSample(std::span<Worker> workers, const Batch& batch, Seconds length) {
  Sample sample(workers.size());
  const auto deadline = Clock::now() + length;
  RunPinned(workers, [&](size_t i) {
    const Clock::time_point start = Clock::now();
    const Seconds cpu_start = ThreadCpuTime();
    double work = 0;
    // Some sandboxes count CPU time in coarse ticks.
    while (Clock::now() < deadline || work == 0 || ThreadCpuTime() == cpu_start) {
      work += batch(workers[i]);
    }
    sample[i] = {work, ThreadCpuTime() - cpu_start, Clock::now() - start};
  });
  return sample;
}

Measurement MeasureOne(std::span<Worker> workers, const Batch& batch, Seconds duration) {
  std::vector<Sample> samples(kSamples + 1);
  for (Sample& sample : samples) sample = TakeSample(workers, batch, duration / samples.size());
  samples.erase(samples.begin());
  return Summarize(samples);
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double Rounded(double rate) { return std::stod(std::format("{:.3e}", rate)); }

}  // namespace

Measurement Summarize(const std::vector<Sample>& samples) {
  std::vector<double> by_sample;
  std::vector<std::vector<double>> by_thread(samples.front().size());
  Seconds on_cpu{};
  Seconds elapsed{};
  for (const Sample& sample : samples) {
    double sum = 0;
    for (size_t i = 0; i < sample.size(); ++i) {
      sum += by_thread[i].emplace_back(sample[i].work / 1e6 / sample[i].on_cpu.count());
      on_cpu += sample[i].on_cpu;
      elapsed += sample[i].elapsed;
    }
    by_sample.push_back(sum / static_cast<double>(sample.size()));
  }
  std::vector<double> threads(by_thread.size());
  std::ranges::transform(by_thread, threads.begin(), Median);
  const double score = Median(by_sample);
  return {.score = Rounded(score),
          .spread = (std::ranges::max(by_sample) - std::ranges::min(by_sample)) / score,
          .slowest_thread = Rounded(std::ranges::min(threads)),
          .fastest_thread = Rounded(std::ranges::max(threads)),
          .busy = std::min(on_cpu / elapsed, 1.0)};
}

Calibration Measure(Machine machine, Seconds duration) {
  const std::vector<int> threads = machine.ThreadsToUse();
  const size_t words =
      std::max(kLeastBytesPerThread, kLeastBytesInAll / threads.size()) / sizeof(uint64_t);
  std::vector<Worker> workers(threads.size());
  for (size_t i = 0; i < workers.size(); ++i) {
    workers[i].hardware_thread = threads[i];
    workers[i].words.reserve(words);
  }
  // Memory is placed near the thread that first writes to it.
  RunPinned(workers, [&](size_t i) { workers[i].words.resize(words, 1); });

  const Seconds each = duration / kProfiles;
  return {.machine = std::move(machine),
          .measured = {.integer = MeasureOne(workers, IntegerBatch, each),
                       .floating = MeasureOne(workers, FloatBatch, each),
                       .memory = MeasureOne(workers, MemoryBatch, each)}};
}

}  // namespace fairlead::calibrate
