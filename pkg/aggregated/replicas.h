#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "pkg/aggregated/status.h"
#include "pkg/controller/lease.h"
#include "pkg/http/server.h"
#include "pkg/kube/client.h"

namespace fairlead::aggregated {

struct ReplicaOptions {
  // The server's pair, which all replicas share, and its CA. They are read at each use.
  std::filesystem::path certificate_file;
  std::filesystem::path key_file;
  std::filesystem::path ca_file;
  std::string server_name;                         // That the certificate is for.
  std::optional<controller::LeaseOptions> follow;  // None for a replica that is always active.
};

// The dealings between replicas. A standby shows the server's certificate as a client, and is known
// by its key: the CA may be one that issues any name to tenants too. Thread-safe.
class Replicas {
 public:
  // `client` must outlive this.
  Replicas(kube::Client& client, ReplicaOptions options)
      : client_(client), options_(std::move(options)) {}

  // Whether a replica has sent it, and so has checked the user's rights.
  [[nodiscard]] bool HaveForwarded(const http::Request& request) const;

  // The answer of the replica that holds the Lease.
  [[nodiscard]] Answer<http::Response> Forward(const http::Request& request) const;

 private:
  [[nodiscard]] Result<http::Address> ActiveAddress() const;
  [[nodiscard]] Result<http::Reply> Send(const http::Address& to,
                                         const http::Request& request) const;

  kube::Client& client_;
  ReplicaOptions options_;
};

}  // namespace fairlead::aggregated
