#include "pkg/kube/leases.h"

#include <chrono>

#include "pkg/kube/decode/fields.h"
#include "pkg/kube/fetch.h"
#include "pkg/kube/paths.h"

namespace fairlead::kube {
namespace {

// A Lease lasts about 10 s, so one stuck read must not use that up.
constexpr std::chrono::seconds kLeasePatience{3};

}  // namespace

ApiResult<std::optional<Lease>> GetLease(Client& client, std::string_view ns,
                                         std::string_view name) {
  const auto decode = [](json::Value lease) {
    const json::Value spec = lease["spec"];
    return lease.Checked(std::optional(
        Lease{.holder = spec["holderIdentity"].Text(),
              .duration = ReadSeconds(spec["leaseDurationSeconds"]).value_or(Duration{}),
              .renewed = ReadTime(spec["renewTime"])}));
  };
  const ApiRequest request{.operation = "get_lease",
                           .target = ObjectPath("coordination.k8s.io/v1", ns, "leases", name),
                           .patience = kLeasePatience,
                           .timeout = kLeasePatience,
                           .urgent = true};
  return Get<Lease>(client, request, "Lease", decode);
}

}  // namespace fairlead::kube
