#pragma once

// Private to this folder.

#include <string>
#include <string_view>

#include <httplib.h>

#include "pkg/base/text.h"
#include "pkg/http/channel_stream.h"

namespace fairlead::http {

// The stream of one request. httplib percent-decodes the values of headers, which would turn the
// user "%61dmin" into "admin", so this keeps the head as it was sent. httplib bounds its size.
class VerbatimHeaders : public ChannelStream {
 public:
  using ChannelStream::ChannelStream;

  ssize_t read(char* data, size_t size) override {
    const ssize_t count = ChannelStream::read(data, size);
    if (in_head_ && count > 0) head_.append(data, count);
    return count;
  }

  // Call it once httplib has accepted the head, and before it reads the body.
  void Restore(httplib::Headers& headers) {
    in_head_ = false;
    const std::string_view lines = std::string_view(head_).substr(head_.find("\r\n"));
    if (!lines.contains('%')) return;
    headers.clear();
    for (const std::string_view line : Split(lines, '\n')) {
      const size_t colon = line.find(':');
      if (colon == std::string_view::npos) continue;
      headers.emplace(line.substr(0, colon), Trim(line.substr(colon + 1)));
    }
  }

 private:
  std::string head_;
  bool in_head_ = true;
};

}  // namespace fairlead::http
