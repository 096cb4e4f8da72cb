#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/base/text.h"
#include "pkg/core/cluster/object_store.h"
#include "pkg/core/model/pod.h"

namespace fairlead {

// The pods of one ResourceClaim. However many they are, one of them pays: it takes the room of the
// claim's devices, and is charged for them.
struct ClaimUsers {
  std::vector<Pod*> placed;  // On a node.
  Pod* payer = nullptr;      // One of those.
  // Of each gang, the first member that waits with the claim. It is planned as the payer.
  std::vector<const Pod*> first_members;

  [[nodiscard]] const Pod* FirstInGangOf(const Pod& pod) const;  // Or null.
};

// The ResourceClaims and their templates, who uses each claim, and which has each device. Keys are
// "NAMESPACE/NAME".
class ClaimTable {
 public:
  ObjectStore<ResourceClaimInfo> claims{"resourceclaim"};  // Change it through Change.
  ObjectStore<ClaimTemplateInfo> templates{"claimtemplate"};

  [[nodiscard]] static std::string KeyOf(std::string_view ns, std::string_view name) {
    return std::string(ns) + '/' + std::string(name);
  }

  void Change(const std::string& key, std::optional<ResourceClaimInfo> claim);

  // Those that are allocated and reserved for no pod, as a failed bind leaves them.
  [[nodiscard]] const std::set<std::string>& unreserved() const { return unreserved_; }
  [[nodiscard]] const ClaimUsers& UsersOf(std::string_view key) const;
  // None if it is free. A list or a repeated event can show two claims on it for a while, and
  // nothing tells which is the newer, so it is taken until both have let it go.
  [[nodiscard]] std::span<const std::string> ClaimsOn(const Device& device) const;
  [[nodiscard]] const Pod* PayerFor(const Device& device) const;  // On its node; or null.
  // The other pods of the claims that it pays for. Its devices stay taken until they go too.
  [[nodiscard]] std::vector<Pod*> SharersWith(const Pod& payer) const;

  // Whether the claim's charge will move to the pod's queue, from another, when the pod is bound.
  [[nodiscard]] bool WillTakeOver(std::string_view key, const Pod& pod) const;

  // After any change to a pod that uses the claim. Chooses the payer anew.
  void SetPlaced(const std::string& key, Pod& pod, bool is_placed);
  void MemberWaits(const std::string& key, const Pod& member);
  [[nodiscard]] bool MemberLeaves(const std::string& key, const Pod& member);  // Was it the first?

 private:
  void DropIfUnused(const std::string& key);

  StringMap<ClaimUsers> users_;
  StringMap<std::vector<std::string>> claims_of_device_;
  std::set<std::string> unreserved_;
};

}  // namespace fairlead
