#pragma once

// What preemption owes a queue, by the rules of docs/guarantees.md.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "test/integration/faults/api_server.h"
#include "test/integration/faults/device_accounts.h"
#include "test/integration/faults/pool_accounts.h"

namespace fairlead::faults {

struct Amount {
  int64_t microvcores = 0;
  int64_t gpus = 0;
};
using Guarantees = std::map<std::string, Amount>;  // By queue. Zero is none.

// Judges claims by the API server's pods as they are when it is made.
class Claims {
 public:
  Claims(const ApiServer& api, const Guarantees& guarantees, const PoolAccounts& pools,
         const DeviceAccounts& devices);

  // What the pod would be charged on `node`, if that is within its guarantee, and evicting borrowed
  // pods would leave it room and devices there. Maxima and filters are the caller's affair.
  [[nodiscard]] std::optional<Amount> Find(const Pod& pod, const Node& node) const;

 private:
  using Resource = int64_t Amount::*;
  // A queue, and a pool. An empty pool stands for the whole cluster.
  using Part = std::pair<std::string, std::string>;
  using Holdings = std::map<Part, Amount>;

  [[nodiscard]] bool IsSimple(const Pod& pod) const;
  [[nodiscard]] Resource CountsFor(Amount charge) const;
  [[nodiscard]] int64_t Stated(const Part& part, Resource resource) const;
  [[nodiscard]] int64_t Due(const Part& part, Resource resource) const;
  [[nodiscard]] bool Reaches(const Pod& pod, Amount charge, const std::string& pool,
                             const Pod& victim) const;
  [[nodiscard]] bool TakeIfBorrowed(const Pod& victim, const Pod& pod, const std::string& pool,
                                    Holdings& held) const;
  [[nodiscard]] bool CanClear(const Pod& pod, Amount charge, const Node& node,
                              const std::string& scope) const;

  const ApiServer& api_;
  const Guarantees& guarantees_;
  const PoolAccounts& pools_;
  const DeviceAccounts& devices_;
  Holdings held_;
};

}  // namespace fairlead::faults
