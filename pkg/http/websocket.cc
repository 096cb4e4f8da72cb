#include "pkg/http/websocket.h"

#include <array>
#include <cstdint>
#include <random>

#include <openssl/evp.h>

namespace fairlead::http {
namespace {

constexpr size_t kLargestMessage = size_t{16} << 20;

constexpr int kBinary = 0x2;
constexpr int kClose = 0x8;
constexpr int kPing = 0x9;
constexpr int kPong = 0xa;

// In a frame's first byte.
constexpr int kLastBit = 0x80;
constexpr int kOpcodeBits = 0x0f;
// In its second. A length below the two marks stands for itself.
constexpr int kMaskedBit = 0x80;
constexpr size_t kLengthIn2Bytes = 126;
constexpr size_t kLengthIn8Bytes = 127;

template <size_t Size>
std::array<unsigned char, Size> RandomBytes() {
  std::random_device random;
  std::array<unsigned char, Size> bytes{};
  for (unsigned char& byte : bytes) byte = static_cast<unsigned char>(random());
  return bytes;
}

void AppendBigEndian(std::string& out, uint64_t number, int bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

uint64_t BigEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (const unsigned char byte : bytes) number = (number << 8) | byte;
  return number;
}

}  // namespace

Fields WebSocket::UpgradeHeaders(std::string_view protocol) {
  const auto nonce = RandomBytes<16>();
  std::array<unsigned char, 32> key{};
  const int size = EVP_EncodeBlock(key.data(), nonce.data(), nonce.size());
  return {{"Connection", "Upgrade"},
          {"Upgrade", "websocket"},
          {"Sec-WebSocket-Version", "13"},
          {"Sec-WebSocket-Key", std::string(key.begin(), key.begin() + size)},
          {"Sec-WebSocket-Protocol", std::string(protocol)}};
}

bool WebSocket::Send(std::string_view message) { return SendFrame(kBinary, message); }

std::optional<std::string> WebSocket::Receive() {
  std::string message;
  while (const std::optional<Frame> frame = ReceiveFrame()) {
    if (frame->opcode == kClose) break;
    if (frame->opcode == kPing && !SendFrame(kPong, frame->payload)) break;
    if (frame->opcode == kPing || frame->opcode == kPong) continue;
    message += frame->payload;
    if (message.size() > kLargestMessage) break;
    if (frame->last) return message;
  }
  return std::nullopt;
}

bool WebSocket::SendFrame(int opcode, std::string_view payload) {
  std::string frame(1, static_cast<char>(kLastBit | opcode));
  if (payload.size() < kLengthIn2Bytes) {
    frame += static_cast<char>(kMaskedBit | payload.size());
  } else {
    const bool is_short = payload.size() <= UINT16_MAX;
    frame += static_cast<char>(kMaskedBit | (is_short ? kLengthIn2Bytes : kLengthIn8Bytes));
    AppendBigEndian(frame, payload.size(), is_short ? 2 : 8);
  }
  const auto mask = RandomBytes<4>();
  frame.append(mask.begin(), mask.end());
  for (size_t i = 0; i < payload.size(); ++i) {
    frame += static_cast<char>(payload[i] ^ mask[i % mask.size()]);
  }
  return connection_.write(frame);
}

std::optional<WebSocket::Frame> WebSocket::ReceiveFrame() {
  const std::optional<std::string> head = Take(2);
  if (!head || ((*head)[1] & kMaskedBit) != 0) return std::nullopt;  // Only clients mask.
  uint64_t size = static_cast<unsigned char>((*head)[1]);
  if (size >= kLengthIn2Bytes) {
    const std::optional<std::string> length = Take(size == kLengthIn2Bytes ? 2 : 8);
    if (!length) return std::nullopt;
    size = BigEndian(*length);
  }
  std::optional<std::string> payload = size > kLargestMessage ? std::nullopt : Take(size);
  if (!payload) return std::nullopt;
  return Frame{.last = ((*head)[0] & kLastBit) != 0,
               .opcode = (*head)[0] & kOpcodeBits,
               .payload = *std::move(payload)};
}

std::optional<std::string> WebSocket::Take(size_t size) {
  while (unread_.size() < size) {
    if (!connection_.read_more(unread_)) return std::nullopt;
  }
  std::string taken = unread_.substr(0, size);
  unread_.erase(0, size);
  return taken;
}

}  // namespace fairlead::http
