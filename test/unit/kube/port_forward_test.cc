#include "pkg/kube/port_forward.h"

#include <string>

#include <gmock/gmock.h>

namespace fairlead::kube {
namespace {

using testing::HasSubstr;
using namespace std::string_literals;

// A server's frame, of under 64 KiB.
std::string Frame(const std::string& payload, char first = '\x82') {
  if (payload.size() < 126) return std::string{first, static_cast<char>(payload.size())} + payload;
  return std::string{first, 126, static_cast<char>(payload.size() >> 8),
                     static_cast<char>(payload.size())} +
         payload;
}

class PortForward : public testing::Test {
 protected:
  // The kubelet names port 8088 on both channels, and then sends `frames`, a byte at a time.
  Result<http::Reply> Get(const std::string& frames) {
    const std::string all = Frame("\0\x98\x1f"s) + Frame("\1\x98\x1f") + frames;
    size_t next = 0;
    const auto write = [&](std::string_view data) { return !written_.append(data).empty(); };
    const auto read_more = [&](std::string& received) {
      if (next == all.size()) return false;
      received += all[next++];
      return true;
    };
    return GetOverWebSocket({.write = write, .read_more = read_more}, 8088, "/path");
  }

  std::string written_;
};

TEST_F(PortForward, JoinsAReplyFromMessagesAndFragmentsAndAnswersAPing) {
  const std::string body(300, 'x');
  const http::Reply reply =
      Get(Frame("\0HTTP/1.1 404 Not Found\r\nContent-Le"s) + Frame("\0ngth: 300\r\n"s, '\x02') +
          Frame("", '\x89') + Frame("\r\n", '\x80') + Frame('\0' + body))
          .value();
  EXPECT_EQ(reply.status, 404);
  EXPECT_EQ(reply.body, body);

  // Two bytes of head, four of mask, and the request; then the pong.
  const size_t size = written_.at(1) & 0x7f;
  std::string request;
  for (size_t i = 0; i < size; ++i)
    request += static_cast<char>(written_.at(6 + i) ^ written_.at(2 + (i % 4)));
  EXPECT_THAT(request, testing::StartsWith("\0GET /path HTTP/1.1\r\n"s));
  EXPECT_EQ(written_.substr(6 + size, 2), "\x8a\x80");
}

TEST_F(PortForward, SaysWhyThereIsNoReply) {
  EXPECT_EQ(Get(Frame("\1connection refused")).error().message, "connection refused");
  EXPECT_THAT(Get(Frame("\0HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut"s)).error().message,
              HasSubstr("broke"));
  EXPECT_THAT(Get(Frame("\0SSH-2.0\r\n\r\n"s)).error().message, HasSubstr("not HTTP"));
  EXPECT_THAT(Get("\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff").error().message, HasSubstr("broke"));
}

}  // namespace
}  // namespace fairlead::kube
