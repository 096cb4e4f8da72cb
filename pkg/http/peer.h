#pragma once

// The server's end of one connection. Private to this folder.

#include <chrono>

#include <openssl/ssl.h>

#include "pkg/http/channel.h"
#include "pkg/http/occupancy.h"
#include "pkg/http/pem.h"

namespace fairlead::http {

// A connection holds a thread, so the time that it may keep one waiting is limited: for each
// request and its reply, and much more tightly while other connections have no thread. The time
// that a handler takes does not count. The channel fails once a limit is reached.
class Peer {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds kPatience{10};
  static constexpr std::chrono::milliseconds kPatienceWhenCrowded{500};

  // As for Channel.
  Peer(int socket, Owned<SSL> session, const Occupancy& occupancy, Clock::time_point accepted);

  [[nodiscard]] bool AwaitRequest(Clock::duration idle_timeout);
  void EndRequest() { waited_ = polled_ = {}; }

  [[nodiscard]] Channel& channel() { return channel_; }

 private:
  [[nodiscard]] bool Await(short events, bool idle);

  Channel channel_;
  const Occupancy& occupancy_;

  Clock::duration waited_;    // Since the last reply. At first, the time that it had no thread.
  Clock::duration polled_{};  // The part of that in which it had one.
  Clock::duration limit_{};   // Of waited_.
};

}  // namespace fairlead::http
