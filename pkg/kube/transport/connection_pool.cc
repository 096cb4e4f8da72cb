#include "pkg/kube/transport/connection_pool.h"

namespace fairlead::kube {

http::Outcome ConnectionPool::Send(const http::Call& call, const http::ClientTls& tls,
                                   const Terms& terms, const http::Client::Receiver* receive) {
  if (terms.urgent) return SendNow(call, tls, terms.stop, receive);
  if (!TakeSlot(terms)) {
    return std::unexpected(http::Failure{
        .message = terms.stop.stop_requested()
                       ? "cancelled"
                       : std::format("all {} connections to the API server are busy", limit_)});
  }
  http::Outcome outcome = SendNow(call, tls, terms.stop, receive);
  ReturnSlot();
  return outcome;
}

bool ConnectionPool::TakeSlot(const Terms& terms) {
  std::unique_lock lock(mutex_);
  const auto has_room = [this] { return slots_taken_ < limit_; };
  if (!slot_returned_.wait_until(lock, terms.stop, terms.deadline, has_room)) return false;
  ++slots_taken_;
  return true;
}

void ConnectionPool::ReturnSlot() {
  const std::scoped_lock lock(mutex_);
  --slots_taken_;
  slot_returned_.notify_one();
}

Result<ConnectionPool::Link> ConnectionPool::TakeLink(const http::ClientTls& tls) {
  const std::scoped_lock lock(mutex_);
  while (!idle_.empty()) {
    Link link = std::move(idle_.back());
    idle_.pop_back();
    if (link.tls == tls) return link;
  }
  if (!model_.client || model_.tls != tls) {
    auto client = http::Client::Create({.url = server_, .tls = tls});
    if (!client) return std::unexpected(client.error());
    model_ = {tls, std::move(*client)};
  }
  return Link{tls, model_.client->Another()};
}

http::Outcome ConnectionPool::SendNow(const http::Call& call, const http::ClientTls& tls,
                                      const std::stop_token& stop,
                                      const http::Client::Receiver* receive) {
  Result<Link> link = TakeLink(tls);
  if (!link) return std::unexpected(http::Failure{.message = link.error().message});
  http::Client& client = *link->client;
  http::Outcome outcome;
  {
    const std::stop_callback cancel(stop, [&] { client.Cancel(); });
    outcome = receive == nullptr ? client.Send(call) : client.Stream(call, *receive);
  }
  if (!stop.stop_requested()) {  // A cancelled client stays so.
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(*link));
  }
  return outcome;
}

}  // namespace fairlead::kube
