#include "pkg/sim/input/traces.h"

#include <algorithm>
#include <array>
#include <utility>

#include "pkg/sim/input/app_log.h"
#include "pkg/sim/input/pod_list.h"
#include "pkg/sim/input/public_traces.h"
#include "pkg/sim/input/workload_csv.h"

namespace fairlead::sim {
namespace {

Workload FromFirstSubmission(Workload workload) {
  Duration first = Duration::max();
  for (const Job& job : workload.jobs) {
    for (const PodGroup& group : job.groups) first = std::min(first, group.submit);
  }
  for (Job& job : workload.jobs) {
    for (PodGroup& group : job.groups) group.submit -= first;
  }
  return workload;
}

}  // namespace

Result<Workload> ParseTrace(std::string_view text, TraceFormat format) {
  constexpr std::array kParsers = {ParseWorkloadCsv, ParseSwim, ParseAlibaba, ParsePodList,
                                   ParseAppLog};
  return kParsers.at(std::to_underlying(format))(text).transform(FromFirstSubmission);
}

}  // namespace fairlead::sim
