#include "pkg/http/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include <openssl/err.h>

namespace fairlead::http {

Channel::Channel(int socket, Owned<SSL> session, Await await)
    : socket_(socket), session_(std::move(session)), await_(std::move(await)) {
  fcntl(socket_, F_SETFL, O_NONBLOCK);
  if (!session_) return;
  broken_ = SSL_set_fd(session_.get(), socket_) != 1;
  SSL_set_read_ahead(session_.get(), 1);  // One system call for a record, rather than two.
}

Channel::~Channel() {
  if (session_ && !broken_) SSL_shutdown(session_.get());
}

bool Channel::ShakeHands() {
  return !session_ || Transfer(POLLOUT, [this] { return SSL_do_handshake(session_.get()); }) > 0;
}

ssize_t Channel::Read(std::span<char> out) {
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

ssize_t Channel::Write(std::span<const char> data) {
  if (data.empty()) return 0;
  const ssize_t sent = Transfer(POLLOUT, [&]() -> ssize_t {
    if (!session_) return send(socket_, data.data(), data.size(), MSG_NOSIGNAL);
    size_t written = 0;
    SSL_write_ex(session_.get(), data.data(), data.size(), &written);
    return static_cast<ssize_t>(written);
  });
  return sent > 0 ? sent : -1;
}

bool Channel::HasUnread() const {
  return !unread_.empty() || (session_ && SSL_has_pending(session_.get()) == 1);
}

bool Channel::IsOpen() const {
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

ssize_t Channel::Transfer(short events, const std::function<ssize_t()>& attempt) {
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
    broken_ = !would_block || !await_(events);
  }
  return -1;
}

}  // namespace fairlead::http
