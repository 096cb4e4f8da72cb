#include "pkg/api/node_order.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

namespace fairlead::api {
namespace {

constexpr std::string_view kByName = "nodes";
constexpr std::array<std::string_view, 7> kKeys = {"name", "pool", "speed", kVcores,
                                                   kPods,  kCpu,   kMemory};

int64_t InBillionths(double number) { return std::llround(number * 1e9); }

// None if the node has nothing of the resource.
std::optional<int64_t> FigureOf(const NodeView& node, std::string_view key) {
  if (key == "speed") return InBillionths(node.rating.speed.integer.Ratio());
  if (key == kVcores) return node.used_microvcores;
  const int64_t taken = node.used.Get(key) + node.foreign.Get(key);
  if (key == kPods) return taken;
  const int64_t whole = node.allocatable.Get(key);
  if (whole <= 0) return std::nullopt;
  constexpr double kFullest = 1e6;  // Pods that were bound by hand can ask for any amount.
  return InBillionths(std::min(static_cast<double>(taken) / static_cast<double>(whole), kFullest));
}

}  // namespace

NodeOrder::NodeOrder(Parameters& parameters) : order_(parameters, kByName, kKeys) {
  if (!IsByName()) {
    order_.Continue(parameters);
  } else if (const auto last = parameters.Continue(kByName, 1)) {
    order_.StartAfter({.text = last->front(), .id = last->front()});
  }
}

std::optional<std::string> NodeOrder::LastName() const {
  return order_.after().transform([](const ListOrder::Place& last) { return last.id; });
}

Page<NodeView, std::string> NodeOrder::PageOf(std::vector<NodeView> nodes, size_t limit) const {
  auto page = order_.PageOf(std::move(nodes), limit,
                            [this](const NodeView& node) { return PlaceOf(node); });
  if (page.next && IsByName()) page.next = ContinueToken(kByName, {page.items.back().name});
  return page;
}

ListOrder::Place NodeOrder::PlaceOf(const NodeView& node) const {
  const std::string& key = order_.key();
  if (key == "name") return {.text = node.name, .id = node.name};
  if (key == "pool") return {.text = node.pool, .id = node.name};
  return {.rank = order_.RankOf(FigureOf(node, key)), .id = node.name};
}

}  // namespace fairlead::api
