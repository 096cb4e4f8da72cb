// What the web page says of Fairlead itself, while two replicas on a real control plane fail.

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <tuple>

#include "pkg/kube/formats.h"
#include "test/e2e/cluster/fixture.h"
#include "test/e2e/ui/tab.h"

namespace fairlead::rig {
namespace {

using json::Object;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr const char* kConfig = "queues: [{name: a}, {name: b}]";
constexpr const char* kApps = "table.applications th a";

// Keeps the Lease default/page for `holder`, as its kube-scheduler would.
std::jthread HoldLease(const Api& api, const std::string& holder) {
  const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
  api.Ensure(leases, {{"metadata", Object{{"name", "page"}}}});
  return std::jthread([&api, leases, holder](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
      const Object spec{{"holderIdentity", holder},
                        {"leaseDurationSeconds", 60},
                        {"renewTime", kube::FormatMicroTime(now)}};
      std::ignore = api.Try("PATCH", leases + "/page", {{"spec", spec}});
      std::condition_variable_any().wait_for(lock, stop, std::chrono::milliseconds(200),
                                             [] { return false; });
    }
  });
}

// One address for whichever replica is behind it, as an Ingress is.
class Front {
 public:
  explicit Front(const Fairlead& replica) : replica_(&replica) {
    server_.RoutePrefix("/", [this](const http::Request& request) {
      const http::Address address = Must(http::Url::Parse(replica_.load()->api_url())).address;
      const http::Outcome reply = Send(address, {.target{request.target}});
      if (!reply) return http::Response{.status = 503, .body = "no endpoints"};
      return http::Response{.status = reply->status,
                            .content_type{http::Find(reply->headers, "content-type")},
                            .body = reply->body};
    });
    Must(server_.Start());
  }

  void LeadTo(const Fairlead& replica) { replica_ = &replica; }
  [[nodiscard]] std::string url() const { return "http://" + server_.address().ToString(); }

 private:
  std::atomic<const Fairlead*> replica_;
  http::Server server_{{.idle_timeout_seconds = 1}};
};

class StatusPage : public ClusterTest {
 protected:
  Tab tab_;
};

TEST_F(StatusPage, TellsTheTruthThroughAFailover) {
  Add(Node("n", 8));
  Submit(Pod("a/first").App("first").On("n"));
  Submit(Pod("b/second").App("second").On("n"));
  std::jthread lease = HoldLease(api(), "one");
  StartFairlead({.config = kConfig, .flags = {"--follow-lease=default/page", "--identity=one"}});
  std::optional<FaultProxy> link(std::in_place, plane());
  Fairlead two(files());
  two.Serve({"--follow-lease=default/page", "--identity=two", "--config",
             files().Write("two.yaml", kConfig), "--kubeconfig",
             files().Write("two.kubeconfig", plane().Kubeconfig(link->address()))});
  Front front(fairlead());
  AwaitMetric("fairlead_active", 1);
  tab_->Open(front.url() + "/#/apps");
  tab_->AwaitTexts(".status", {"Live"});
  EXPECT_THAT(tab_->Texts(kApps), ElementsAre("first", "second"));

  fairlead().Kill();
  tab_->AwaitText(".notice", "Fairlead does not answer. Still trying");
  EXPECT_THAT(tab_->Texts(".stale tbody tr"), SizeIs(2));
  tab_->Click("button[name=pause]");
  EXPECT_THAT(tab_->Texts(".notice"),
              ElementsAre(testing::AllOf(HasSubstr("is paused"), Not(HasSubstr("Still trying")))));
  tab_->Type("/B");
  tab_->AwaitText(".empty", "These filters are not applied");
  EXPECT_THAT(tab_->Texts(kApps), IsEmpty());
  tab_->Screenshot("not-applied");

  front.LeadTo(two);
  tab_->Click("button[name=pause]");
  tab_->AwaitTexts(".status", {"Standby"});
  tab_->AwaitTexts(kApps, {"second"});
  lease = {};
  lease = HoldLease(api(), "two");
  files().Write("two.yaml", "queues: [{name: a, wieght: 2}, {name: b}]");
  tab_->AwaitTexts(".status", {"Live"});
  tab_->AwaitText(".notice", "The configuration was refused");
  tab_->AwaitText(".notice code", "wieght");
  Photograph(tab_, "refused");

  files().Write("two.yaml", kConfig);
  link.reset();
  tab_->AwaitTexts(".status", {"Cut off"});
  tab_->AwaitTexts(".notice strong", {"Fairlead has lost the API server."});
  EXPECT_THAT(tab_->Texts(".stale tbody tr"), SizeIs(1));
  tab_->Screenshot("cut-off");
  tab_->Open("about:blank");  // Before the servers go.
}

TEST_F(PageOnAFake, IsLiveAgainOnceTheApiServerAnswers) {
  Serve(kConfig);
  api_.SetAccess(test::Kind::kNamespace, test::Access::kForbidden);
  tab_->Open(fairlead_.api_url());
  tab_->AwaitText(".notice code", "403");
  api_.SetAccess(test::Kind::kNamespace, test::Access::kAllowed);
  tab_->AwaitTexts(".status", {"Live"});
  EXPECT_THAT(tab_->Texts(".notice, .stale"), IsEmpty());
}

}  // namespace
}  // namespace fairlead::rig
