#include "pkg/core/model/request.h"

#include <span>
#include <string>
#include <tuple>

#include "pkg/core/model/application.h"

namespace fairlead {
namespace {

void Unindex(StringMap<ContainerLine>& index, std::span<const std::string> places,
             Container& container) {
  for (const std::string& place : places) {
    const auto line = index.find(place);
    line->second.Erase(container);
    if (line->second.empty()) index.erase(line);
  }
}

}  // namespace

bool ServedFirst::operator()(const Container* a, const Container* b) const {
  return std::tie(a->candidacy->dealings.parks, a->created, a->ref.name, a->ref.uid) <
         std::tie(b->candidacy->dealings.parks, b->created, b->ref.name, b->ref.uid);
}

bool Request::StartsGang() const { return key.gang && app->gang.IsGathering(); }

void Request::AddPending(Container& container) {
  const Candidacy& candidacy = *container.candidacy;
  if (candidacy.dealings.parked) {
    parked.Insert(container);
    return;
  }
  ready.Insert(container);
  if (!key.has_preference) return;
  for (const std::string& node : candidacy.preference.nodes) by_node[node].Insert(container);
  for (const std::string& rack : candidacy.preference.racks) by_rack[rack].Insert(container);
}

void Request::RemovePending(Container& container) {
  const Candidacy& candidacy = *container.candidacy;
  if (candidacy.dealings.parked) {
    parked.Erase(container);
    return;
  }
  ready.Erase(container);
  if (!key.has_preference) return;
  Unindex(by_node, candidacy.preference.nodes, container);
  Unindex(by_rack, candidacy.preference.racks, container);
}

bool Request::Before(const Request& other) const {
  if (app != other.app) return rank < other.rank;
  if (IsMaster() != other.IsMaster()) return IsMaster();
  return std::tie(other.key.priority, id) < std::tie(key.priority, other.id);
}

}  // namespace fairlead
