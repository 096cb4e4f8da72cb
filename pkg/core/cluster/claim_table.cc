#include "pkg/core/cluster/claim_table.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <tuple>
#include <utility>

#include "pkg/core/model/application.h"
#include "pkg/core/model/node.h"

namespace fairlead {
namespace {

// Among bound pods it goes by what is stored on them, so a restart finds the same payer. A pod of
// ours is charged even if it shares the claim with another scheduler's.
bool PaysBefore(const ClaimUsers& users, const Pod* a, const Pod* b) {
  const auto order = [&](const Pod* pod) {
    const bool is_bound = pod->state() == Pod::State::kRunning;
    return std::tuple(pod->IsForeign(), !is_bound, pod->gone_by().has_value(),
                      !is_bound && !std::ranges::contains(users.first_members, pod));
  };
  return order(a) != order(b) ? order(a) < order(b) : IsOlder(a, b);
}

}  // namespace

const Pod* ClaimUsers::FirstInGangOf(const Pod& pod) const {
  const auto first = std::ranges::find(first_members, pod.app(), &Pod::app);
  return pod.gang_member() && first != first_members.end() ? *first : nullptr;
}

void ClaimTable::Change(const std::string& key, std::optional<ResourceClaimInfo> claim) {
  if (const ResourceClaimInfo* known = claims.Find(key); known != nullptr && known->allocation) {
    for (const AllocatedDevice& device : known->allocation->devices) {
      const std::string id = DeviceId(device.pool, device.name);
      std::vector<std::string>& keys = claims_of_device_[id];
      std::erase(keys, key);
      if (keys.empty()) claims_of_device_.erase(id);
    }
  }
  unreserved_.erase(key);
  if (!claim) {
    claims.Remove(key);
    return;
  }
  if (claim->allocation) {
    if (claim->reserved_for.empty()) unreserved_.insert(key);
    for (const AllocatedDevice& device : claim->allocation->devices) {
      claims_of_device_[DeviceId(device.pool, device.name)].push_back(key);
    }
  }
  claims.Upsert(key, std::move(*claim));
}

const ClaimUsers& ClaimTable::UsersOf(std::string_view key) const {
  static const ClaimUsers kNone;
  const auto users = users_.find(key);
  return users == users_.end() ? kNone : users->second;
}

std::span<const std::string> ClaimTable::ClaimsOn(const Device& device) const {
  const auto keys = claims_of_device_.find(device.id);
  if (keys == claims_of_device_.end() || device.info->is_shareable) return {};
  return keys->second;
}

const Pod* ClaimTable::PayerFor(const Device& device) const {
  for (const std::string& key : ClaimsOn(device)) {
    const Pod* payer = UsersOf(key).payer;
    const Node* node = payer == nullptr ? nullptr : payer->node();
    if (node != nullptr && node->name() == device.info->node) return payer;
  }
  return nullptr;
}

std::vector<Pod*> ClaimTable::SharersWith(const Pod& payer) const {
  std::vector<Pod*> sharers;
  if (payer.devices() == nullptr) return sharers;
  for (const PodClaim& claim : payer.devices()->claims) {
    const ClaimUsers& users = UsersOf(KeyOf(payer.ref.ns, claim.claim));
    if (users.payer != &payer) continue;
    std::ranges::remove_copy(users.placed, std::back_inserter(sharers), &payer);
  }
  return sharers;
}

bool ClaimTable::WillTakeOver(std::string_view key, const Pod& pod) const {
  const Pod* payer = UsersOf(key).payer;
  return payer != nullptr && payer->state() == Pod::State::kRunning && pod.app() != nullptr &&
         pod.state() != Pod::State::kRunning && pod.app()->queue != payer->app()->queue &&
         (payer->gone_by() || IsOlder(&pod, payer));
}

void ClaimTable::SetPlaced(const std::string& key, Pod& pod, bool is_placed) {
  ClaimUsers& users = users_[key];
  std::erase(users.placed, &pod);
  if (is_placed) users.placed.push_back(&pod);
  users.payer = users.placed.empty()
                    ? nullptr
                    : std::ranges::min(users.placed, std::bind_front(PaysBefore, std::cref(users)));
  DropIfUnused(key);
}

void ClaimTable::MemberWaits(const std::string& key, const Pod& member) {
  ClaimUsers& users = users_[key];
  if (users.FirstInGangOf(member) == nullptr) users.first_members.push_back(&member);
}

bool ClaimTable::MemberLeaves(const std::string& key, const Pod& member) {
  if (!std::ranges::contains(UsersOf(key).first_members, &member)) return false;
  std::erase(users_[key].first_members, &member);
  DropIfUnused(key);
  return true;
}

void ClaimTable::DropIfUnused(const std::string& key) {
  const ClaimUsers& users = UsersOf(key);
  if (users.placed.empty() && users.first_members.empty()) users_.erase(key);
}

}  // namespace fairlead
