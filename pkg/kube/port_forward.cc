#include "pkg/kube/port_forward.h"

#include <algorithm>
#include <array>
#include <format>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "pkg/base/number.h"
#include "pkg/base/text.h"
#include "pkg/http/websocket.h"
#include "pkg/kube/paths.h"

namespace fairlead::kube {
namespace {

// Each message starts with the number of its channel, and each channel with the port's two bytes.
constexpr std::string_view kProtocol = "v4.channel.k8s.io";
constexpr size_t kData = 0;
constexpr size_t kErrors = 1;
constexpr size_t kPortBytes = 2;

constexpr size_t kLargestHead = size_t{64} << 10;
constexpr std::string_view kEndOfHead = "\r\n\r\n";

// None while more of it must come.
std::optional<Result<http::Reply>> ParseReply(std::string_view text) {
  const size_t end = text.find(kEndOfHead);
  if (end == std::string_view::npos && text.size() <= kLargestHead) return std::nullopt;
  const std::string head = Lowercase(text.substr(0, end));
  const std::vector<std::string_view> lines = Split(head, '\n');
  const std::vector<std::string_view> words = Split(Trim(lines.front()), ' ');
  const std::optional<int> status = words.size() < 2 ? std::nullopt : ParseNumber<int>(words[1]);
  std::optional<size_t> length;
  for (const std::string_view line : lines) {
    constexpr std::string_view kName = "content-length:";
    if (line.starts_with(kName)) length = ParseNumber<size_t>(Trim(line.substr(kName.size())));
  }
  if (end > kLargestHead || !status || !length) return Fail("its reply is not HTTP with a length");
  if (const size_t most = http::ClientOptions().max_body_bytes; *length > most) {
    return Fail("its reply is over {} bytes", most);
  }
  const std::string_view body = text.substr(end + kEndOfHead.size());
  if (body.size() < *length) return std::nullopt;
  return http::Reply{.status = *status, .body = std::string(body.substr(0, *length))};
}

}  // namespace

Result<http::Reply> GetOverWebSocket(const http::Duplex& connection, uint16_t port,
                                     std::string_view target) {
  http::WebSocket socket(connection);
  const std::string request =
      std::format("{}GET {} HTTP/1.1\r\nHost: 127.0.0.1:{}\r\nConnection: close\r\n\r\n",
                  static_cast<char>(kData), target, port);
  // If that fails, the kubelet may have said why.
  std::ignore = socket.Send(request);
  std::array<std::string, 2> channels;
  const auto received = [&](size_t channel) {
    const std::string_view all = channels.at(channel);
    return all.substr(std::min(kPortBytes, all.size()));
  };
  while (const std::optional<std::string> message = socket.Receive()) {
    if (message->empty()) continue;
    const size_t channel = static_cast<unsigned char>(message->front());
    if (channel >= channels.size()) continue;
    channels.at(channel).append(*message, 1);
    if (!received(kErrors).empty()) return Fail("{:.500}", Trim(received(kErrors)));
    if (auto reply = ParseReply(received(kData))) return *std::move(reply);
  }
  return Fail("the connection broke or the reply timed out");
}

ApiResult<http::Reply> GetThroughPortForward(Client& client, const PodPort& to,
                                             std::string_view target) {
  Result<http::Reply> reply = Fail("the API server did not switch to a WebSocket");
  http::Fields headers = http::WebSocket::UpgradeHeaders(kProtocol);
  headers["Accept"] = "*/*";  // The kubelet refuses any other.
  const ApiResult<std::string> sent = client.Send(
      {.operation = "port_forward",
       .target = std::format("{}/portforward?ports={}", PodPath(to.ns, to.pod), to.port),
       .headers = std::move(headers),
       .on_upgrade = [&](const http::Duplex& connection) {
         reply = GetOverWebSocket(connection, to.port, target);
       }});
  if (!sent) return std::unexpected(sent.error());
  return std::move(reply).transform_error(
      [](const Error& error) { return ApiError{.message = "port_forward: " + error.message}; });
}

}  // namespace fairlead::kube
