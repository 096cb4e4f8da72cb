#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "pkg/kube/client.h"

namespace fairlead::kube {

struct ConfigMap {
  using Data = std::map<std::string, std::string, std::less<>>;

  Data data;
  std::string version;  // Its resourceVersion.
};

// The ConfigMaps of one namespace. `client` must outlive it. Each call gives up within seconds.
class ConfigMaps {
 public:
  ConfigMaps(Client& client, std::string_view ns);

  [[nodiscard]] ApiResult<std::optional<ConfigMap>> Get(std::string_view name) const;
  // These two give the new version. An update conflicts with any write since `version`.
  [[nodiscard]] ApiResult<std::string> Create(std::string_view name,
                                              const ConfigMap::Data& data) const;
  [[nodiscard]] ApiResult<std::string> Update(std::string_view name,
                                              const ConfigMap& changed) const;
  [[nodiscard]] ApiResult<> Delete(std::string_view name) const;  // Succeeds if it is gone.

 private:
  [[nodiscard]] ApiResult<ConfigMap> Call(ApiRequest request, std::string_view name) const;

  Client* client_;
  std::string path_;
};

}  // namespace fairlead::kube
