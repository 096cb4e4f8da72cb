#include "pkg/kube/decode/pod_spec.h"

#include <algorithm>
#include <cctype>

#include "pkg/base/text.h"
#include "pkg/kube/decode/fields.h"
#include "pkg/kube/decode/pod_constraints.h"
#include "pkg/kube/decode/pod_identity.h"
#include "pkg/kube/decode/pod_request.h"
#include "pkg/kube/decode/selectors.h"
#include "pkg/kube/keys.h"

namespace fairlead::kube {
namespace {

constexpr int64_t kMostVcores = 65'536;

// Node names and rack label values.
std::vector<std::string> ReadNames(PodKeys& pod, std::string_view key) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_';
  };
  std::vector<std::string> names = SplitList(pod.Annotation(key));
  for (const std::string& name : names) {
    if (std::ranges::all_of(name, is_allowed)) continue;
    pod.Complain(key, pod.Annotation(key),
                 "a name holds only letters, digits, '-', '.' and '_'; put commas between names");
    return {};
  }
  return names;
}

LocalitySpec ReadLocality(const std::vector<PreferredTerm>& preferred, PodKeys& pod) {
  LocalitySpec locality{.nodes = ReadNames(pod, keys::kPreferredNodes),
                        .racks = ReadNames(pod, keys::kPreferredRacks),
                        .relax = pod.Flag(keys::kRelaxLocality, true)};
  for (const PreferredTerm& term : preferred) {
    for (const Requirement& wish : term.nodes.labels) {
      if (wish.op == Requirement::Operator::kIn) locality.labels.push_back({wish.key, wish.values});
    }
  }
  return locality;
}

bool PrefersApart(json::Value spec) {
  return !spec["affinity"]["podAntiAffinity"][kPreferredAffinity].Items().empty() ||
         FindItem(spec["topologySpreadConstraints"], "whenUnsatisfiable", "ScheduleAnyway");
}

CpuProfile ReadProfile(PodKeys& pod) {
  const std::string_view text = pod.Annotation(keys::kCpuProfile);
  const std::string profile = Lowercase(text);
  if (profile == "float") return CpuProfile::kFloat;
  if (profile == "memory") return CpuProfile::kMemory;
  if (!profile.empty() && profile != "integer") {
    pod.Complain(keys::kCpuProfile, text, "unknown profile; use integer, float or memory");
  }
  return CpuProfile::kInteger;
}

std::optional<Speed> ReadMinSpeed(PodKeys& pod) {
  const std::string_view text = pod.Annotation(keys::kMinCpuSpeed);
  if (text.empty()) return std::nullopt;
  if (const Result<Speed> speed = Speed::Parse(text)) return *speed;
  pod.Complain(keys::kMinCpuSpeed, text,
               "not a speed; use a number from 0.001 to 100, such as 1.5");
  return std::nullopt;
}

int64_t ReadMicrovcores(PodKeys& pod) {
  const std::string_view text = pod.Annotation(keys::kVcores);
  if (text.empty()) return 0;
  const Result<Quantity> vcores = Quantity::Parse(text);
  if (vcores && vcores->Micro() > 0 && vcores->Whole() <= kMostVcores) return vcores->Micro();
  pod.Complain(
      keys::kVcores, text,
      std::format("not an amount of vcores; use one above 0 and up to {}, such as 4 or 500m",
                  kMostVcores));
  return 0;
}

}  // namespace

CpuNeeds ReadCpuNeeds(PodKeys& pod) {
  CpuNeeds needs{.profile = ReadProfile(pod),
                 .min_speed = ReadMinSpeed(pod),
                 .microvcores = ReadMicrovcores(pod),
                 .right_size = pod.Flag(keys::kRightSize, false)};
  if (needs.right_size && needs.microvcores == 0) {
    pod.Complain(keys::kRightSize, pod.Annotation(keys::kRightSize),
                 std::format("there is no size to aim for; add the annotation {}", keys::kVcores));
    needs.right_size = false;
  }
  return needs;
}

SchedulingSpec ReadSchedulingSpec(json::Value spec, const PodInfo& pod, PodOrigin origin,
                                  PodKeys& pod_keys) {
  SchedulingSpec read{.queue = ReadQueue(pod_keys),
                      .constraints = ReadNodeConstraints(spec),
                      .cpu = ReadCpuNeeds(pod_keys),
                      .affinity = ReadAffinityTerms(spec["affinity"]["podAffinity"], pod, origin),
                      .spread = ReadSpread(spec, pod),
                      .preferred = ReadPreferredTerms(spec["affinity"], pod, origin),
                      .volume_claims = ReadVolumeClaims(spec, pod),
                      .prefers_apart = PrefersApart(spec)};
  read.locality = ReadLocality(read.preferred, pod_keys);
  read.has_soft_preferences = !read.preferred.empty() || read.prefers_apart;
  read.has_claims = !read.volume_claims.empty() || !spec["resourceClaims"].Items().empty();
  if (read.cpu.right_size) {
    read.cpu.overhead_millicores = OverheadMillicores(spec);
    read.cpu.start_up_millicores = StartUpMillicores(spec);
  }
  return read;
}

}  // namespace fairlead::kube
