#include "pkg/core/placement/delay_scheduler.h"

#include <algorithm>
#include <string>
#include <variant>

namespace fairlead {
namespace {

// Up to this many preferred nodes are looked up one by one; beyond it, the nodes with room are.
constexpr size_t kFewNodes = 32;

Container* FirstPreferring(const StringMap<ContainerLine>& index, const std::string& place,
                           const Node& node) {
  const auto line = index.find(place);
  if (line == index.end()) return nullptr;
  const auto first = std::ranges::find_if(line->second, [&](const Container* container) {
    return !container->candidacy->Excludes(node);
  });
  return first == line->second.end() ? nullptr : *first;
}

// The policy's first node with room whose `place` some container prefers.
std::optional<Seat> FirstMatch(const Request& request, const StringMap<ContainerLine>& index,
                               auto place, const DelayScheduler::NodeTest& affordable) {
  if (index.empty()) return std::nullopt;
  Container* container = nullptr;
  const Shape& shape = request.shape();
  Node* node = shape.pool->Find(shape.request(), kAnySpeed, [&](const Node& candidate) {
    container = FirstPreferring(index, std::invoke(place, candidate), candidate);
    return container != nullptr && affordable(candidate);
  });
  return node == nullptr ? std::nullopt : std::optional(Seat{container, node});
}

}  // namespace

Locality AllowedLocality(const Request& request) {
  if (!request.key.has_preference) return Locality::kAny;
  const auto wait = request.app->locality.find(request.key.priority);
  return wait == request.app->locality.end() ? Locality::kNode : wait->second.ladder.level();
}

std::optional<Seat> DelayScheduler::Choose(Request& request, Node& best, const NodeTest& affordable,
                                           TimePoint now) {
  std::optional<Seat> seat = OnPreferredNode(request, affordable);
  Locality achieved = Locality::kNode;
  // A request that names only racks can do no better than one of them.
  const bool racks_only = request.by_node.empty();
  if (!seat && racks_only) seat = FirstMatch(request, request.by_rack, &Node::rack, affordable);
  if (!seat) {
    const Locality allowed = PassOver(request, affordable, now);
    if (allowed >= Locality::kRack && !racks_only) {
      seat = FirstMatch(request, request.by_rack, &Node::rack, affordable);
      achieved = Locality::kRack;
    }
    if (!seat && allowed == Locality::kAny) {
      seat = Seat{&request.ready.front(), &best};
      achieved = Locality::kAny;
    }
  }
  if (!seat) {
    Sleep(request, now);
    return std::nullopt;
  }
  LocalityWait& wait = request.app->locality[request.key.priority];
  wait.ladder.Granted(settings_.locality.delays, achieved);
  wait.nodes_passed = 0;
  return seat;
}

void DelayScheduler::GainedRoom(const Node& node) {
  for (Request* request : sleepers_.Items()) {
    const bool rack_will_do =
        request->by_node.empty() || AllowedLocality(*request) != Locality::kNode;
    const bool preferred = request->by_node.contains(node.name()) ||
                           (rack_will_do && request->by_rack.contains(node.rack));
    if (preferred && request->shape().request().FitsIn(node.room)) {
      request->locality_wait.Leave();
      ledger_.Review(*request->app);
    }
  }
}

void DelayScheduler::RunTimers(TimePoint now) {
  while (const Request* request = sleepers_.Pop(now)) ledger_.Review(*request->app);
}

std::optional<Seat> DelayScheduler::OnPreferredNode(const Request& request,
                                                    const NodeTest& affordable) {
  const Shape& shape = request.shape();
  std::optional<Seat> best;
  const auto consider = [&](const std::string& name) {
    Node* node = nodes_.Find(name);
    if (node == nullptr || !shape.request().FitsIn(node->room) || !shape.pool->Contains(*node) ||
        !affordable(*node)) {
      return;
    }
    Container* container = FirstPreferring(request.by_node, name, *node);
    const auto order = [&](const Node& of) {
      return std::pair(PolicyOrder(settings_.node_policy, of), std::string_view(of.name()));
    };
    if (container != nullptr && (!best || order(*node) < order(*best->node))) {
      best = Seat{container, node};
    }
  };
  std::ranges::for_each(request.ready.front().candidacy->preference.nodes, consider);
  if (best) return best;
  if (request.by_node.size() > kFewNodes) {
    return FirstMatch(request, request.by_node, &Node::name, affordable);
  }
  for (const auto& [name, line] : request.by_node) consider(name);
  return best;
}

// Counts the opportunities that the request passes up, and returns what it may settle for.
Locality DelayScheduler::PassOver(const Request& request, const NodeTest& affordable,
                                  TimePoint now) {
  const LocalitySettings& settings = settings_.locality;
  LocalityWait& wait = request.app->locality[request.key.priority];
  const LocalityContext context = ContextOf(request, now);
  const Locality level = wait.ladder.Offer(settings.delays, context, 0);
  if (level == Locality::kAny || std::holds_alternative<TimeDelays>(settings.delays) ||
      now < wait.counted_until) {
    return level;
  }
  // Each node with room offers one opportunity a heartbeat: this one, and those slept through.
  const int64_t slept = wait.nodes_passed * ((now - wait.counted_until) / settings.heartbeat);
  const Shape& shape = request.shape();
  wait.nodes_passed = 0;
  shape.pool->Find(shape.request(), kAnySpeed, [&](const Node& node) {
    if (affordable(node)) ++wait.nodes_passed;
    return false;
  });
  wait.counted_until = now + settings.heartbeat;
  return wait.ladder.Offer(settings.delays, context, slept + wait.nodes_passed);
}

LocalityContext DelayScheduler::ContextOf(const Request& request, TimePoint now) const {
  return {.now = now,
          .nodes = nodes_.totals().usable,
          .locations = std::ssize(request.by_node) + std::ssize(request.by_rack),
          .pending = std::ssize(request.ready)};
}

TimePoint DelayScheduler::RelaxesAt(const Request& request, TimePoint now) const {
  const LocalitySettings& settings = settings_.locality;
  const LocalityWait& wait = request.app->locality[request.key.priority];
  if (const auto* delays = std::get_if<TimeDelays>(&settings.delays))
    return wait.ladder.RelaxesAt(*delays);
  const int64_t needed = wait.ladder.OpportunitiesToRelax(settings.delays, ContextOf(request, now));
  return wait.counted_until +
         ((needed - 1) / std::max<int64_t>(wait.nodes_passed, 1) * settings.heartbeat);
}

void DelayScheduler::Sleep(Request& request, TimePoint now) {
  const LocalitySettings& settings = settings_.locality;
  TimePoint until = RelaxesAt(request, now);
  if (!std::holds_alternative<TimeDelays>(settings.delays)) {
    // More nodes may have room by then, so a long wait is looked at again on the way.
    constexpr int64_t kMostHeartbeatsSlept = 4;
    const TimePoint counted = request.app->locality[request.key.priority].counted_until;
    until = std::min(until, counted + (kMostHeartbeatsSlept * settings.heartbeat));
  }
  sleepers_.Add(request, request.locality_wait, std::max(until, now + Duration(1)));
  ledger_.Review(*request.app);
}

}  // namespace fairlead
