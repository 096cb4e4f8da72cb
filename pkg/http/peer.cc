#include "pkg/http/peer.h"

#include <poll.h>

#include <array>
#include <utility>

namespace fairlead::http {
namespace {

using Milliseconds = std::chrono::duration<int, std::milli>;

// How often a waiting connection looks whether it must make way, while the server is pressed.
constexpr Milliseconds kSlice{20};

Owned<SSL> Accepting(Owned<SSL> session) {
  if (session) SSL_set_accept_state(session.get());
  return session;
}

}  // namespace

Peer::Peer(int socket, Owned<SSL> session, const Occupancy& occupancy, Clock::time_point accepted)
    : channel_(socket, Accepting(std::move(session)),
               [this](short events) { return Await(events, /*idle=*/false); }),
      occupancy_(occupancy),
      waited_(Clock::now() - accepted) {}

bool Peer::AwaitRequest(Clock::duration idle_timeout) {
  limit_ = idle_timeout;
  if (!channel_.HasUnread() && !Await(POLLIN, /*idle=*/true)) return false;
  limit_ = waited_ + kPatience;
  return true;
}

bool Peer::Await(short events, bool idle) {
  while (true) {
    const bool pressed = occupancy_.IsPressed();
    // One that has long been without a thread still gets a moment to show that it is quick.
    const bool slow = waited_ > kPatienceWhenCrowded && polled_ >= kSlice;
    if (waited_ > limit_ || (slow && pressed)) return false;

    std::array watched{pollfd{.fd = channel_.socket(), .events = events},
                       pollfd{.fd = pressed ? -1 : occupancy_.alarm(), .events = POLLIN}};
    const Milliseconds timeout =
        pressed ? kSlice : std::chrono::ceil<Milliseconds>(limit_ - waited_);
    const Clock::time_point start = Clock::now();
    poll(watched.data(), watched.size(), timeout.count());
    const Clock::duration took = Clock::now() - start;
    waited_ += took;
    polled_ += took;
    if (watched[0].revents != 0) return true;
    if (idle && occupancy_.IsStopping()) return false;
  }
}

}  // namespace fairlead::http
