#include "test/harness/rig/control_plane.h"

#include <format>
#include <random>

#include "test/harness/rig/failure.h"

namespace fairlead::rig {
namespace {

using json::Array;
using json::Object;

std::string RandomToken() {
  std::random_device random;
  return std::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// In every namespace, and whatever their finalizers.
void DeleteAll(const Api& api, std::string_view group, std::string_view resource) {
  const json::Document list = api.Get(std::format("{}/{}", group, resource));
  for (const json::Value item : list.root()["items"].Items()) {
    const json::Value metadata = item["metadata"];
    const std::string ns = metadata["namespace"].Text();
    const std::string path = std::format("{}{}/{}/{}", group, ns.empty() ? "" : "/namespaces/" + ns,
                                         resource, metadata["name"].View());
    if (metadata["finalizers"].Exists()) {
      api.Patch(path, {{"metadata", Object{{"finalizers", nullptr}}}});
    }
    if (!metadata["deletionTimestamp"].Exists() || api.Try("GET", path)) api.Delete(path);
  }
}

}  // namespace

ControlPlane::ControlPlane()
    : authority_(test::MakeAuthority("rig")),
      connection_{.server = {.tls = true, .address = FreeAddress()},
                  .tls = {.ca_pem = authority_.certificate_pem},
                  .token = RandomToken()},
      api_(connection_) {
  WriteCredentials();
  try {
    Start();
  } catch (const Failure& failure) {
    throw Failure(std::format("{}\n{}", failure.what(), files_.LogTails()));
  }
}

void ControlPlane::WriteCredentials() const {
  const test::Certificate server = test::MakeCertificate(authority_, "server");
  files_.Write("ca.crt", authority_.certificate_pem);
  files_.Write("server.crt", server.certificate_pem);
  files_.Write("server.key", server.key_pem);
  const test::Certificate proxy = test::MakeCertificate(proxy_authority_, "front-proxy");
  files_.Write("proxy-ca.crt", proxy_authority_.certificate_pem);
  files_.Write("proxy.crt", proxy.certificate_pem);
  files_.Write("proxy.key", proxy.key_pem);
  files_.Write("tokens.csv", connection_.token + ",admin,1,system:masters\n");
  files_.Write("kubeconfig", Kubeconfig(connection_.server.address));
}

void ControlPlane::Start() {
  const std::string peers = "http://" + FreeAddress().ToString();
  etcd_.emplace(
      Command{"etcd", "--data-dir=" + files_.PathOf("etcd"), "--listen-client-urls=" + etcd_url_,
              "--advertise-client-urls=" + etcd_url_, "--listen-peer-urls=" + peers,
              "--initial-advertise-peer-urls=" + peers, "--initial-cluster=default=" + peers,
              // The only member need not wait long to elect itself.
              "--heartbeat-interval=20", "--election-timeout=100"},
      files_.PathOf("etcd.log"));
  StartApiServer(api_server_, connection_.server.address);
}

void ControlPlane::StartApiServer(std::optional<Process>& process, const http::Address& address,
                                  const Command& flags) const {
  Command command{"kube-apiserver", "--etcd-servers=" + etcd_url_, "--bind-address=127.0.0.1",
                  "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
                  std::format("--secure-port={}", address.port),
                  "--tls-cert-file=" + files_.PathOf("server.crt"),
                  "--tls-private-key-file=" + files_.PathOf("server.key"),
                  "--client-ca-file=" + files_.PathOf("ca.crt"),
                  "--requestheader-client-ca-file=" + files_.PathOf("proxy-ca.crt"),
                  "--requestheader-allowed-names=front-proxy",
                  "--requestheader-username-headers=X-Remote-User",
                  "--requestheader-group-headers=X-Remote-Group",
                  "--requestheader-extra-headers-prefix=X-Remote-Extra-",
                  "--proxy-client-cert-file=" + files_.PathOf("proxy.crt"),
                  "--proxy-client-key-file=" + files_.PathOf("proxy.key"),
                  "--token-auth-file=" + files_.PathOf("tokens.csv"), "--authorization-mode=RBAC",
                  "--service-account-issuer=https://kubernetes.default.svc",
                  "--service-account-key-file=" + files_.PathOf("server.crt"),
                  "--service-account-signing-key-file=" + files_.PathOf("server.key"),
                  "--service-cluster-ip-range=10.96.0.0/24",
                  // These two wait for controllers that do not run here.
                  "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"};
  command.insert(command.end(), flags.begin(), flags.end());
  process.emplace(command, files_.PathOf("kube-apiserver.log"));
  kube::Connection connection = connection_;
  connection.server.address = address;
  const Api api(connection);
  Await("the API server", [&] {
    process->CheckRunning();  // It ends if it cannot reach etcd.
    return api.Try("GET", "/api/v1/namespaces/default") && api.Try("GET", "/readyz");
  });
}

void ControlPlane::Clear() const {
  api_.Delete("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations");
  api_.Delete("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations");
  DeleteAll(api_, "/apis/batch/v1", "jobs");
  DeleteAll(api_, "/apis/apps/v1", "deployments");
  DeleteAll(api_, "/apis/apps/v1", "replicasets");
  DeleteAll(api_, "/apis/policy/v1", "poddisruptionbudgets");
  DeleteAll(api_, "/api/v1", "pods");
  DeleteAll(api_, "/api/v1", "persistentvolumeclaims");
  DeleteAll(api_, "/api/v1", "persistentvolumes");
  api_.Delete("/apis/storage.k8s.io/v1/storageclasses");
  api_.Delete("/api/v1/nodes");
  if (!api_.Try("GET", "/apis/resource.k8s.io/v1")) return;
  for (const char* resource :
       {"resourceclaims", "resourceclaimtemplates", "resourceslices", "deviceclasses"}) {
    DeleteAll(api_, "/apis/resource.k8s.io/v1", resource);
  }
}

Output ControlPlane::Kubectl(Command arguments) const {
  arguments.insert(arguments.begin(), {"kubectl", "--kubeconfig=" + files_.PathOf("kubeconfig"),
                                       "--cache-dir=" + files_.PathOf("kubectl-cache")});
  return files_.Run(arguments);
}

std::string ControlPlane::Kubeconfig(const http::Address& server, const Object& user) const {
  const auto only = [](std::string_view kind, const Object& entry) {
    return Array{Object{{"name", "rig"}, {kind, entry}}};
  };
  return Object{{"apiVersion", "v1"},
                {"kind", "Config"},
                {"current-context", "rig"},
                {"contexts", only("context", {{"cluster", "rig"}, {"user", "rig"}})},
                {"clusters", only("cluster", {{"server", "https://" + server.ToString()},
                                              {"certificate-authority", files_.PathOf("ca.crt")}})},
                {"users", only("user", user.empty() ? Object{{"token", connection_.token}} : user)}}
      .ToString();
}

}  // namespace fairlead::rig
