#pragma once

#include <cstdint>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "pkg/core/cluster/cluster.h"
#include "pkg/core/fit/fit.h"
#include "pkg/core/model/queue.h"
#include "pkg/core/model/shape.h"
#include "pkg/core/queues/backlog.h"
#include "pkg/core/settings.h"

namespace fairlead {

// The distinct shapes of unbound pods, and which of them are full.
class ShapeTable {
 public:
  // What a shape could have of its nodes if they were empty.
  struct Prospects {
    bool fits_empty_node = false;
    Charge least_charge;
    PoolSet pools;
  };
  struct Found {
    Shape& shape;
    // After a change to one of these objects, the pod may have another shape.
    std::vector<std::string> dependencies;
  };

  ShapeTable(const Settings& settings, Cluster& cluster, const Fit& fit, Backlog& backlog)
      : settings_(settings), cluster_(cluster), fit_(fit), backlog_(backlog) {}

  // Release must follow, once the shape has no lanes.
  Found For(const PodToPlace& pod, const Queue& leaf, PoolSet gang_pools = {},
            Selector domain = {});
  void Release(Shape& shape);

  [[nodiscard]] Prospects Assess(const Shape& shape) const;
  void Apply(Shape& shape, Prospects prospects);

  // Has ReopenWoken reopen the shape after one of these events.
  void Await(Shape& shape, const Awaited& awaited);
  void CloseIfNoRoom(Shape& shape);  // Otherwise that is found only when its turn comes.
  bool ReopenWoken();                // Returns whether there was any.
  void Reopen(const Node& node);     // The full shapes that it now takes.
  void ReopenAllWithRoom();          // In place of that for many nodes. It looks at no constraint.
  [[nodiscard]] size_t size() const { return shapes_.size(); }
  [[nodiscard]] auto all() const { return std::views::values(shapes_); }

  [[nodiscard]] Preference PreferenceOf(const LocalitySpec& spec) const;

 private:
  [[nodiscard]] Preference Named(const LocalitySpec& spec) const;
  [[nodiscard]] Eligibility EligibilityOf(const PodInfo& pod, const Queue& leaf) const;

  const Settings& settings_;
  Cluster& cluster_;
  const Fit& fit_;
  Backlog& backlog_;
  std::map<Shape::Key, Shape> shapes_;
  uint64_t next_id_ = 1;
};

}  // namespace fairlead
