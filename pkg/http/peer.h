#pragma once

// The server's end of one connection. Private to this folder.

#include <sys/types.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <span>

#include <openssl/ssl.h>

#include "pkg/http/pem.h"

namespace fairlead::http {

// What all of a server's connections can see of it.
struct Occupancy {
  size_t threads = 0;
  std::atomic<size_t> connections = 0;
  std::atomic<bool> stopping = false;

  [[nodiscard]] bool IsCrowded() const { return connections > threads; }
};

// A connection holds a thread, so the time that it may keep one waiting is limited: for each
// request and its reply, and much more tightly while other connections have no thread. The time
// that a handler takes does not count. Every call fails once a limit is reached.
class Peer {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds kPatience{10};
  static constexpr std::chrono::milliseconds kPatienceWhenCrowded{500};

  // Closes `socket` in the end. Without a `context` there is no TLS.
  Peer(int socket, SSL_CTX* context, const Occupancy& occupancy, Clock::time_point accepted);
  ~Peer();
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  [[nodiscard]] bool AwaitRequest(Clock::duration idle_timeout);
  void EndRequest() { waited_ = polled_ = {}; }

  // Like read(2) and write(2).
  ssize_t Read(std::span<char> out);
  ssize_t Write(std::span<const char> data);

  [[nodiscard]] bool HasUnread() const;
  [[nodiscard]] bool IsOpen() const;  // Whether the client has not closed its end.
  [[nodiscard]] int socket() const { return socket_; }

 private:
  // Repeats a read or a write for as long as it would block.
  ssize_t Transfer(short events, const std::function<ssize_t()>& attempt);
  [[nodiscard]] bool Await(short events, bool idle);

  int socket_;
  Owned<SSL> session_;
  const Occupancy& occupancy_;
  bool broken_ = false;

  Clock::duration waited_;    // Since the last reply. At first, the time that it had no thread.
  Clock::duration polled_{};  // The part of that in which it had one.
  Clock::duration limit_{};   // Of waited_.

  std::array<char, size_t{16} << 10> buffer_;  // httplib reads headers a byte at a time.
  std::span<char> unread_;
};

}  // namespace fairlead::http
