#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>
#include <vector>

#include "pkg/http/client.h"
#include "pkg/kube/transport/waiting.h"

namespace fairlead::kube {

// Kept-alive connections to one server, opened as they are needed. Thread-safe.
class ConnectionPool {
 public:
  struct Terms {
    bool urgent = false;  // Does not count toward the limit.
    Instant deadline;     // For getting a connection.
    std::stop_token stop;
  };

  ConnectionPool(http::Url server, size_t limit) : server_(std::move(server)), limit_(limit) {}

  // Makes the call on a connection that was opened with `tls`. Without `receive`, it is buffered.
  [[nodiscard]] http::Outcome Send(const http::Call& call, const http::ClientTls& tls,
                                   const Terms& terms, const http::Client::Receiver* receive);

 private:
  struct Link {
    http::ClientTls tls;
    std::unique_ptr<http::Client> client;
  };

  [[nodiscard]] bool TakeSlot(const Terms& terms);
  void ReturnSlot();
  [[nodiscard]] Result<Link> TakeLink(const http::ClientTls& tls);
  [[nodiscard]] http::Outcome SendNow(const http::Call& call, const http::ClientTls& tls,
                                      const std::stop_token& stop,
                                      const http::Client::Receiver* receive);

  const http::Url server_;
  const size_t limit_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable_any slot_returned_;
  size_t slots_taken_ = 0;
  std::vector<Link> idle_;  // The last was used most recently.
  Link model_;              // For new links. It makes no call itself.
};

}  // namespace fairlead::kube
