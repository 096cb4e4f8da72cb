#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "pkg/http/client.h"

namespace fairlead::http {

// The client's end of a WebSocket (RFC 6455), for binary messages.
class WebSocket {
 public:
  // The headers of a Call that asks for one.
  [[nodiscard]] static Fields UpgradeHeaders(std::string_view protocol);

  explicit WebSocket(const Duplex& connection) : connection_(connection) {}  // Which outlives this.

  [[nodiscard]] bool Send(std::string_view message);
  // The next message. None once the connection has ended, or if the message is over 16 MiB.
  [[nodiscard]] std::optional<std::string> Receive();

 private:
  struct Frame {
    bool last = false;  // Of its message.
    int opcode = 0;
    std::string payload;
  };

  [[nodiscard]] bool SendFrame(int opcode, std::string_view payload);
  [[nodiscard]] std::optional<Frame> ReceiveFrame();
  [[nodiscard]] std::optional<std::string> Take(size_t size);

  const Duplex& connection_;
  std::string unread_;
};

}  // namespace fairlead::http
