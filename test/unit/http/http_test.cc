#include <atomic>
#include <csignal>
#include <future>
#include <stdexcept>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/http/client.h"
#include "pkg/http/server.h"
#include "pkg/http/unescape.h"
#include "pkg/log/fatal.h"
#include "test/harness/support/eventually.h"
#include "test/harness/support/streaming_server.h"

namespace fairlead::http {
namespace {

using test::Eventually;
using test::Stream;
using testing::HasSubstr;

TEST(Address, ParsesAndKnowsLoopback) {
  for (const char* text : {"127.0.0.1:80", "127.9.9.9:0", "[::1]:65535", "localhost:1"}) {
    EXPECT_TRUE(Address::Parse(text).value().IsLoopback()) << text;
    EXPECT_EQ(Address::Parse(text)->ToString(), text);
  }
  for (const char* text :
       {":80", "0.0.0.0:80", "[::]:80", "128.0.0.1:80", "127.0.0.1.example:80"}) {
    EXPECT_FALSE(Address::Parse(text).value().IsLoopback()) << text;
  }
  for (const char* text : {"", "80", "a:", "a:65536", "a:-1", "::1:80", "[a]:80", "http://a:80"}) {
    EXPECT_FALSE(Address::Parse(text)) << text;
  }
}

TEST(Url, Parses) {
  EXPECT_EQ(Url::Parse("https://a.example/k8s/c1/")->ToString(), "https://a.example:443/k8s/c1");
  EXPECT_EQ(Url::Parse("http://[::1]")->address, (Address{"::1", 80}));
  for (const char* text :
       {"a:80", "ftp://a", "http://", "http://u:p@a", "http://a?x", "http://a:0"}) {
    EXPECT_FALSE(Url::Parse(text)) << text;
  }
}

TEST(Unescape, UndoesEscapeAndLeavesTheRest) {
  EXPECT_EQ(Unescape(Escape("a.io/k +é%41/")), "a.io/k +é%41/");
  EXPECT_EQ(Unescape("%2f+%u0041%zz%4"), "/+%u0041%zz%4");
}

class Http : public testing::Test {
 protected:
  static constexpr size_t kThreads = 24;

  void Start() { ASSERT_TRUE(server_.Start()); }
  std::unique_ptr<Client> Connect(const std::string& prefix = "") {
    return Client::Create(
               {.url = {.address = server_.address(), .prefix = prefix}, .max_body_bytes = 100'000})
        .value();
  }
  void Answer(std::string_view path, const Response& response) {
    server_.Route("GET", path, [response](const Request&) { return response; });
  }

  Server server_{{.threads = kThreads, .max_body_bytes = 50'000}};
};

TEST_F(Http, CarriesARequestAndItsReply) {
  server_.Route("POST", "/base/a b", [](const Request& request) {
    Response response = Response::Text(std::format("{}|{}|{}", Find(request.query, "q"),
                                                   Find(request.headers, "x-in"), request.body),
                                       201);
    response.headers["X-Out"] = "out";
    return response;
  });
  Start();
  const Reply reply = Connect("/base")
                          ->Send({.method = "POST",
                                  .target = "/" + Escape("a b") + "?q=" + Escape("x&y=+ %/é"),
                                  .body = "body",
                                  .headers = {{"X-In", "in"}}})
                          .value();
  EXPECT_EQ(reply.status, 201);
  EXPECT_EQ(reply.body, "x&y=+ %/é|in|body");
  EXPECT_EQ(Find(reply.headers, "x-out"), "out");
}

TEST_F(Http, LeavesPercentSignsInHeadersAsTheyAre) {
  server_.Route("POST", "/", [](const Request& request) {
    return Response::Text(std::format("{}|{}|{}", Find(request.query, "q"),
                                      Find(request.headers, "x-user"), request.body));
  });
  Start();
  const auto client = Connect();
  for (const std::string user : {"%61dmin", "plain", "a:%2Fb %u0041%0A 100%"}) {
    const Call call{
        .method = "POST", .target = "/?q=%61", .body = "x: %61", .headers = {{"X-User", user}}};
    EXPECT_EQ(client->Send(call).value().body, std::format("a|{}|x: %61", user));
  }
}

TEST_F(Http, RoutesAreLiteralAndTheLongestPrefixWins) {
  Answer("/", Response::Text("root"));
  Answer("/a.c", Response::Text("literal"));
  server_.RoutePrefix("/p/", [](const Request&) { return Response::Text("short"); });
  server_.RoutePrefix("/p/q/", [](const Request&) { return Response::Text("long"); });
  Start();
  const auto client = Connect();
  EXPECT_EQ(client->Send({.target = "/"})->body, "root");
  EXPECT_EQ(client->Send({.target = "/a.c?timeout=1s"})->body, "literal");
  EXPECT_EQ(client->Send({.method = "HEAD", .target = "/a.c"})->status, 200);
  EXPECT_EQ(client->Send({.target = "/abc"})->status, 404);
  EXPECT_EQ(client->Send({.target = "/" + std::string(8'000, 'a')})->status, 404);
  EXPECT_EQ(client->Send({.method = "POST", .target = "/a.c"})->status, 405);
  EXPECT_EQ(client->Send({.method = "PATCH", .target = "/p/z"})->body, "short");
  EXPECT_EQ(client->Send({.target = "/p/q/r/s/t/u/v/w"})->body, "long");
}

TEST_F(Http, LimitsBodiesBothWays) {
  server_.Route("POST", "/", [](const Request&) { return Response::Json("{}"); });
  Answer("/big", Response::Text(std::string(100'001, 'x')));
  Start();
  Call call{.method = "POST",
            .target = "/",
            .body = std::string(50'000, 'x'),
            .content_type = "application/x-www-form-urlencoded"};
  EXPECT_EQ(Connect()->Send(call).value().status, 200);
  call.body += 'x';
  const Reply refused = Connect()->Send(call).value();
  EXPECT_EQ(refused.status, 413);
  EXPECT_EQ(refused.body, "the body is over 50000 bytes\n");
  EXPECT_THAT(Connect()->Send({.target = "/big"}).error().message, HasSubstr("over 100000 bytes"));
}

TEST_F(Http, LimitsTheTargetAndTheHeaders) {
  Answer("/", Response::Text("ok"));
  Start();
  const std::string too_long(8'193, 'x');
  EXPECT_EQ(Connect()->Send({.target = "/?q=" + too_long}).value().status, 414);
  EXPECT_EQ(Connect()->Send({.target = "/", .headers = {{"X", too_long}}}).value().status, 400);
  Call many{.target = "/"};
  for (int i = 0; i <= 500; ++i) many.headers[std::format("X{}", i)] = "x";
  EXPECT_EQ(Connect()->Send(many).value().status, 400);
}

TEST_F(Http, ServesAsManyAtOnceAsItHasThreads) {
  std::atomic<size_t> inside = 0;
  server_.Route("GET", "/", [&](const Request&) {
    ++inside;
    return Response::Text(Eventually([&] { return inside == kThreads; }) ? "all" : "some");
  });
  Start();
  std::vector<std::jthread> callers(kThreads);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] { EXPECT_EQ(Connect()->Send({.target = "/"}).value().body, "all"); });
  }
}

TEST_F(Http, APortCannotBeShared) {
  Start();
  EXPECT_THAT(Server({.address = server_.address()}).Start().error().message,
              HasSubstr(server_.address().ToString() + ": Address already in use"));
}

// Each of these connections would hold Stop up for minutes, or for ever.
TEST_F(Http, StopEndsIdleAndBusyConnections) {
  Answer("/", Response::Text("ok"));
  Start();
  const auto idle = Connect();
  ASSERT_TRUE(idle->Send({.target = "/"}));
  std::atomic<int> calls = 0;
  const std::jthread busy([&] {
    for (const auto client = Connect(); client->Send({.target = "/"});) ++calls;
  });
  ASSERT_TRUE(Eventually([&] { return calls > 200; }));

  const std::future<void> stopped = std::async(std::launch::async, [&] { server_.Stop(); });
  EXPECT_EQ(stopped.wait_for(std::chrono::seconds(25)), std::future_status::ready);
}

TEST_F(Http, DrainAnswersEachConnectionOnceMoreAndEndsWithTheLast) {
  Answer("/", Response::Text("ok"));
  Start();
  const auto client = Connect();
  const auto is_last = [&] {
    return client->Send({.target = "/"}).value().headers.contains("connection");
  };
  EXPECT_FALSE(is_last());
  server_.Drain(std::chrono::milliseconds(1));  // It gives up on the idle connection.

  const std::future<void> drained =
      std::async(std::launch::async, [&] { server_.Drain(std::chrono::seconds(60)); });
  EXPECT_TRUE(is_last());
  EXPECT_EQ(drained.wait_for(std::chrono::seconds(25)), std::future_status::ready);
}

TEST_F(Http, AHandlersExceptionEndsTheProgram) {
  server_.Route("GET", "/", [](const Request&) -> Response { throw std::out_of_range("no pod"); });
  const auto call = [&] {
    log::LogFatalErrors();
    Start();
    std::ignore = Connect()->Send({.target = "/"});
  };
  EXPECT_EXIT(call(), testing::KilledBySignal(SIGABRT),
              R"("message":"fatal error","error":"no pod")");
}

class Streams : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(server_.Start([this](const Request& request) -> test::Answer {
      if (request.path == "/dropped") return test::Dropped();
      if (request.path == "/forever") return [this](Stream& stream) { return Linger(stream); };
      if (request.path == "/") return [this](Stream& stream) { return WriteTwice(stream); };
      return Response::Text("no such path\n", 404);
    }));
  }
  std::unique_ptr<Client> Connect() {
    return Client::Create({.url = {.address = server_.address()}, .max_body_bytes = 100'000})
        .value();
  }
  Stream::End Linger(const Stream& stream) {
    streaming_ = true;
    std::ignore = Eventually([&] { return !stream.IsOpen(); });
    streaming_ = false;
    return Stream::End::kCut;
  }
  Stream::End WriteTwice(Stream& stream) {
    stream.Write("one");
    stream.Write("");
    if (Eventually([&] { return first_seen_.load(); })) stream.Write(std::string(200'000, 'x'));
    return Stream::End::kComplete;
  }

  std::atomic<bool> streaming_ = false;
  std::atomic<bool> first_seen_ = false;
  test::StreamingServer server_{{.threads = 24}};
};

TEST_F(Streams, TellsNotSentFromUnknown) {
  const auto client = Connect();
  EXPECT_TRUE(client->Send({.target = "/dropped"}).error().sent);
  EXPECT_TRUE(
      client->Send({.target = "/forever", .timeout = std::chrono::milliseconds(20)}).error().sent);
  const Failure malformed = client->Send({.target = "/", .headers = {{"X", "a\r\nY: b"}}}).error();
  EXPECT_FALSE(malformed.sent);
  EXPECT_THAT(malformed.message, HasSubstr("header X is malformed"));
  server_.Stop();
  EXPECT_FALSE(client->Send({.target = "/dropped"}).error().sent);
}

TEST_F(Streams, PiecesArriveAsTheyComeAndErrorsAreBuffered) {
  size_t received = 0;
  const auto count = [&](std::string_view data) {
    received += data.size();
    first_seen_ = true;
    return true;
  };
  EXPECT_TRUE(Connect()->Stream({.target = "/"}, count));
  EXPECT_EQ(Connect()->Stream({.target = "/none"}, count).value().body, "no such path\n");
  EXPECT_EQ(received, 200'003);
  EXPECT_TRUE(Connect()->Stream({.target = "/"}, [](std::string_view) { return false; }));
}

TEST_F(Streams, CancelEndsTheRunningCallAndLaterOnes) {
  const auto client = Connect();
  const std::jthread canceller([&] {
    EXPECT_TRUE(Eventually([&] { return streaming_.load(); }));
    client->Cancel();
  });
  const Failure running = client->Send({.target = "/forever"}).error();
  EXPECT_TRUE(running.sent);
  EXPECT_THAT(running.message, HasSubstr("cancelled"));
  EXPECT_FALSE(client->Send({.target = "/forever"}).error().sent);
}

TEST_F(Streams, CancelIsNotLostWhenItRacesTheCall) {
  for (int round = 0; round < 200; ++round) {
    const auto client = Connect();
    std::future<Outcome> call =
        std::async(std::launch::async, [&] { return client->Send({.target = "/forever"}); });
    for (int spin = 0; spin < round; ++spin) std::this_thread::yield();
    client->Cancel();
    ASSERT_EQ(call.wait_for(std::chrono::seconds(25)), std::future_status::ready);
  }
}

}  // namespace
}  // namespace fairlead::http
