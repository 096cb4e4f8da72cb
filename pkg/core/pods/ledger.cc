#include "pkg/core/pods/ledger.h"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "pkg/core/queues/quota.h"

namespace fairlead {
namespace {

using enum ContainerState;

Posting PostingOf(const Container& container) {
  if (container.HoldsQuota()) {
    const bool running = container.state == kRunning;
    return {.charge = container.Charged(),
            .used_millicores = container.charged_millicores,
            .granted_pods = running ? 0 : 1,
            .running_pods = running ? 1 : 0,
            .used = true,
            .masters = container.master};
  }
  if (container.state != kPending) return {};
  const Candidacy& candidacy = *container.candidacy;
  const Shape& shape = candidacy.request->shape();
  const bool fits = shape.placeable;
  const bool visible = !candidacy.IsGated();
  return {.charge = shape.least_charge,
          .pending_pods = 1,
          .pending = fits,
          .ungated = visible && fits,
          .ungated_unfit = visible && !fits,
          .promised = fits && candidacy.claim.kind != Claim::Kind::kReservation,
          .saved = fits && candidacy.claim.saves_quota};
}

// Whether the change leaves others more of some maximum.
bool FreesQuota(const Posting& before, const Posting& after) {
  const auto lowers = [&](bool Posting::* sum) {
    return before.*sum && !(after.*sum && before.charge.FitsIn(after.charge));
  };
  return lowers(&Posting::used) || lowers(&Posting::promised) || lowers(&Posting::saved);
}

// Counts the container in its node, lane, meter and gang, or with -1, out of them.
void Tally(const Container& container, int64_t times) {
  if (container.node != nullptr && container.gone_by) container.node->leaving += times;
  if (container.state == kPending && !container.candidacy->IsGated()) {
    container.candidacy->request->lane().ungated_pods += times;
  }
  if (container.state == kRunning) container.app->meter.Add(container, times);
  if (!container.gang_member || container.app == nullptr) return;
  Gang& gang = container.app->gang;
  if (container.state == kGranted) gang.granted += times;
  if (container.state == kBinding) gang.binding += times;
  if (container.state == kRunning && !container.gone_by) gang.running += times;
}

bool IsBeyondMax(const Lane& lane) {
  return Quota::BeyondMax(*lane.leaf, lane.shape->least_charge).has_value();
}

// Whether some resource differs by more than one part in `parts`.
bool HasDrifted(const Charge& then, const Charge& now, int64_t parts) {
  if (then == now) return false;
  bool drifted = false;
  (now - then).ForEach([&](std::string_view resource, int64_t change) {
    drifted = drifted || std::abs(change) > then.Get(resource) / parts;
  });
  return drifted;
}

}  // namespace

void Ledger::Enqueue(Container& container, const Home& home) {
  Candidacy& candidacy = *container.candidacy;
  candidacy.preference = shapes_.PreferenceOf(candidacy.pod.wishes.locality);
  candidacy.dealings.parked = false;
  JoinApplication(container, home);
  JoinRequest(container);
  // The newcomer may fit where the others did not.
  candidacy.request->locality_wait.Leave();
  if (container.gang_member) {
    Gang& gang = container.app->gang;
    gang.size = std::max(gang.size, candidacy.pod.wishes.gang.size);
    gang.blocked.Leave();
  }
  Change(container, [&] { container.state = kPending; });
}

void Ledger::Adopt(Container& container, const Home& home, ContainerState state, Node& node) {
  JoinApplication(container, home);
  Change(container, [&] {
    container.state = state;
    container.node = &node;
  });
}

void Ledger::Remove(Container& container, TimePoint now) {
  Change(container, [&] {
    container.state = kUnplaced;
    container.node = nullptr;
  });
  if (container.app != nullptr) LeaveApplication(container, now);
}

void Ledger::Unqueue(Container& binding) {
  LeaveRequest(binding);
  Review(*binding.app);
}

void Ledger::Hold(Container& container, Node& node, ContainerState state) {
  Change(container, [&] {
    const Shape& shape = container.candidacy->request->shape();
    container.state = state;
    container.node = &node;
    container.speed = shape.SpeedOn(node);
    container.charged_millicores = shape.MillicoresAt(container.speed);
    container.candidacy->dealings.parked = false;
  });
}

void Ledger::Release(Container& container) {
  Change(container, [&] {
    container.state = kPending;
    container.node = nullptr;
  });
}

void Ledger::SetClaim(Container& container, const Claim& claim) {
  Change(container, [&] { container.candidacy->claim = claim; });
}

void Ledger::Review(Application& app) {
  if (app.gang.size > 1 && app.gang.IsGathering() &&
      Quota::BeyondMax(*app.queue, app.LeastGangCharge().all)) {
    oversize_gangs_.Add(app, app.gang.oversize);
  } else {
    app.gang.oversize.Leave();
  }
  app_limits_.Review(app);
  Queue& queue = *app.queue;
  queue.load.reset();
  if (app.accounts.pending.pods == 0) app.starved_since = kNever;
  if (queue.accounts.pending.pods == 0) {
    queue.below_guarantee_since = queue.below_fair_share_since = kNever;
  }
  backlog_.Relist(app);
  backlog_.Wake(queue.over_user_limit);
}

void Ledger::CatchUp(Precision precision) {
  while (const NodePool* pool = nodes_.PopChangedPool()) {
    for (Shape* shape : pool->shapes.Items()) Refit(*shape);
  }
  const Charge& capacity = nodes_.capacity();
  const bool exact = precision == Precision::kExact;
  if (tree_.NeedsEntitling() || HasDrifted(tree_.cluster(), capacity, exact ? INT64_MAX : 1'000)) {
    Entitle(capacity);
  }
  if (HasDrifted(backlog_.ranking_basis(), capacity, 200)) backlog_.Rebase(capacity);
}

void Ledger::Reassess() {
  Entitle(nodes_.capacity());
  for (const Lane* lane : backlog_.AllLanes()) {
    for (const Request* request : lane->requests.Items()) {
      if (request != &request->app->requests.front()) continue;
      app_limits_.Vacate(*request->app);
      Review(*request->app);
    }
  }
}

bool Ledger::IsBehind() const { return tree_.cluster() != nodes_.capacity(); }

Ledger::Standing Ledger::Withdraw(Container& container) {
  Standing standing{PostingOf(container), container.state, container.node, container.request};
  if (container.state == kPending) {
    container.candidacy->request->RemovePending(container);
    standing.claimed = container.candidacy->claim.node;
  }
  Tally(container, -1);
  return standing;
}

void Ledger::Enter(Container& container, const Standing& before) {
  MoveRoom(container, before);
  if (container.candidacy) MoveClaim(container, before);
  Tally(container, 1);
  if (container.app == nullptr) return;
  Application& app = *container.app;

  if (container.state == kPending) container.candidacy->request->AddPending(container);
  const bool lands = container.state == kRunning && before.state != kRunning;
  if (lands && container.gang_member && app.gang.placing && ++app.gang.landed >= app.gang.size) {
    app.gang.placing = false;
    app.gang.timer.Leave();
  }

  Post(app, before.posting, PostingOf(container));
  if (container.state == kRunning || container.state == kUnplaced) LeaveRequest(container);
  Review(app);
}

void Ledger::MoveRoom(Container& container, const Standing& before) {
  if (container.node == before.node && container.request == before.request) return;
  const auto take = [&](Node& node, const Resources& request, ContainerState state, int64_t times) {
    if (state == kForeign) {
      nodes_.TakeForOthers(node, request, times);
    } else {
      nodes_.Take(node, request, times);
    }
  };
  if (container.node != nullptr) {
    take(*container.node, container.request, container.state, 1);
    container.node->containers.push_back(&container);
  }
  if (before.node != nullptr) {
    take(*before.node, before.request, before.state, -1);
    before.node->containers.erase(std::ranges::find(before.node->containers, &container));
    nodes_.DropIfUnused(*before.node);
  }
}

void Ledger::MoveClaim(Container& container, const Standing& before) {
  Candidacy& candidacy = *container.candidacy;
  if (container.state != kPending || candidacy.dealings.parked) candidacy.claim = {};
  Node* claimed = candidacy.claim.node;
  if (claimed == before.claimed) return;
  candidacy.claimant.Leave();
  if (before.claimed != nullptr) {
    before.claimed->claimed -= before.request;
    std::erase(before.claimed->claimants, &container);
    nodes_.Take(*before.claimed, before.request, -1);
  }
  if (claimed != nullptr) {
    claimed->claimed += container.request;
    claimed->claimants.push_back(&container);
    nodes_.Take(*claimed, container.request, 1);
    claimants_.Add(container, candidacy.claimant);
  }
}

void Ledger::Post(Application& app, const Posting& before, const Posting& after) {
  const auto post = [&](Accounts& accounts) {
    accounts.Add(before, -1);
    accounts.Add(after, 1);
  };
  post(app.accounts);
  post(app.user->accounts);
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) post(queue->accounts);
  if (!FreesQuota(before, after)) return;
  for (Queue* queue = app.queue; queue != nullptr; queue = queue->parent) {
    backlog_.Wake(queue->over_max);
  }
  backlog_.Wake(backlog_.hopeful());
}

void Ledger::JoinApplication(Container& container, const Home& home) {
  Queue& queue = *home.queue;
  const auto [entry, is_new] = queue.apps.try_emplace({container.ref.ns, home.application});
  Application& app = entry->second;
  if (is_new) {
    QueueUser& user = queue.users[home.user];
    if (user.apps++ == 0) {
      user.name = home.user;
      user.id = next_id_++;
    }
    app.ns = container.ref.ns;
    app.name = home.application;
    app.queue = &queue;
    app.user = &user;
    app.start = home.start;
    for (Queue* at = &queue; at != nullptr; at = at->parent) ++at->all_apps;
    queue.idle.Leave();
  }
  app.start = std::min(app.start, home.start);
  ++app.priorities[container.priority];
  app.priority = app.priorities.rbegin()->first;
  app.containers.Add(container, container.in_app);
  container.app = &app;
}

void Ledger::LeaveApplication(Container& container, TimePoint now) {
  Application& app = *std::exchange(container.app, nullptr);
  container.in_app.Leave();
  const bool priority_gone = --app.priorities[container.priority] == 0;
  if (priority_gone) {
    app.priorities.erase(container.priority);
    app.locality.erase(container.priority);
  }
  if (!app.containers.empty()) {
    app.priority = app.priorities.rbegin()->first;
    if (priority_gone) Review(app);
    return;
  }
  Queue& queue = *app.queue;
  if (--app.user->apps == 0) queue.users.erase(queue.users.find(app.user->name));
  queue.apps.erase(queue.apps.find({app.ns, app.name}));
  for (Queue* at = &queue; at != nullptr; at = at->parent) --at->all_apps;
  if (queue.all_apps == 0) tree_.Vacated(queue, now);
}

void Ledger::JoinRequest(Container& container) {
  Application& app = *container.app;
  Candidacy& candidacy = *container.candidacy;
  Shape& shape = shapes_.For(candidacy.pod, *app.queue);
  const auto [entry, is_new] =
      app.queue->lanes.try_emplace({shape.id, app.user->id, container.master});
  Lane& lane = entry->second;
  if (is_new) {
    lane.key = entry->first;
    lane.leaf = app.queue;
    lane.user = app.user;
    lane.shape = &shape;
    lane.beyond_max = IsBeyondMax(lane);
    shape.lanes.Add(lane, lane.in_shape);
  }
  const Request::Key key{&lane, container.priority, container.gang_member,
                         !candidacy.preference.IsEmpty()};
  auto request = std::ranges::find(app.requests, key, &Request::key);
  if (request == app.requests.end()) {
    const auto goes_later = [&](const Request& other) {
      return std::pair(other.IsMaster(), other.key.priority) <
             std::pair(container.master, container.priority);
    };
    request = app.requests.emplace(std::ranges::find_if(app.requests, goes_later));
    request->key = key;
    request->id = next_id_++;
    request->app = &app;
    lane.requests.Add(*request, request->in_lane, app.start);
  }
  ++request->members;
  candidacy.request = &*request;
}

void Ledger::LeaveRequest(Container& container) {
  Request* request =
      container.candidacy ? std::exchange(container.candidacy->request, {}) : nullptr;
  if (request == nullptr) return;
  container.candidacy->narration.next_look.Leave();
  if (--request->members > 0) return;
  Lane& lane = request->lane();
  backlog_.Unlist(*request);
  container.app->requests.remove_if([&](const Request& other) { return &other == request; });
  if (!lane.requests.empty()) return;
  Shape& shape = *lane.shape;
  Queue& leaf = *lane.leaf;
  leaf.lanes.erase(leaf.lanes.find(lane.key));
  shapes_.Release(shape);
}

void Ledger::Entitle(const Charge& capacity) {
  for (Queue* queue : tree_.Entitle(capacity)) {
    queue->load.reset();
    backlog_.Relist(*queue);
    backlog_.Wake(queue->over_max);
    backlog_.Wake(queue->over_user_limit);
  }
  backlog_.Wake(backlog_.hopeful());
  for (Application* app : oversize_gangs_.Items()) Review(*app);
  tree_.root().Walk([&](Queue& queue) {
    for (auto& [key, lane] : queue.lanes) {
      if (lane.beyond_max == IsBeyondMax(lane)) continue;
      lane.beyond_max = !lane.beyond_max;
      for (const Request* request : lane.requests.Items()) Review(*request->app);
    }
  });
}

void Ledger::Refit(Shape& shape) {
  ShapeTable::Fit fit = ShapeTable::Assess(shape);
  if (fit.placeable == shape.placeable && fit.least_charge == shape.least_charge) return;
  std::vector<Request*> requests;
  shape.lanes.ForEach([&](const Lane& lane) {
    lane.requests.ForEach([&](Request& request) { requests.push_back(&request); });
  });
  const auto each_pending = [&](auto&& visit) {
    for (const Request* request : requests) {
      std::ranges::for_each(request->ready, visit);
      std::ranges::for_each(request->parked, visit);
    }
  };
  each_pending([&](const Container* pending) { Post(*pending->app, PostingOf(*pending), {}); });
  shapes_.Apply(shape, std::move(fit));
  each_pending([&](const Container* pending) { Post(*pending->app, {}, PostingOf(*pending)); });
  for (const Request* request : requests) {
    request->lane().shelved.Leave();
    request->lane().beyond_max = IsBeyondMax(request->lane());
    Review(*request->app);
  }
}

}  // namespace fairlead
