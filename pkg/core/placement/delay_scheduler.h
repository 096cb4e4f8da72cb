#pragma once

#include <functional>
#include <optional>

#include "pkg/base/agenda.h"
#include "pkg/core/nodes/node_table.h"
#include "pkg/core/placement/gang_layout.h"
#include "pkg/core/pods/ledger.h"

namespace fairlead {

// Delay scheduling: a request with preferences passes over other nodes for a while, first for a
// preferred node and then for a preferred rack. Kubernetes has no heartbeat, so a waiting request
// sleeps until its delay ends or a preferred place gains room, and the opportunities that it missed
// meanwhile are worked out on waking.
class DelayScheduler {
 public:
  using NodeTest = std::function<bool(const Node&)>;

  DelayScheduler(const Settings& settings, NodeTable& nodes, Ledger& ledger)
      : settings_(settings), nodes_(nodes), ledger_(ledger) {}

  // Picks a container and a node, or puts the request to sleep. `best` is the policy's choice among
  // the nodes that have room and are `affordable`.
  [[nodiscard]] std::optional<Seat> Choose(Request& request, Node& best, const NodeTest& affordable,
                                           TimePoint now);

  // When a sleeping request will settle for less. By opportunities, that is if as many nodes go on
  // having room.
  [[nodiscard]] TimePoint RelaxesAt(const Request& request, TimePoint now) const;

  void GainedRoom(const Node& node);
  void RunTimers(TimePoint now);
  [[nodiscard]] TimePoint NextDeadline() const { return sleepers_.NextTime(); }

 private:
  [[nodiscard]] std::optional<Seat> OnPreferredNode(const Request& request,
                                                    const NodeTest& affordable);
  [[nodiscard]] Locality PassOver(const Request& request, const NodeTest& affordable,
                                  TimePoint now);
  [[nodiscard]] LocalityContext ContextOf(const Request& request, TimePoint now) const;
  void Sleep(Request& request, TimePoint now);

  const Settings& settings_;
  NodeTable& nodes_;
  Ledger& ledger_;
  Agenda<Request> sleepers_;
};

// The least local level that the request's containers may have now.
[[nodiscard]] Locality AllowedLocality(const Request& request);

}  // namespace fairlead
