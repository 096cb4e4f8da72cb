#include "pkg/core/queues/lending.h"

#include <algorithm>
#include <string>
#include <utility>

namespace fairlead {
namespace {

// What is on other nodes takes none of the capacity, and frees none when it goes.
Charge RoomAt(const QueuePart& root, const NodeTable& nodes,
              const std::function<Charge(const QueuePart&)>& counted) {
  Charge room = nodes.totals().In(root.scope).capacity;
  if (root.queue->pools.empty()) room += nodes.TakenOutsideCapacity(root.scope);
  for (const QueuePart& in_pool : root.queue->pools) {
    if (root.scope && root.scope != in_pool.scope) continue;
    room += in_pool.counted ? nodes.TakenOutsideCapacity(in_pool.scope) : counted(in_pool);
  }
  return room;
}

// The sums of one resource.
struct Lending {
  std::string_view resource;
  const NodeTable& nodes;
  const std::function<Charge(const QueuePart&)>& counted;
  IdleSums* known = nullptr;

  [[nodiscard]] int64_t Used(const QueuePart& part) const { return counted(part).Get(resource); }

  // What the queue keeps and does not use.
  [[nodiscard]] int64_t Idle(const QueuePart& part) const {
    const int64_t kept = part.kept.Get(resource);
    if (kept == 0) return 0;
    const int64_t used = HeldOfCapacity(part, counted).Get(resource);
    return std::max(kept - used, IdleBelow(part, nullptr));
  }

  [[nodiscard]] int64_t IdleBelow(const QueuePart& part, const QueuePart* but) const {
    return ChildrenOf(part).sum - (but == nullptr ? 0 : Idle(*but));
  }

  [[nodiscard]] IdleChildren ChildrenOf(const QueuePart& part) const {
    if (known == nullptr || part.keepers.empty()) return SumUpChildren(part);
    auto& by_part = (*known)[std::string(resource)];
    if (!by_part.contains(&part)) by_part.emplace(&part, SumUpChildren(part));
    return by_part.at(&part);
  }

  [[nodiscard]] IdleChildren SumUpChildren(const QueuePart& part) const {
    nodes.steps().Add(std::ssize(part.keepers) / 4);
    IdleChildren children;
    int64_t most = 0;
    int64_t next_most = 0;
    for (const QueuePart* child : part.keepers) {
      const int64_t idle = Idle(*child);
      children.sum += idle;
      if (idle > most) {
        next_most = std::exchange(most, idle);
        children.next_most = std::exchange(children.most, child);
      } else if (idle > next_most) {
        next_most = idle;
        children.next_most = child;
      }
    }
    return children;
  }

  // IdleBelow must be above zero.
  [[nodiscard]] const Queue& LargestLender(const QueuePart& part, const QueuePart* but) const {
    const IdleChildren children = ChildrenOf(part);
    const QueuePart& child = children.most != but ? *children.most : *children.next_most;
    return Idle(child) > IdleBelow(child, nullptr) ? *child.queue : LargestLender(child, nullptr);
  }

  [[nodiscard]] std::optional<int64_t> Ceiling(const QueuePart& part) const {
    const std::optional<int64_t> max = part.entitlement.max.Get(resource);
    if (part.Above() != nullptr) return max;
    const int64_t capacity = RoomAt(part, nodes, counted).Get(resource);
    return std::min(capacity, max.value_or(capacity));
  }

  // What is set aside for a lender counts as used, but stays idle. `granted` shows that.
  [[nodiscard]] std::optional<OverLimit> Check(const QueuePart& leaf, int64_t asked,
                                               const Lending& granted) const {
    // How much more than now the queue on the way up would count as using.
    int64_t more = asked - Idle(leaf);
    int64_t withheld = 0;  // By the other queues below it.
    int64_t most_withheld = 0;
    const Queue* lender = nullptr;
    const QueuePart* child = &leaf;
    for (const QueuePart* part = leaf.Above(); part != nullptr && more > 0; part = part->Above()) {
      const int64_t beside = IdleBelow(*part, child);
      const Lending& view = beside > 0 ? *this : granted;
      const int64_t idle = beside > 0 ? beside : granted.IdleBelow(*part, child);
      if (idle > most_withheld) lender = &view.LargestLender(*part, child);
      most_withheld = std::max(most_withheld, idle);
      withheld += beside;
      const std::optional<int64_t> ceiling = lender != nullptr ? Ceiling(*part) : std::nullopt;
      if (ceiling && Used(*part) + withheld + asked > *ceiling) {
        return OverLimit{
            Cause::kLendingLimit,
            part,
            {std::string(resource), Used(*part), asked, std::max<int64_t>(*ceiling - withheld, 0)},
            lender};
      }
      more -= Idle(*part) - beside - Idle(*child);
      child = part;
    }
    return std::nullopt;
  }

  // The most that Check passes. None if no other queue withholds any.
  [[nodiscard]] std::optional<int64_t> Left(const QueuePart& leaf) const {
    std::optional<int64_t> left;
    int64_t own = Idle(leaf);  // So much is kept for it, whatever the ceilings further up.
    int64_t withheld = 0;
    const QueuePart* child = &leaf;
    for (const QueuePart* part = leaf.Above(); part != nullptr; part = part->Above()) {
      const int64_t beside = IdleBelow(*part, child);
      withheld += beside;
      if (const std::optional<int64_t> ceiling = withheld > 0 ? Ceiling(*part) : std::nullopt) {
        const int64_t here = std::max(own, *ceiling - withheld - Used(*part));
        left = std::min(here, left.value_or(here));
      }
      own += Idle(*part) - beside - Idle(*child);
      child = part;
    }
    return left;
  }
};

}  // namespace

std::optional<OverLimit> OverLendingLimit(const QueuePart& leaf, const Charge& charge,
                                          const NodeTable& nodes,
                                          const std::function<Charge(const QueuePart&)>& counted,
                                          IdleSums* of_counted, IdleSums& of_granted) {
  const std::function<Charge(const QueuePart&)> granted = UsedBy;
  std::optional<OverLimit> over;
  charge.ForEach([&](std::string_view resource, int64_t asked) {
    const Lending lending{resource, nodes, counted, of_counted};
    if (!over) over = lending.Check(leaf, asked, {resource, nodes, granted, &of_granted});
  });
  return over;
}

Charge RoomForQueues(const QueuePart& root, const NodeTable& nodes) {
  return RoomAt(root, nodes, UsedBy);
}

Limit LendingRoom::LeftTo(const QueuePart& part) {
  const QueuePart* root = &part;
  while (root->Above() != nullptr) root = root->Above();
  Limit left;
  if (root->keepers.empty()) return left;
  const std::function<Charge(const QueuePart&)> granted = UsedBy;
  nodes_.totals().In(part.scope).capacity.ForEach([&](std::string_view resource, int64_t) {
    const Lending lending{resource, nodes_, granted, &of_granted_};
    if (const std::optional<int64_t> most = lending.Left(part)) left.Tighten(resource, *most);
  });
  return left;
}

}  // namespace fairlead
