#pragma once

// Private to this folder.

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <functional>
#include <span>

#include <openssl/ssl.h>

#include "pkg/http/pem.h"

namespace fairlead::http {

// The bytes of one connection, at either end. Once a call has failed, so do all later ones.
class Channel {
 public:
  // Waits for poll(2)'s `events` on the socket, or gives up and returns false.
  using Await = std::function<bool(short events)>;

  // `socket` must outlive the channel. Without a `session` there is no TLS.
  Channel(int socket, Owned<SSL> session, Await await);
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  [[nodiscard]] bool ShakeHands();  // Otherwise the first read or write does.

  // Like read(2) and write(2).
  ssize_t Read(std::span<char> out);
  ssize_t Write(std::span<const char> data);

  [[nodiscard]] bool HasUnread() const;
  [[nodiscard]] bool IsOpen() const;  // Whether the other end has not closed.
  [[nodiscard]] int socket() const { return socket_; }
  [[nodiscard]] const SSL* session() const { return session_.get(); }

 private:
  // Repeats a read or a write for as long as it would block.
  ssize_t Transfer(short events, const std::function<ssize_t()>& attempt);

  int socket_;
  Owned<SSL> session_;
  Await await_;
  bool broken_ = false;

  std::array<char, size_t{16} << 10> buffer_;  // httplib reads headers a byte at a time.
  std::span<char> unread_;
};

}  // namespace fairlead::http
