#include "test/integration/faults/network.h"

#include <algorithm>
#include <array>
#include <utility>

#include "pkg/http/client.h"

namespace fairlead::faults {
namespace {

using namespace std::chrono_literals;

std::map<uint16_t, Line*>& Lines() {
  static std::map<uint16_t, Line*> lines;
  return lines;
}

enum class Fate : uint8_t {
  kSound,
  kSlowRequest,
  kSlowReply,
  kRefused,
  kLostRequest,
  kLostReply,
  kOvertaken,  // The connection breaks, and the request lands afterwards.
  kResent,     // It arrives twice, as when a kept-alive connection closes under it.
  k403,        // An admission webhook denies a Binding.
  k409,
  k429,
  k500,
  k500AfterWriting,
};
constexpr std::array kFateNames = {"",
                                   "slow request",
                                   "slow reply",
                                   "refused connection",
                                   "lost request",
                                   "lost reply",
                                   "late write",
                                   "resent call",
                                   "403",
                                   "409",
                                   "429",
                                   "500",
                                   "500 after writing"};

Duration Latency() { return OneIn(8) ? UpTo(100ms) : UpTo(5ms); }

std::unexpected<http::Failure> Broken(bool sent) {
  return std::unexpected(http::Failure{.sent = sent, .message = "the connection failed"});
}

// Carries one call at a time, on the caller's fiber.
class Connection {
 public:
  explicit Connection(Line& line) : line_(line), api_(line.api), host_(line.host) {}

  [[nodiscard]] Line& line() const { return line_; }

  http::Outcome Send(const http::Call& call) {
    if (!Connect()) return Broken(false);
    if (call.method != "GET") {
      Note("write", call.target);
      // A write of the state lands only on the version that was read, so it needs no Lease.
      if (!call.target.contains("/configmaps")) line_.on_write();
      line_.on_step();
    }
    const Fate fate = DrawFate(call);
    const TimePoint deadline = Now() + call.timeout;
    if (fate == Fate::kRefused) return Broken(false);
    const bool arrived = Pause(fate == Fate::kSlowRequest ? UpTo(8s) : Latency(), deadline);
    if (!arrived || fate == Fate::kOvertaken) {
      // A killed process gives up its calls a second late.
      LandLater(call, UpTo(arrived && !line_.dead ? kLatestLanding : kLatestLanding - 1s));
      return Broken(true);
    }
    http::Outcome outcome = Deliver(call, fate);
    if (fate == Fate::kSlowReply || OneIn(2)) {
      if (!Pause(fate == Fate::kSlowReply ? UpTo(8s) : Latency(), deadline)) return Broken(true);
    }
    if (host_.IsCutOff()) return Broken(true);
    const std::optional<Kind> kind = KindOf(call.target);
    if (kind && outcome && (outcome->ok() || outcome->status == 403 || outcome->status == 404) &&
        !outcome->body.contains(R"("continue")")) {
      line_.listed.insert(*kind);
    }
    line_.on_news();
    return outcome;
  }

  http::Outcome Watch(const http::Call& call, const http::Client::Receiver& receive) {
    if (!Connect() || !Pause(Latency())) return Broken(false);
    if (IsUnlucky()) return Deliver(call, OneIn(2) ? Fate::k429 : Fate::k500);
    const int64_t version = std::stol(std::string(QueryValue(call.target, "resourceVersion")));
    if (version >= api_.compacted()) return Follow(KindOf(call.target).value(), version, receive);

    Note("410 to a watch", call.target);
    http::Reply gone = ErrorReply(410, "too old resource version");
    if (OneIn(2)) return gone;
    receive(R"({"type":"ERROR","object":)" + gone.body + "}\n");
    return http::Reply{.status = 200};
  }

  void Cancel() {
    cancelled_ = true;
    if (signal_ != nullptr) NotifyAll(signal_);
  }

 private:
  void Note(std::string_view what, std::string_view detail) {
    line_.journal.Note(what, host_.name, detail);
  }

  [[nodiscard]] bool IsUnlucky() const { return Pick(100) < host_.fault_percent; }

  bool Connect() {
    if (!cancelled_ && !line_.dead && !host_.IsCutOff()) return true;
    Pause(OneIn(2) ? 3s : 1ms);
    return false;
  }

  void Await(const void* signal, TimePoint deadline) {
    Wait(signal_ = signal, deadline);
    signal_ = nullptr;
  }

  // False if the call was cancelled, or reached its deadline.
  bool Pause(Duration duration, TimePoint deadline = kNever) {
    const TimePoint end = Now() + duration;
    if (!cancelled_) Await(this, std::min(end, deadline));
    return !cancelled_ && end <= deadline;
  }

  Fate DrawFate(const http::Call& call) {
    const bool binds = call.target.ends_with("/binding");
    // Only a shrunk pod's Binding names a version. Few pods are, so theirs are denied more often.
    if (binds && call.body.contains("resourceVersion") && host_.fault_percent > 0 && OneIn(2)) {
      Note("403", call.target);
      return Fate::k403;
    }
    if (!IsUnlucky()) return Fate::kSound;
    auto fate = static_cast<Fate>(1 + Pick(kFateNames.size() - 1));
    if (fate == Fate::k409 && call.method == "GET") fate = Fate::k500;
    if (fate == Fate::k403 && !binds) return Fate::kSound;
    if (binds && OneIn(3)) fate = Fate::k403;
    Note(kFateNames.at(std::to_underlying(fate)), call.target);
    return fate;
  }

  http::Outcome Deliver(const http::Call& call, Fate fate) {
    if (fate == Fate::kLostRequest) return Broken(true);
    if (fate == Fate::k403) {
      // The watch has shown what led up to the Binding, and is slow to show what follows. Chance
      // alone seldom brings that about.
      TimePoint& stalled_until = host_.stalled_until[Kind::kPods];
      if (OneIn(2)) stalled_until = std::max(stalled_until, Now() + UpTo(5s));
      return ErrorReply(403, "denied by a webhook");
    }
    if (fate == Fate::k409) return ErrorReply(409, "the object has been modified");
    if (fate == Fate::k500) return ErrorReply(500, "etcdserver: leader changed");
    if (fate == Fate::k429) return http::Reply{.status = 429, .headers = {{"retry-after", "1"}}};
    http::Reply reply = api_.Handle(call);
    if (fate == Fate::kLostReply) return Broken(true);
    if (fate == Fate::kResent) return api_.Handle(call);
    if (fate != Fate::k500AfterWriting) return reply;
    reply = ErrorReply(500, "etcdserver: request timed out");
    if (OneIn(2)) reply.headers["retry-after"] = "1";
    return reply;
  }

  void LandLater(const http::Call& call, Duration delay) {
    if (call.method == "GET") return;
    Spawn([&api = api_, call, delay] {
      Sleep(delay);
      std::ignore = api.Handle(call);
    });
  }

  http::Outcome Follow(Kind kind, int64_t version, const http::Client::Receiver& receive) {
    const std::vector<ApiServer::Event>& history = api_.history(kind);
    const int64_t cuts = host_.watch_cuts;
    auto next = std::ranges::upper_bound(history, version, {}, &ApiServer::Event::version) -
                history.begin();
    while (!cancelled_ && host_.watch_cuts == cuts) {
      const TimePoint stalled_until = host_.stalled_until[kind];
      if (next == std::ssize(history) || Now() < stalled_until) {
        Await(&history, Now() < stalled_until ? stalled_until : kNever);
        if (OneIn(4)) Pause(Latency());
        continue;
      }
      std::string line = history[next++].line;
      if (IsUnlucky() && !Disturb(line, next)) break;
      const size_t split = OneIn(8) ? Pick(static_cast<int>(line.size())) : 0;
      const std::string_view pieces = line;
      line_.on_news();
      if (!receive(pieces.substr(0, split)) || !receive(pieces.substr(split))) {
        return http::Reply{.status = 200};
      }
      line_.on_step();
    }
    return Broken(true);
  }

  // Does something to the event in `line`, or to the position of the next. False cuts the stream.
  bool Disturb(std::string& line, ptrdiff_t& next) {
    const int dice = Pick(10);
    if (dice < 4) {
      Note("late event", line);
      return Pause(UpTo(2s));
    }
    if (dice < 8) {
      Note("repeated events", line);
      next = std::max<ptrdiff_t>(next - 1 - (OneIn(2) ? Pick(3) : 0), 0);
      return true;
    }
    Note("lost event", line);
    line.replace(line.size() / 2, std::string::npos, "\n");
    return dice == 8;
  }

  Line& line_;
  ApiServer& api_;
  Host& host_;
  bool cancelled_ = false;
  const void* signal_ = nullptr;  // What the caller is waiting for.
};

}  // namespace

Line::Line(ApiServer& its_api, Host& its_host, Journal& its_journal)
    : api(its_api), host(its_host), journal(its_journal) {
  while (!Lines().try_emplace(++address_.port, this).second) {
  }
}

Line::~Line() { Lines().erase(address_.port); }

}  // namespace fairlead::faults

namespace fairlead::http {

std::string Escape(std::string_view text) { return std::string(text); }

class Client::Impl : public faults::Connection {
  using Connection::Connection;
};

Result<std::unique_ptr<Client>> Client::Create(const ClientOptions& options) {
  auto impl = std::make_unique<Impl>(*faults::Lines().at(options.url.address.port));
  return std::unique_ptr<Client>(new Client(std::move(impl)));
}

std::unique_ptr<Client> Client::Another() const {
  return std::unique_ptr<Client>(new Client(std::make_unique<Impl>(impl_->line())));
}

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::~Client() = default;
Outcome Client::Send(const Call& call) { return impl_->Send(call); }
Outcome Client::Stream(const Call& call, const Receiver& receive) {
  return impl_->Watch(call, receive);
}
void Client::Cancel() { impl_->Cancel(); }

class Server::Impl {
 public:
  faults::Line& line;
};

Server::Server(ServerOptions options)  // NOLINT(performance-unnecessary-value-param)
    : impl_(std::make_unique<Impl>(*faults::Lines().at(options.address.port))) {}
Server::~Server() = default;
void Server::Route(std::string_view, std::string_view path, Handler handler) {
  impl_->line.routes[std::string(path)] = std::move(handler);
}

}  // namespace fairlead::http
