#include "pkg/http/peer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <openssl/err.h>

namespace fairlead::http {
namespace {

// How often a waiting connection looks whether it should make way.
constexpr std::chrono::milliseconds kSlice{20};

}  // namespace

Peer::Peer(int socket, SSL_CTX* context, const Occupancy& occupancy, Clock::time_point accepted)
    : socket_(socket), occupancy_(occupancy), waited_(Clock::now() - accepted) {
  fcntl(socket_, F_SETFL, O_NONBLOCK);
  if (context == nullptr) return;
  session_.reset(SSL_new(context));
  broken_ = !session_ || SSL_set_fd(session_.get(), socket_) != 1;
  if (!broken_) SSL_set_accept_state(session_.get());  // The first read shakes hands.
}

Peer::~Peer() {
  if (session_ && !broken_) SSL_shutdown(session_.get());
  shutdown(socket_, SHUT_RDWR);
  close(socket_);
}

bool Peer::AwaitRequest(Clock::duration idle_timeout) {
  limit_ = idle_timeout;
  if (broken_ || (!HasUnread() && !Await(POLLIN, /*idle=*/true))) return false;
  limit_ = waited_ + kPatience;
  return true;
}

ssize_t Peer::Read(std::span<char> out) {
  if (unread_.empty()) {
    const ssize_t received = Transfer(POLLIN, [this]() -> ssize_t {
      if (!session_) return recv(socket_, buffer_.data(), buffer_.size(), 0);
      return SSL_read(session_.get(), buffer_.data(), static_cast<int>(buffer_.size()));
    });
    if (received <= 0) return received;
    unread_ = std::span(buffer_).first(received);
  }
  const size_t size = std::min(out.size(), unread_.size());
  std::ranges::copy(unread_.first(size), out.begin());
  unread_ = unread_.subspan(size);
  return static_cast<ssize_t>(size);
}

ssize_t Peer::Write(std::span<const char> data) {
  if (data.empty()) return 0;
  const ssize_t sent = Transfer(POLLOUT, [&]() -> ssize_t {
    if (!session_) return send(socket_, data.data(), data.size(), MSG_NOSIGNAL);
    size_t written = 0;
    SSL_write_ex(session_.get(), data.data(), data.size(), &written);
    return static_cast<ssize_t>(written);
  });
  return sent > 0 ? sent : -1;
}

bool Peer::HasUnread() const {
  return !unread_.empty() || (session_ && SSL_pending(session_.get()) > 0);
}

bool Peer::IsOpen() const {
  if (broken_) return false;
  char byte = 0;
  if (session_) {
    ERR_clear_error();
    const int size = SSL_peek(session_.get(), &byte, 1);
    return size > 0 || SSL_get_error(session_.get(), size) == SSL_ERROR_WANT_READ;
  }
  const ssize_t size = recv(socket_, &byte, 1, MSG_PEEK);
  return size > 0 || (size < 0 && errno == EAGAIN);
}

ssize_t Peer::Transfer(short events, const std::function<ssize_t()>& attempt) {
  while (!broken_) {
    if (session_) ERR_clear_error();
    const ssize_t size = attempt();
    if (size > 0) return size;
    bool would_block = size < 0 && (errno == EAGAIN || errno == EINTR);
    bool closed = size == 0;
    if (session_) {
      const int error = SSL_get_error(session_.get(), static_cast<int>(size));
      would_block = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
      closed = error == SSL_ERROR_ZERO_RETURN;
      events = error == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
    }
    if (closed) return 0;
    broken_ = !would_block || !Await(events, /*idle=*/false);
  }
  return -1;
}

bool Peer::Await(short events, bool idle) {
  pollfd watched{.fd = socket_, .events = events};
  while (true) {
    // One that has long been without a thread still gets a moment to show that it is quick.
    const bool slow = waited_ > kPatienceWhenCrowded && polled_ >= kSlice;
    if (waited_ > limit_ || (slow && (occupancy_.IsCrowded() || occupancy_.stopping))) return false;
    const Clock::time_point start = Clock::now();
    const bool ready = poll(&watched, 1, kSlice.count()) > 0;
    const Clock::duration took = Clock::now() - start;
    waited_ += took;
    polled_ += took;
    if (ready) return true;
    if (idle && occupancy_.stopping) return false;
  }
}

}  // namespace fairlead::http
