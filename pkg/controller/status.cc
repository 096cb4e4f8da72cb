#include "pkg/controller/status.h"

#include "pkg/http/status.h"

namespace fairlead::controller {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::seconds kPause{1};
constexpr std::chrono::seconds kTimeout{3};

}  // namespace

std::string ApiServerProbe::Error(kube::Client& client) {
  std::unique_lock lock(mutex_);
  if (steady_clock::now() < next_call_) return error_;
  next_call_ = steady_clock::time_point::max();
  lock.unlock();
  // Unlike /version, a list needs our credentials and the server's storage.
  const kube::ApiResult<std::string> reply = client.Send({.operation = "probe",
                                                          .target = "/api/v1/namespaces?limit=1",
                                                          .patience = kPause,
                                                          .timeout = kTimeout,
                                                          .urgent = true});
  lock.lock();
  next_call_ = steady_clock::now() + kPause;
  // A server that throttles us is there, and open watches go on.
  error_ = reply || reply.error().status == http::kTooManyRequests ? "" : reply.error().message;
  return error_;
}

}  // namespace fairlead::controller
