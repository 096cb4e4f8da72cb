#include "pkg/api/node_order.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <limits>
#include <ranges>
#include <string_view>
#include <utility>

#include "pkg/base/number.h"

namespace fairlead::api {
namespace {

constexpr std::string_view kByName = "nodes";
constexpr std::string_view kSorted = "sorted-nodes";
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

NodeOrder::NodeOrder(Parameters& parameters)
    : key_(parameters.Text("sort")), reverse_(parameters.Flag("reverse")) {
  if (key_.empty()) key_ = "name";
  if (!std::ranges::contains(kKeys, key_) && !key_.contains('/')) {
    parameters.Reject("sort", std::format("\"{}\" is not name, pool, speed, vcores, pods, cpu, "
                                          "memory or a device such as nvidia.com/gpu",
                                          key_));
  }
  if (IsByName()) {
    if (const auto last = parameters.Continue(kByName, 1))
      after_ = {.text = last->front(), .name = last->front()};
  } else if (const auto last = parameters.Continue(kSorted, 4)) {
    const std::optional<int64_t> rank = ParseNumber<int64_t>(last->at(1));
    if (!rank || last->front() != Spelling())
      parameters.Reject("continue", "it is not a token of this order");
    after_ = {.rank = rank.value_or(0), .text = last->at(2), .name = last->at(3)};
  }
}

std::optional<std::string> NodeOrder::LastName() const {
  return after_ ? std::optional(after_->name) : std::nullopt;
}

Page<NodeView, std::string> NodeOrder::PageOf(std::vector<NodeView> nodes, size_t limit) const {
  using Entry = std::pair<Place, NodeView*>;
  std::vector<Entry> rest;
  for (NodeView& node : nodes) {
    Place place = PlaceOf(node);
    if (!after_ || IsBefore(*after_, place)) rest.emplace_back(std::move(place), &node);
  }
  std::ranges::sort(rest,
                    [this](const Entry& a, const Entry& b) { return IsBefore(a.first, b.first); });
  Page<NodeView, std::string> page;
  if (rest.size() > limit) {
    rest.resize(limit);
    page.next = Token(rest.back().first);
  }
  for (NodeView* node : std::views::values(rest)) page.items.push_back(std::move(*node));
  return page;
}

NodeOrder::Place NodeOrder::PlaceOf(const NodeView& node) const {
  if (key_ == "name") return {.text = node.name, .name = node.name};
  if (key_ == "pool") return {.text = node.pool, .name = node.name};
  const std::optional<int64_t> figure = FigureOf(node, key_);
  if (!figure) return {.rank = std::numeric_limits<int64_t>::max(), .name = node.name};
  return {.rank = reverse_ ? *figure : -*figure, .name = node.name};
}

bool NodeOrder::IsBefore(const Place& a, const Place& b) const {
  if (a.rank != b.rank) return a.rank < b.rank;
  if (a.text != b.text) return reverse_ ? a.text > b.text : a.text < b.text;
  return a.name < b.name;
}

std::string NodeOrder::Token(const Place& last) const {
  if (IsByName()) return ContinueToken(kByName, {last.name});
  return ContinueToken(kSorted, {Spelling(), std::to_string(last.rank), last.text, last.name});
}

}  // namespace fairlead::api
