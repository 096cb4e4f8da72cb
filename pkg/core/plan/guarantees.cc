#include "pkg/core/plan/guarantees.h"

#include <algorithm>

namespace fairlead {
namespace {

// A third of a cluster, written as 33.33%, is a hair short of it, so one part in this many passes.
constexpr int64_t kPartsForgiven = 10'000;

bool IsAbove(int64_t held, int64_t due) { return held > due + (due / kPartsForgiven); }
bool IsUnder(int64_t held, int64_t due) { return held < due - (due / kPartsForgiven); }

}  // namespace

std::optional<Guarantees::Cover> Guarantees::CoverOf(const QueuePart& leaf,
                                                     const Charge& charge) const {
  for (const QueuePart* part = &leaf; part->Above() != nullptr; part = part->Above()) {
    const Charge& guarantee = part->entitlement.guaranteed;
    if (guarantee.IsZero()) continue;
    std::vector<std::string_view> judged = Judged(*part, guarantee, charge);
    const auto covers = [&](std::string_view resource) {
      return guarantee.Get(resource) > 0 && charge.Get(resource) > 0;
    };
    if (std::ranges::any_of(judged, covers)) return Cover{part, std::move(judged)};
  }
  return std::nullopt;
}

bool Guarantees::IsShort(const QueuePart& leaf, const Charge& charge) const {
  const std::optional<Cover> cover = CoverOf(leaf, charge);
  return cover && std::ranges::all_of(cover->judged, [&](std::string_view resource) {
           const int64_t held = HeldOfCapacity(*cover->part, UsedBy).Get(resource);
           const int64_t due = cover->part->effective_guarantee.Get(resource);
           return charge.Get(resource) > 0 ? IsUnder(held, due) : !IsAbove(held, due);
         });
}

std::optional<Reach> Guarantees::ReachOf(const QueuePart& leaf, const Charge& charge,
                                         const Holdings& held) const {
  const std::optional<Cover> cover = CoverOf(leaf, charge);
  if (!cover) return std::nullopt;
  std::optional<Reach> reach;
  for (const QueuePart* part = cover->part; part->Above() != nullptr; part = part->Above()) {
    const Charge with_it = HeldOfCapacity(*part, held) + charge;
    const auto is_over = [&](std::string_view resource) {
      return IsAbove(with_it.Get(resource), part->effective_guarantee.Get(resource));
    };
    if (std::ranges::any_of(cover->judged, is_over)) break;
    reach = {cover->part->queue, part->queue};
  }
  return reach;
}

Standing Guarantees::StandingOf(const QueuePart& leaf, const Charge& charge, const Queue& claimant,
                                const Holdings& held) const {
  Standing standing = Standing::kBorrowed;
  std::vector<std::string_view> judged;
  bool is_stated = false;  // The lowest guarantee that is stated decides, as it does for a claim.
  for (const QueuePart* part = &leaf; !claimant.IsWithin(part->queue); part = part->Above()) {
    const Charge& guarantee = part->effective_guarantee;
    if (!is_stated) {
      judged = Judged(*part, part->entitlement.guaranteed, charge);
      is_stated = !judged.empty();
      if (!is_stated) judged = Judged(*part, guarantee, charge);
    }
    if (judged.empty()) continue;
    const Charge before = HeldOfCapacity(*part, held);
    Standing here = Standing::kProtected;
    for (const std::string_view resource : judged) {
      const int64_t due = guarantee.Get(resource);
      if (!IsAbove(before.Get(resource), due)) continue;
      const bool falls_short = IsUnder(before.Get(resource) - charge.Get(resource), due);
      here = std::min(here, falls_short ? Standing::kPartlyBorrowed : Standing::kBorrowed);
    }
    standing = std::max(standing, here);
  }
  return standing;
}

bool Guarantees::AreJudgedAlike(const Charge& a, const Charge& b) const {
  return std::ranges::all_of(tree_.guaranteed_accelerators(), [&](const std::string& accelerator) {
    return (a.Get(accelerator) > 0) == (b.Get(accelerator) > 0);
  });
}

bool Guarantees::MayBorrow(const QueuePart& part, const Charge& held) const {
  const Charge& guarantee = part.effective_guarantee;
  const std::vector<std::string_view> plain = Judged(part, guarantee, {});
  const auto is_over = [&](std::string_view resource) {
    return IsAbove(held.Get(resource), guarantee.Get(resource));
  };
  return plain.empty() || std::ranges::any_of(plain, is_over) ||
         std::ranges::any_of(tree_.guaranteed_accelerators(), is_over) ||
         (!part.queue->leaf && settings_.calculator == Calculator::kMemory && is_over(kVcores));
}

std::vector<std::string_view> Guarantees::Judged(const QueuePart& part, const Charge& guarantee,
                                                 const Charge& charge) const {
  std::vector<std::string_view> judged;
  for (const std::string& accelerator : tree_.guaranteed_accelerators()) {
    if (charge.Get(accelerator) > 0) judged.emplace_back(accelerator);
  }
  if (!judged.empty()) return judged;
  const bool memory_only =
      part.queue->IsUnderCapacityPolicy() && settings_.calculator == Calculator::kMemory;
  if (guarantee.cpu > 0 && !memory_only) judged.push_back(kVcores);
  if (guarantee.memory > 0) judged.push_back(kMemory);
  return judged;
}

}  // namespace fairlead
