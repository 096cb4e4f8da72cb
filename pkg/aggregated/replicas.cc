#include "pkg/aggregated/replicas.h"

#include <chrono>

#include "pkg/controller/active_replica.h"
#include "pkg/controller/shared_scheduler.h"
#include "pkg/http/client.h"
#include "pkg/http/credential_file.h"
#include "pkg/http/status.h"

namespace fairlead::aggregated {
namespace {

constexpr std::string_view kPortName = "kubernetes-api";  // In the chart's pods.
constexpr std::chrono::seconds kTimeout{20};

}  // namespace

bool Replicas::HaveForwarded(const http::Request& request) const {
  const Result<std::string> ours = http::ReadCredentialFile(options_.certificate_file);
  return ours && request.client.HasKeyOf(*ours);
}

Answer<http::Response> Replicas::Forward(const http::Request& request) const {
  Result<http::Reply> reply =
      ActiveAddress().and_then([&](const http::Address& active) { return Send(active, request); });
  if (!reply) return Refuse(http::kUnavailable, "{}", reply.error().message);
  // The user is known, so kubectl must not ask for a login.
  if (reply->status == http::kUnauthorized) {
    return Refuse(http::kUnavailable,
                  "the active replica has another key than the standby; is it being replaced?");
  }
  return http::Response::Json(std::move(reply->body), reply->status);
}

Result<http::Address> Replicas::ActiveAddress() const {
  if (!options_.follow) return Fail("{}", controller::kNotSynced);
  const Result<json::Document> found = controller::FindActivePod(client_, options_.follow->lease);
  if (!found) return std::unexpected(found.error());
  const json::Value pod = found->root();
  const std::string_view name = pod["metadata"]["name"].View();
  if (name == options_.follow->identity) {
    return Fail("no replica is active yet: pod {} is taking over", name);
  }
  http::Address address{.host = pod["status"]["podIP"].Text(),
                        .port = controller::PortOf(pod, kPortName)};
  if (address.host.empty() || address.port == 0) {
    return Fail("the active replica, pod {}, has no port named {}; is an upgrade under way?", name,
                kPortName);
  }
  return address;
}

Result<http::Reply> Replicas::Send(const http::Address& to, const http::Request& request) const {
  http::ClientTls tls{.server_name = options_.server_name};
  for (const auto& [file, pem] : {std::pair{&options_.ca_file, &tls.ca_pem},
                                  {&options_.certificate_file, &tls.certificate_pem},
                                  {&options_.key_file, &tls.key_pem}}) {
    Result<std::string> text = http::ReadCredentialFile(*file);
    if (!text) return std::unexpected(text.error());
    *pem = *std::move(text);
  }
  // The chart's certificate has the name of its CA, so OpenSSL takes it to be self-signed.
  tls.ca_pem += '\n' + tls.certificate_pem;
  const auto client = http::Client::Create({.url = {.tls = true, .address = to}, .tls = tls});
  if (!client) return std::unexpected(client.error());
  http::Call call{.target = std::string(request.target), .timeout = kTimeout};
  if (const std::string_view accept = http::Find(request.headers, "accept"); !accept.empty()) {
    call.headers["Accept"] = accept;
  }
  return (*client)->Send(call).transform_error([](const http::Failure& failure) {
    return Error{"the active replica does not answer: " + failure.message};
  });
}

}  // namespace fairlead::aggregated
