#pragma once

// The faulty network between Fairlead and the API server. network.cc defines http::Client and
// http::Server, which find their Line by their port.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "pkg/http/server.h"
#include "test/integration/faults/api_server.h"
#include "test/integration/faults/journal.h"

namespace fairlead::faults {

// A write whose caller has given up lands within this time or never. Fairlead relies on that.
inline constexpr Duration kLatestLanding = std::chrono::milliseconds(1'900);

// A machine that runs a replica, and the state of its way to the API server.
struct Host {
  std::string name;
  int fault_percent = 0;  // Of its calls and events.
  TimePoint cut_off_until;
  std::map<Kind, TimePoint> stalled_until;  // Its watches deliver nothing, and do not end.
  int64_t watch_cuts = 0;
  TimePoint lease_until;  // Of its kube-scheduler's last renewal.

  [[nodiscard]] bool IsCutOff() const { return Now() < cut_off_until; }
};

// One process's connection to the network.
class Line {
 public:
  Line(ApiServer& its_api, Host& its_host, Journal& its_journal);
  ~Line();
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;

  [[nodiscard]] const http::Address& address() const { return address_; }

  ApiServer& api;
  Host& host;
  Journal& journal;
  bool dead = false;                            // Nothing leaves a process that was killed.
  std::map<std::string, http::Handler> routes;  // What it serves, by path.
  std::set<Kind> listed;                        // Those whose last page, 403 or 404 it has had.
  std::function<void()> on_step;                // After an event is taken in, and before a write.
  std::function<void()> on_news = [] {};        // Before an event or a reply is taken in.
  std::function<void()> on_write;

 private:
  http::Address address_;
};

}  // namespace fairlead::faults
