#pragma once

// Private to this folder.

#include <string>

#include <httplib.h>

#include "pkg/http/channel.h"

namespace fairlead::http {

// Lets httplib speak HTTP over a Channel.
class ChannelStream : public httplib::Stream {
 public:
  explicit ChannelStream(Channel& channel) : channel_(channel) {}

  ssize_t read(char* data, size_t size) override { return channel_.Read({data, size}); }
  ssize_t write(const char* data, size_t size) override { return channel_.Write({data, size}); }
  bool is_readable() const override { return channel_.HasUnread(); }
  bool is_peer_alive() const override { return channel_.IsOpen(); }
  socket_t socket() const override { return channel_.socket(); }

  // The channel does its own waiting, and nothing of ours asks for addresses.
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  time_t duration() const override { return 0; }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}

 private:
  Channel& channel_;
};

}  // namespace fairlead::http
