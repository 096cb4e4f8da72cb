#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "pkg/base/time.h"
#include "pkg/kube/client.h"

namespace fairlead::kube {

struct Lease {
  std::string holder;  // Empty when released.
  Duration duration{};
  // By the holder's clock: watch it for change, and never compare it with ours.
  std::optional<TimePoint> renewed;

  // kube-scheduler holds a Lease as HOST_UUID.
  [[nodiscard]] std::string HolderHost() const { return holder.substr(0, holder.rfind('_')); }
  friend bool operator==(const Lease&, const Lease&) = default;
};

// None if there is no such Lease. It does not queue behind other calls, and gives up within
// seconds.
[[nodiscard]] ApiResult<std::optional<Lease>> GetLease(Client& client, std::string_view ns,
                                                       std::string_view name);

}  // namespace fairlead::kube
