#include "pkg/api/pod_paging.h"

#include <array>
#include <string_view>

namespace fairlead::api {
namespace {

constexpr std::string_view kList = "pods";
constexpr auto kKeys =
    std::to_array<std::string_view>({"state", "name", "age", "priority", kCpu, kMemory});

PodOrder::By OrderBy(std::string_view key) {
  using enum PodOrder::By;
  if (key == "state") return kState;
  if (key == "name") return kName;
  if (key == "age") return kAge;
  return key == "priority" ? kPriority : kRequest;
}

}  // namespace

PodPaging::PodPaging(Parameters& parameters)
    : order_(parameters, kList, kKeys),
      query_{.limit = parameters.Limit(kDefaultPageSize),
             .order = {OrderBy(order_.key()), order_.key(), order_.reverse()}} {
  if (!order_.IsUsual()) {
    order_.Continue(parameters);
    if (const auto& last = order_.after()) query_.after = PodKey{last->rank, last->text, last->id};
  } else if (const auto key = parameters.Continue(kList, 3)) {
    query_.after = PodKey{key->at(0).empty() ? 0 : 1, key->at(1), key->at(2)};
  }
}

std::string PodPaging::Token(const PodKey& last) const {
  if (!order_.IsUsual()) return order_.Token({last.rank, last.ns, last.name});
  return ContinueToken(kList, {last.rank != 0 ? "b" : "", last.ns, last.name});
}

}  // namespace fairlead::api
