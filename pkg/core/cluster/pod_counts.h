#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "pkg/base/shared_map.h"
#include "pkg/core/cluster/label_index.h"
#include "pkg/core/cluster/node_table.h"
#include "pkg/core/cluster/pod_counter.h"

namespace fairlead {

class PodCounts;

// With mismatchLabelKeys each job has a term of its own, and all of those select nearly the same
// pods. So a term is counted as a difference: what it would select with no NotIn, which the jobs
// share, less the few pods that each NotIn rules out.
struct SplitTerm {
  explicit SplitTerm(const PodAffinityTerm& term);

  PodAffinityTerm broad;
  std::vector<PodAffinityTerm> exceptions;  // Parts of `broad` that do not overlap.
};

// One part of a term of required anti-affinity that some pods have, and where those pods are.
struct AntiAffinityTerm {
  AntiAffinityTerm(PodCounts& counts, PodAffinityTerm of, std::shared_ptr<AntiAffinityTerm> broad);
  ~AntiAffinityTerm();
  AntiAffinityTerm(const AntiAffinityTerm&) = delete;
  AntiAffinityTerm& operator=(const AntiAffinityTerm&) = delete;

  PodCounts& owner;
  PodAffinityTerm term;
  std::shared_ptr<AntiAffinityTerm> exception_to;  // Null for a broad part.
  std::set<std::string> keys;  // Of a broad part: the labels that its whole terms look at.
  LabelList anchor;
  PodCounter pods;
  IntrusiveList<AntiAffinityTerm>::Entry is_new;
};

// The counters that constraints read. One exists only while some constraint uses it, and a change
// to a pod costs a step for each that selects it.
class PodCounts {
 public:
  struct Query {
    std::vector<PodSelector> selectors;  // A pod must match all.
    Topology::Key topology;
    Presence at_least = Presence::kExpected;
    bool with_terminating = true;
    friend auto operator<=>(const Query&, const Query&) = default;
  };
  // Where a pod adds one.
  struct Cell {
    PodCounter* counter = nullptr;
    const Domain* domain = nullptr;
    friend bool operator==(Cell, Cell) = default;
  };

  PodCounts(const NodeTable& nodes, LabelIndex& labels) : nodes_(nodes), labels_(labels) {}

  [[nodiscard]] std::shared_ptr<const PodCounter> CounterFor(const Query& query);
  // A pod with the term is to be counted in each.
  [[nodiscard]] std::vector<std::shared_ptr<AntiAffinityTerm>> PartsOf(const PodAffinityTerm& term);

  // The terms that select a pod with these labels.
  [[nodiscard]] std::vector<const AntiAffinityTerm*> TermsAgainst(const LabelList& labels) const;
  [[nodiscard]] uint64_t terms_version() const { return terms_version_; }  // Of those answers.
  // The terms that have come since the last call, one at a time.
  [[nodiscard]] const AntiAffinityTerm* PopNewTerm() { return new_terms_.Pop(); }

  [[nodiscard]] std::vector<Cell> CellsOf(const Pod& pod, Whereabouts at) const;
  // Those that select the pod, wherever it is.
  [[nodiscard]] std::vector<const PodCounter*> CountersOf(const Pod& pod) const;
  // After a change to a pod: `before` and `after` are its cells.
  void Move(Pod& pod, std::span<const Cell> before, std::span<const Cell> after);

  // These two are for when no pod of the node or namespace is counted.
  void NodeChanged(const Node& node);
  void NamespaceChanged();
  [[nodiscard]] bool SelectsNamespacesByLabel() const { return namespace_selectors_ > 0; }

  // Has PopWoken give the shape after the next change to the counter or to its topology.
  void Await(Shape& shape, const PodCounter& counter);
  [[nodiscard]] Shape* PopWoken();

 private:
  friend struct AntiAffinityTerm;

  struct Selection {
    Selection(PodCounts& counts, Query of);
    ~Selection();
    Selection(const Selection&) = delete;
    Selection& operator=(const Selection&) = delete;

    PodCounts& owner;
    Query query;
    LabelList anchor;
    PodCounter pods;
  };

  [[nodiscard]] std::shared_ptr<AntiAffinityTerm> TermFor(
      const PodAffinityTerm& term, const std::shared_ptr<AntiAffinityTerm>& exception_to);
  [[nodiscard]] std::shared_ptr<const Topology> TopologyFor(const Topology::Key& key);
  [[nodiscard]] const Domain* DomainIfCounted(const Selection& selection, const Pod& pod,
                                              Whereabouts at) const;
  void CountNamespaceSelectors(std::span<const PodSelector> selectors, int64_t times);
  void Wake(const PodCounter& counter);
  void WakeAll();

  const NodeTable& nodes_;
  LabelIndex& labels_;
  uint64_t next_id_ = 0;
  uint64_t terms_version_ = 0;
  int64_t namespace_selectors_ = 0;
  SharedMap<std::string, Domains> domains_;  // By label.
  SharedMap<Topology::Key, Topology> topologies_;
  AnchorIndex<Selection> selections_by_anchor_;
  AnchorIndex<AntiAffinityTerm> terms_by_anchor_;
  SharedMap<Query, Selection> selections_;
  SharedMap<PodAffinityTerm, AntiAffinityTerm> broad_terms_;
  SharedMap<PodAffinityTerm, AntiAffinityTerm> exceptions_;
  IntrusiveList<AntiAffinityTerm> new_terms_;
  IntrusiveList<const PodCounter> awaited_;
  IntrusiveList<Shape> woken_;
  // Building a counter looks at all its pods, so the latest are kept for the next pod of their
  // kind.
  std::deque<std::shared_ptr<Selection>> latest_;
};

}  // namespace fairlead
