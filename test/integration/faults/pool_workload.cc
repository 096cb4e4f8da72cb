#include "test/integration/faults/pool_workload.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>
#include <vector>

#include "test/integration/faults/workload.h"

namespace fairlead::faults {
namespace {

constexpr std::array kHardware = {"old", "new", ""};

void DrawShares(QueueSettings& queue, const std::string& path, std::vector<std::string> pools,
                PoolPlan& plan) {
  for (const std::string& pool : pools) {
    if (path != kUnlimitedLeaf && OneIn(2)) {
      const int64_t most = plan.maxima[path][pool] = (1 + Pick(3)) * kMicrosPerVcore;
      queue.rules.pools[pool].max.named["vcores"] = Absolute{most};
    }
    if (queue.IsLeaf() && OneIn(4)) {
      plan.guarantees[path][pool] = kMicrosPerVcore;
      queue.rules.pools[pool].guaranteed.named["vcores"] = Absolute{kMicrosPerVcore};
    }
  }
  for (QueueSettings& child : queue.children) {
    DrawShares(child, std::format("{}.{}", path, child.name), pools, plan);
  }
  if (OneIn(2)) return;
  std::ranges::rotate(pools, pools.begin() + Pick(static_cast<int>(pools.size())));
  pools.resize(1 + Pick(2));
  plan.orders[path] = queue.rules.pool_order = std::move(pools);
}

}  // namespace

std::string DrawHardware() { return kHardware.at(Pick(kHardware.size())); }

PoolPlan DrawPools(Settings& settings) {
  PoolPlan plan;
  if (OneIn(8)) return plan;
  std::vector<std::string> names = {"gold", "silver"};
  if (OneIn(4)) std::ranges::reverse(names);
  if (OneIn(4)) names.pop_back();
  if (OneIn(2)) plan.exclusive = names.front();
  for (size_t i = 0; i < names.size(); ++i) {
    plan.pools[kHardware.at(i)] = names[i];
    settings.node_pools.push_back(
        {.name = names[i],
         .node_selector = {{.key = std::string(kHardwareLabel), .values = {kHardware.at(i)}}},
         .exclusive = names[i] == plan.exclusive});
  }
  if (OneIn(2)) std::ranges::reverse(settings.node_pools);
  names.emplace_back("default");
  for (QueueSettings& queue : settings.root.children) {
    DrawShares(queue, "root." + queue.name, names, plan);
  }
  return plan;
}

}  // namespace fairlead::faults
