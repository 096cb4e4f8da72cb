#pragma once

// Private to this folder, and to the tests' own server.

#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <functional>
#include <utility>

#include <httplib.h>

#include "pkg/http/peer.h"
#include "pkg/http/server.h"
#include "pkg/http/verbatim_headers.h"
#include "pkg/http/worker_pool.h"

namespace fairlead::http {

// httplib accepts connections and speaks HTTP, but Peer does the waiting. Left to
// itself, httplib lets a few clients that send a byte now and then hold every thread for ever.
class PeerServer : public httplib::Server {
 public:
  // Without a `context` there is no TLS.
  PeerServer(const ServerOptions& options, SSL_CTX* context, Occupancy& occupancy)
      : context_(context), occupancy_(occupancy), pool_(occupancy.threads()) {
    new_task_queue = [] { return new Immediately; };
    set_tcp_nodelay(true);
    set_keep_alive_max_count(kMaxRequestsPerConnection);
    set_keep_alive_timeout(options.idle_timeout_seconds);
    set_payload_max_length(options.max_body_bytes);
    // The default, SO_REUSEPORT, would let a second process share the port unnoticed.
    set_socket_options([](socket_t socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    });
  }

  // That of the connection which the calling thread serves, since httplib's requests cannot carry
  // it. Null without TLS.
  [[nodiscard]] static const SSL*& CurrentSession() {
    thread_local const SSL* session = nullptr;
    return session;
  }

 private:
  static constexpr size_t kMaxRequestsPerConnection = 1'000'000'000;  // As told to clients.

  struct Immediately : httplib::TaskQueue {
    bool enqueue(std::function<void()> task) override {
      task();
      return true;
    }
    void shutdown() override {}
  };

  bool process_and_close_socket(socket_t socket) override {
    occupancy_.Count(1);
    const bool taken = pool_.Run([this, socket, accepted = Peer::Clock::now()] {
      if (Owned<SSL> session(context_ == nullptr ? nullptr : SSL_new(context_));
          session || context_ == nullptr) {
        Serve(Peer(socket, std::move(session), occupancy_, accepted));
      }
      shutdown(socket, SHUT_RDWR);
      close(socket);
      occupancy_.Count(-1);
    });
    if (taken) return true;
    occupancy_.Count(-1);
    close(socket);
    return false;
  }

  void Serve(Peer peer) {
    CurrentSession() = peer.channel().session();
    bool closed = false;
    while (!closed && peer.AwaitRequest(std::chrono::seconds(keep_alive_timeout_sec_))) {
      // A connection that is never idle would otherwise keep its thread, or outlast Stop.
      const bool last = occupancy_.IsPressed() || occupancy_.IsDraining();
      VerbatimHeaders stream(peer.channel());
      const auto restore = [&](httplib::Request& request) { stream.Restore(request.headers); };
      if (!process_request(stream, "", 0, "", 0, last, closed, restore) || last) return;
      peer.EndRequest();
    }
  }

  SSL_CTX* context_;
  Occupancy& occupancy_;
  WorkerPool pool_;
};

[[nodiscard]] inline Request ViewOf(const httplib::Request& request) {
  return {.method = request.method,
          .path = request.path,
          .target = request.target,
          .query = {request.params.begin(), request.params.end()},
          .headers = WithLowerCaseNames(request.headers),
          .body = request.body,
          .header_lines = {request.headers.begin(), request.headers.end()},
          .client = ClientCertificate(PeerServer::CurrentSession())};
}

inline void Fill(httplib::Response& out, Response response) {
  out.status = response.status;
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
  out.set_content(std::move(response.body), response.content_type);
}

}  // namespace fairlead::http
