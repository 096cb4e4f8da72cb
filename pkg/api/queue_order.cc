#include "pkg/api/queue_order.h"

#include <array>
#include <format>
#include <map>

#include "pkg/base/tree_order.h"

namespace fairlead::api {
namespace {

constexpr std::string_view kList = "queues";
constexpr auto kKeys =
    std::to_array<std::string_view>({"name", "apps", kPods, "waiting", kVcores, kMemory});

int64_t FigureOf(const QueueView& queue, std::string_view key, std::string_view pool) {
  if (key == "apps") return queue.running_apps + queue.waiting_apps;
  if (key == kPods) return queue.running_pods;
  if (key == "waiting") return queue.granted_pods + queue.pending_pods;
  if (pool.empty()) return queue.used.Get(key);
  const auto part = std::ranges::find(queue.pools, pool, &QueuePoolView::pool);
  return part == queue.pools.end() ? 0 : part->used.Get(key);
}

}  // namespace

QueueOrder::QueueOrder(Parameters& parameters) : order_(parameters, kList, kKeys) {
  if (!order_.IsUsual()) {
    order_.Continue(parameters);
  } else if (const auto last = parameters.Continue(kList, 1)) {
    last_path_ = last->front();
  }
}

Page<const QueueView*, std::string> QueueOrder::PageOf(std::vector<const QueueView*> queues,
                                                       std::string_view pool, size_t limit) const {
  if (order_.IsUsual()) {
    std::erase_if(
        queues, [&](const QueueView* queue) { return !IsEarlierInTree(last_path_, queue->path); });
    if (queues.size() <= limit) return {.items = std::move(queues)};
    queues.resize(limit);
    return {.items = queues, .next = ContinueToken(kList, {queues.back()->path})};
  }
  // A queue's place is the steps down to it, which are a prefix of its descendants'. The top has
  // none, so that a change in its figures moves no page.
  std::map<std::string_view, std::string> steps;
  for (const QueueView* queue : queues) {
    const auto parent = steps.find(queue->parent);
    steps[queue->path] = parent == steps.end() ? "" : parent->second + StepTo(*queue, pool);
  }
  return order_.PageOf(std::move(queues), limit, [&](const QueueView* queue) {
    return ListOrder::Place{.id = steps.at(queue->path)};
  });
}

// A text that sorts as the queue does among its siblings, and starts no other such text.
std::string QueueOrder::StepTo(const QueueView& queue, std::string_view pool) const {
  std::string name = queue.path.substr(queue.parent.size()) + '\0';
  if (order_.key() == "name") {  // In reverse, as it is not the usual order.
    for (char& letter : name) letter = static_cast<char>(~static_cast<unsigned char>(letter));
    return name;
  }
  constexpr uint64_t kSignBit = uint64_t{1} << 63U;
  const int64_t rank = order_.RankOf(FigureOf(queue, order_.key(), pool));
  return std::format("{:016x}{}", static_cast<uint64_t>(rank) ^ kSignBit, name);
}

}  // namespace fairlead::api
