#include "pkg/aggregated/aggregated.h"

#include <string>
#include <utility>

#include "pkg/aggregated/access_review.h"
#include "pkg/aggregated/discovery.h"
#include "pkg/aggregated/front_proxy.h"
#include "pkg/aggregated/objects.h"
#include "pkg/aggregated/query.h"
#include "pkg/http/status.h"

namespace fairlead::aggregated {
namespace {

// Thread-safe.
class Service {
 public:
  Service(std::shared_ptr<api::Reader> reader, kube::Client& client, ReplicaOptions options)
      : reader_(std::move(reader)),
        client_(client),
        front_proxy_(client),
        replicas_(client, std::move(options)) {}

  Answer<http::Response> Handle(const http::Request& request) {
    if (replicas_.HaveForwarded(request)) return HandleForwarded(request);
    const Answer<User> user = front_proxy_.Authenticate(request);
    if (!user) return std::unexpected(user.error());
    // Every replica answers these, since namespaces cannot be deleted while discovery fails.
    const auto document = discovery_.find(request.path);
    if (document != discovery_.end() && request.method == "GET") {
      return http::Response::Json(document->second);
    }
    const Answer<Query> query = ParseQuery(request);
    if (!query) return std::unexpected(query.error());
    return Authorize(client_, *user, *query).and_then([&] {
      return reader_->IsActive() ? Read(*query) : replicas_.Forward(request);
    });
  }

 private:
  // It goes no further, so two replicas that each take the other for active make no loop.
  Answer<http::Response> HandleForwarded(const http::Request& request) {
    return ParseQuery(request).and_then([&](const Query& query) -> Answer<http::Response> {
      if (reader_->IsActive()) return Read(query);
      return Refuse(http::kUnavailable,
                    "no replica is active: the one that the Lease names is not scheduling");
    });
  }

  Answer<http::Response> Read(const Query& query) {
    return ReadObjects(query, *reader_, apps_).transform([](const json::Object& object) {
      return http::Response::Json(object.ToString());
    });
  }

  const StringMap<std::string> discovery_ = DiscoveryDocuments();
  std::shared_ptr<api::Reader> reader_;
  AppIndex apps_{*reader_};
  kube::Client& client_;
  FrontProxy front_proxy_;
  Replicas replicas_;
};

}  // namespace

void AddRoutes(http::Server& server, std::shared_ptr<api::Reader> reader, kube::Client& client,
               ReplicaOptions options) {
  const auto service = std::make_shared<Service>(std::move(reader), client, std::move(options));
  server.RoutePrefix("/", [service](const http::Request& request) {
    Answer<http::Response> answer = service->Handle(request);
    return answer ? *std::move(answer) : StatusResponse(answer.error());
  });
}

}  // namespace fairlead::aggregated
