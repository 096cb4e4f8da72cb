#include "pkg/metrics/metrics.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <iterator>
#include <mutex>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "pkg/core/names.h"
#include "pkg/http/sha256.h"
#include "pkg/http/status.h"
#include "pkg/metrics/snapshot_families.h"
#include "pkg/metrics/wait_histograms.h"

namespace fairlead::metrics {
namespace {

using Counters = prometheus::Family<prometheus::Counter>;

const char* Name(Verb verb) {
  constexpr std::array kNames = {"filter", "prioritize", "preempt", "bind", "mutate", "validate"};
  return kNames.at(std::to_underlying(verb));
}

// A counter for each outcome, in the order of its enum. They exist from the start, so that a rate
// sees the first increase.
std::vector<prometheus::Counter*> ByOutcome(Counters& family,
                                            std::initializer_list<const char*> outcomes) {
  std::vector<prometheus::Counter*> counters;
  for (const char* outcome : outcomes) counters.push_back(&family.Add({{"outcome", outcome}}));
  return counters;
}

// The other failures only say that an object or a version has moved on, as is normal.
bool IsApiError(int status) {
  return status == 0 || (status >= http::kBadRequest && status != http::kNotFound &&
                         status != http::kConflict && status != http::kGone);
}

}  // namespace

struct Metrics::Series {
  Counters& NewCounters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  prometheus::Gauge& NewGauge(const char* name, const char* help,
                              const prometheus::Labels& labels = {}) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add(labels);
  }

  prometheus::Registry registry;
  WaitHistograms waits;

  Counters& requests =
      NewCounters("fairlead_requests_total", "Calls of the extender and the webhook.");
  prometheus::Family<prometheus::Histogram>& request_duration =
      prometheus::BuildHistogram()
          .Name("fairlead_request_duration_seconds")
          .Help("Time taken to answer a call of the extender or the webhook.")
          .Register(registry);
  Counters& refusals = NewCounters("fairlead_refusals_total", "Calls that refused a pod.");
  std::vector<prometheus::Counter*> binds =
      ByOutcome(NewCounters("fairlead_binds_total", "Bind calls, by how they ended."),
                {"bound", "refused", "failed", "overloaded"});
  std::vector<prometheus::Counter*> admissions =
      ByOutcome(NewCounters("fairlead_admissions_total", "Answers of the webhook."),
                {"ignored", "allowed", "gated", "denied"});
  Counters& api_requests =
      NewCounters("fairlead_apiserver_requests_total", "Requests to the API server.");
  Counters& api_errors =
      NewCounters("fairlead_apiserver_errors_total", "Requests to the API server that failed.");
  prometheus::Counter& dropped_events =
      NewCounters("fairlead_dropped_events_total", "Events dropped because too many were waiting.")
          .Add({});
  std::vector<prometheus::Counter*> reloads =
      ByOutcome(NewCounters("fairlead_config_reloads_total", "Reloads of the configuration."),
                {"refused", "applied"});
  prometheus::Gauge& last_reload = NewGauge("fairlead_config_last_reload_successful",
                                            "Whether the configuration last read is in force.");
  prometheus::Family<prometheus::Gauge>& config_files =
      prometheus::BuildGauge()
          .Name("fairlead_config_info")
          .Help("The checksum of the configuration file in force.")
          .Register(registry);
  std::mutex config_mutex;
  prometheus::Gauge* config_file = nullptr;  // Guarded by config_mutex.
};

Metrics::Metrics(std::string_view version) : series_(std::make_unique<Series>()) {
  series_->last_reload.Set(1);
  series_
      ->NewGauge("fairlead_build_info", "The running version.", {{"version", std::string(version)}})
      .Set(1);
}

Metrics::~Metrics() = default;

http::Handler Metrics::Measured(Verb verb, http::Handler handler) {
  const auto calls = [this, verb](int status) -> prometheus::Counter& {
    return series_->requests.Add({{"verb", Name(verb)}, {"code", std::to_string(status)}});
  };
  prometheus::Counter& answered = calls(200);
  prometheus::Histogram& duration = series_->request_duration.Add(
      {{"verb", Name(verb)}},
      prometheus::Histogram::BucketBoundaries{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                              0.025, 0.1, 0.25, 1, 5});
  return [calls, &answered, &duration, handler = std::move(handler)](const http::Request& request) {
    const auto start = std::chrono::steady_clock::now();
    http::Response response = handler(request);
    duration.Observe(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    (response.status == 200 ? answered : calls(response.status)).Increment();
    return response;
  };
}

void Metrics::CountRefusal(Verb verb, Cause cause) {
  series_->refusals.Add({{"verb", Name(verb)}, {"cause", std::string(CauseName(cause))}})
      .Increment();
}

void Metrics::CountBind(BindEnd end) { series_->binds.at(std::to_underlying(end))->Increment(); }

void Metrics::CountAdmission(Verdict verdict) {
  series_->admissions.at(std::to_underlying(verdict))->Increment();
}

void Metrics::CountApiRequest(std::string_view operation, int status) {
  const std::string name(operation);
  series_->api_requests.Add({{"operation", name}, {"code", std::to_string(status)}}).Increment();
  series_->api_errors.Add({{"operation", name}}).Increment(IsApiError(status) ? 1 : 0);
}

void Metrics::CountReload(bool applied) {
  series_->last_reload.Set(applied ? 1 : 0);
  series_->reloads.at(applied ? 1 : 0)->Increment();
}

void Metrics::SetConfigFile(std::string_view text) {
  const std::scoped_lock lock(series_->config_mutex);
  prometheus::Gauge* current = &series_->config_files.Add({{"sha256", http::Sha256(text)}});
  current->Set(1);
  prometheus::Gauge* previous = std::exchange(series_->config_file, current);
  if (previous != nullptr && previous != current) series_->config_files.Remove(previous);
}

void Metrics::CountDroppedEvent() { series_->dropped_events.Increment(); }

void Metrics::ObserveWait(std::string_view queue, Duration waited) {
  series_->waits.Observe(queue, waited);
}

void Metrics::Prune(const ClusterView& cluster) { series_->waits.Prune(cluster); }

std::string Metrics::Render(const Snapshot& snapshot) const {
  std::vector<prometheus::MetricFamily> families = SnapshotFamilies(snapshot);
  if (snapshot.cluster) families.push_back(series_->waits.Collect(*snapshot.cluster));
  std::ranges::move(series_->registry.Collect(), std::back_inserter(families));
  // One family at a time, as the serializer holds up to three copies of its text.
  std::string text;
  for (prometheus::MetricFamily& family : families) {
    std::vector<prometheus::MetricFamily> one;
    one.push_back(std::move(family));
    text += prometheus::TextSerializer().Serialize(one);
  }
  return text;
}

}  // namespace fairlead::metrics
