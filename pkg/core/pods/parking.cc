#include "pkg/core/pods/parking.h"

#include <algorithm>
#include <chrono>

namespace fairlead {
namespace {

constexpr Duration kFirstBackoff = std::chrono::seconds(1);
constexpr Duration kLongestBackoff = std::chrono::minutes(2);

}  // namespace

void Parking::ParkAlone(Container& container, TimePoint now) {
  Dealings& dealings = container.candidacy->dealings;
  Request& request = *container.candidacy->request;
  if (!request.unpark.IsListed()) {
    request.backoff = std::clamp(request.backoff * 2, kFirstBackoff, kLongestBackoff);
    parked_.Add(request, request.unpark, now + request.backoff);
  }
  if (request.backoff == kLongestBackoff) dealings.excluded_nodes.clear();
  container.app->queue->Count(&QueueCounters::parked_containers);
  ledger_.Change(container, [&] {
    dealings.parked = true;
    ++dealings.parks;
  });
}

void Parking::ParkWithSiblings(Container& container, TimePoint now) {
  ParkAlone(container, now);
  const ContainerLine& ready = container.candidacy->request->ready;
  while (!ready.empty()) SetParked(ready.front(), true);
}

void Parking::EndProbation(TimePoint now) {
  while (Request* request = on_probation_.Pop()) {
    // Those that have been let down are at the end of the line.
    const ContainerLine& ready = request->ready;
    while (!ready.empty() && ready.back().candidacy->dealings.parks > 0) {
      SetParked(ready.back(), true);
    }
    if (!request->parked.empty() && !request->unpark.IsListed()) {
      parked_.Add(*request, request->unpark, now + std::max(request->backoff, kFirstBackoff));
    }
  }
}

void Parking::Vouch(Container& container) {
  Dealings& dealings = container.candidacy->dealings;
  if (!dealings.parked && dealings.parks == 0) return;
  ledger_.Change(container, [&] {
    dealings.parked = false;
    dealings.parks = 0;
  });
}

void Parking::NodeChanged(const Node& node, TimePoint now) {
  for (Request* request : parked_.Items()) {
    if (now < request->next_early_unpark || !request->shape().pool->Contains(node)) continue;
    request->next_early_unpark = now + (2 * request->backoff);
    request->unpark.Leave();
    Unpark(*request);
  }
}

void Parking::RunTimers(TimePoint now) {
  while (Request* request = parked_.Pop(now)) Unpark(*request);
}

void Parking::SetParked(Container& container, bool parked) {
  ledger_.Change(container, [&] { container.candidacy->dealings.parked = parked; });
}

void Parking::Unpark(Request& request) {
  while (!request.parked.empty()) SetParked(request.parked.front(), false);
  request.locality_wait.Leave();
  ledger_.Review(*request.app);
  on_probation_.Add(request, request.probation);
}

}  // namespace fairlead
