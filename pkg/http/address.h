#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "pkg/base/result.h"

namespace fairlead::http {

struct Address {
  std::string host = "127.0.0.1";  // An IPv6 address has no brackets here.
  uint16_t port = 0;               // For a listener, 0 picks a free port.

  // "HOST:PORT" or "[IPV6]:PORT". ":PORT" is every interface, and leaves `host` empty.
  [[nodiscard]] static Result<Address> Parse(std::string_view text);

  // True for localhost, 127.0.0.0/8 and ::1. Other names are not looked up.
  [[nodiscard]] bool IsLoopback() const;
  [[nodiscard]] std::string ToString() const;

  friend bool operator==(const Address&, const Address&) = default;
};

// Where a service is: http[s]://HOST[:PORT][/PREFIX].
struct Url {
  bool tls = false;
  Address address;
  std::string prefix;  // Empty, or with a leading slash and no trailing one.

  [[nodiscard]] static Result<Url> Parse(std::string_view text);

  [[nodiscard]] std::string ToString() const;

  friend bool operator==(const Url&, const Url&) = default;
};

}  // namespace fairlead::http
