#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "pkg/kube/client.h"

namespace fairlead::controller {

// What stands between a replica and the truth. Each text is empty while all is well.
struct Status {
  std::string api_server_error;  // Why the accounts may be out of date.
  std::string config_error;      // Why the files on disk are not in force.
};

// Finds out whether the API server answers. The watches cannot tell, as a healthy one may be silent
// for a minute. It calls only when it is asked, and at most once a second. Thread-safe.
class ApiServerProbe {
 public:
  // Empty if it answers. A caller that finds a call under way gets the result of the one before.
  [[nodiscard]] std::string Error(kube::Client& client);

 private:
  std::mutex mutex_;  // Guards the rest. It is not held during a call.
  std::chrono::steady_clock::time_point next_call_;
  std::string error_;
};

}  // namespace fairlead::controller
