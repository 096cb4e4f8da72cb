#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "pkg/aggregated/status.h"
#include "pkg/http/server.h"
#include "pkg/kube/client.h"
#include "pkg/kube/config_maps.h"

namespace fairlead::aggregated {

struct User {
  std::string name;
  std::string uid;
  std::vector<std::string> groups;
  std::map<std::string, std::vector<std::string>> extra;
};

// Recognizes the API server's calls by the ConfigMap extension-apiserver-authentication, in which
// it publishes the CA and the names of its client certificate. Thread-safe.
class FrontProxy {
 public:
  explicit FrontProxy(kube::Client& client);  // Which must outlive this.

  // The user for whom the API server calls. The headers that say so are believed from nobody else.
  [[nodiscard]] Answer<User> Authenticate(const http::Request& request);

 private:
  using Clock = std::chrono::steady_clock;
  struct Settings;

  // As they were `age` ago or later, or else the last that could be read.
  [[nodiscard]] Result<std::shared_ptr<const Settings>> Current(Clock::duration age);

  kube::ConfigMaps config_maps_;

  std::mutex mutex_;  // Guards the rest. One caller reads while the others wait.
  Result<std::shared_ptr<const Settings>> settings_;
  Clock::time_point read_at_ = Clock::time_point::min();
  std::string logged_;
};

}  // namespace fairlead::aggregated
