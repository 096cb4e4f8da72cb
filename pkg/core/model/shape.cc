#include "pkg/core/model/shape.h"

#include <algorithm>

namespace fairlead {

int64_t Shape::MillicoresOn(NodeClass node_class) const {
  if (!key.cpu.right_size) return key.request.cpu;
  const int64_t microvcores_per_cpu = 1'000 * node_class.speed.thousandths;
  const int64_t cpus = ((key.cpu.microvcores - 1) / microvcores_per_cpu) + 1;
  const int64_t pods = std::max(cpus * 1'000, key.cpu.start_up_millicores);
  return std::min(pods + key.cpu.overhead_millicores, key.request.cpu);
}

OtherAmounts Shape::MoreRoomOn(const Node& node, const Resources& free) const {
  if (!key.devices.varies) return {};
  OtherAmounts more =
      MostOfOthers(key.devices.UseOn(node, free.others).room, key.devices.least.room);
  AddOthers(more, key.devices.least.room, -1);
  return more;
}

void Shape::ChargeDevices(const OtherAmounts& devices, Charge& price) const {
  AddOthers(price.others, key.devices.least.room, -1);
  AddOthers(price.others, devices, 1);
}

size_t Shape::PositionOf(PoolId pool) const {
  const std::span<const PoolSet> order = PoolOrder();
  return std::ranges::find_if(order, [&](PoolSet equals) { return equals.Has(pool); }) -
         order.begin();
}

int64_t SlotsIn(const Resources& room, const Resources& request, int64_t most) {
  request.ForEachBeside(room, [&](std::string_view, int64_t amount, int64_t free) {
    most = std::clamp<int64_t>(free / amount, 0, most);
  });
  return most;
}

}  // namespace fairlead
