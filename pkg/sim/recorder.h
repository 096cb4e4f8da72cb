#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/base/time.h"
#include "pkg/core/objects.h"
#include "pkg/core/views.h"
#include "pkg/sim/outcome.h"

namespace fairlead::sim {

// Turns what happens in a replay into an Outcome. Times count from the first submission.
class Recorder {
 public:
  enum class Ending : uint8_t { kFinished, kEvicted, kCutOff };

  Recorder();

  void PodStarted(std::string_view queue, Duration wait, std::optional<Locality> locality);
  void PodEnded(std::string_view queue, const Charge& charge, Duration ran, Ending ending);
  void Add(AppOutcome app);

  // Whether Observe would use a view of the time just before `now`. At first every state is
  // observed; in a long run, those at short intervals.
  [[nodiscard]] bool Needs(Duration now) const { return now > observed_until_; }
  // `view` held from the last change until `now`.
  void Observe(const ClusterView& view, Duration now);

  [[nodiscard]] Outcome Finish(const ClusterView& last, Duration end) &&;

 private:
  struct AppTimes {
    int64_t submitted = 0;
    std::vector<Duration> waits;
    std::vector<Duration> completions;

    void Add(const AppOutcome& app);
    [[nodiscard]] AppFigures Figures();
  };
  struct Record {
    QueueOutcome outcome;  // Until Finish, with sums over time in place of means.
    AppTimes apps;
    std::vector<Duration> pod_waits;
    Record* parent = nullptr;
  };

  Record& RecordOf(std::string_view queue);
  void FitTimeline(Duration end);
  void Spread(const Levels& levels, Duration from, Duration to, QueueOutcome& queue) const;
  [[nodiscard]] QueueOutcome Close(Record& record, const Charge& capacity, Duration end) const;

  StringMap<Record> records_;
  std::vector<AppTimes> by_size_;
  std::vector<AppOutcome> apps_;
  Duration observed_until_{};
  int64_t queue_views_ = 0;
  Duration step_ = std::chrono::seconds(1);
};

}  // namespace fairlead::sim
