#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <format>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "pkg/base/text.h"
#include "pkg/kube/watched_kinds.h"
#include "test/harness/service/service.h"
#include "test/harness/support/certificates.h"
#include "test/harness/support/eventually.h"
#include "test/harness/support/json_text.h"
#include "test/harness/support/scratch.h"

namespace fairlead::test {
namespace {

using testing::HasSubstr;
using Args = std::vector<std::string>;

// The built program, with an empty environment.
class Program {
 public:
  explicit Program(Args args) {
    args.insert(args.begin(), FAIRLEAD_PROGRAM);
    std::vector<char*> argv;
    for (std::string& arg : args) argv.push_back(arg.data());
    argv.push_back(nullptr);
    std::array<char*, 1> environment{};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 1, scratch_.Write("out", "").c_str(), O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&files, 2, scratch_.Write("err", "").c_str(), O_WRONLY, 0);
    const int error = posix_spawn(&pid_, argv[0], &files, nullptr, argv.data(), environment.data());
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) throw std::runtime_error("cannot start " FAIRLEAD_PROGRAM);
  }
  ~Program() {
    if (pid_ == 0) return;
    Signal(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  void Signal(int number) const { kill(pid_, number); }

  // The exit status, or -1 if it does not exit by itself.
  int Wait() {
    int status = 0;
    if (!Eventually([&] { return waitpid(pid_, &status, WNOHANG) == pid_; })) return -1;
    pid_ = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  [[nodiscard]] std::string Out() const { return Read("out"); }
  [[nodiscard]] std::string Err() const { return Read("err"); }
  [[nodiscard]] bool Logs(std::string_view text) const {
    return Eventually([&] { return Err().contains(text); });
  }

  [[nodiscard]] http::Address AddressOf(std::string_view server) const {
    if (!Logs(R"("message":"started")")) throw std::runtime_error("not started: " + Err());
    std::istringstream lines(Err());
    for (std::string line; std::getline(lines, line);) {
      const json::Document entry = Parsed(line);
      if (entry.root()["server"].View() == server) {
        return http::Address::Parse(entry.root()["address"].View()).value();
      }
    }
    throw std::runtime_error("no such server: " + Err());
  }

 private:
  [[nodiscard]] std::string Read(const char* name) const {
    std::ostringstream text;
    text << std::ifstream(scratch_.path() / name).rdbuf();
    return text.str();
  }

  Scratch scratch_;
  pid_t pid_ = 0;
};

class Cmd : public testing::Test {
 protected:
  Args Serve(const Args& more = {}, const std::string& api_listen = "127.0.0.1:0") {
    Args args = {"serve", "--kubeconfig=" + kubeconfig_, "--api-listen=" + api_listen,
                 "--extender-listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0"};
    args.insert(args.end(), more.begin(), more.end());
    return args;
  }

  std::optional<FakeApiServer> api_{std::in_place};
  Scratch scratch_;
  std::string kubeconfig_ = scratch_.Write("kubeconfig", api_->Kubeconfig());
};

TEST_F(Cmd, PrintsItsVersionAndHelp) {
  Program version({"--version"});
  EXPECT_EQ(version.Wait(), 0);
  EXPECT_THAT(version.Out(), testing::MatchesRegex("fairlead [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  Program help({"serve", "--help"});
  EXPECT_EQ(help.Wait(), 0);
  EXPECT_THAT(help.Out(), HasSubstr("127.0.0.1:8888"));
}

TEST_F(Cmd, CalibrateAnnotatesItsNodeAndHoldsUntilSigterm) {
  api_->Put(Kind::kNode, NodeJson("n1"));
  Program calibrate({"calibrate", "--seconds=0.1", "--annotate-node=n1", "--hold",
                     "--kubeconfig=" + kubeconfig_});
  ASSERT_TRUE(calibrate.Logs("Annotated node n1"));
  EXPECT_THAT(calibrate.Out(), HasSubstr("referenceScores"));
  EXPECT_THAT(api_->Get(Kind::kNode, "n1").value(),
              HasSubstr(R"("fairlead.io/cpu-scores":"integer=)"));
  calibrate.Signal(SIGTERM);
  EXPECT_EQ(calibrate.Wait(), 0);
}

TEST_F(Cmd, WrongUsageExitsWith2AndSaysWhat) {
  const std::vector<std::pair<Args, std::string>> cases = {
      {{}, "serve"},
      {{"serv"}, "serv"},
      {{"config"}, "subcommand"},
      {{"config", "check"}, "file"},
      {{"queues", "--output=yaml"}, "--output"},
      {{"queues", "--server=ftp://127.0.0.1"}, "--server"},
      {{"queues", "--server=http://127.0.0.1:1", "--kubeconfig=k"}, "excludes"},
      {{"queues", "--install=a/b/c"}, "NAMESPACE/DEPLOYMENT"},
      {Serve({"--kubernetes-api-listen=127.0.0.1:0"}), "--kubernetes-api-"},
      {{"apps", "--unplaced", "--waiting"}, "--unplaced"},
      {{"nodes", "n1"}, "n1"},
      {{"explain"}, "name"},
      {{"explain", "pod"}, "NAMESPACE/POD"},
      {{"explain", "/pod"}, "NAMESPACE/POD"},
      {{"move", "etl", "batch"}, "NAMESPACE/APPLICATION"},
      {{"move", "dev/etl"}, "queue"},
      {{"move", "dev/etl", ""}, "queue"},
      {{"set-priority", "dev/etl", "high"}, "whole number"},
      {{"set-priority", "dev/etl", "3000000000"}, "whole number"},
      {{"explain", "ns/"}, "NAMESPACE/POD"},
      {{"explain", "ns/pod", "--kind=job"}, "--kind"},
      {{"refresh", "-n", "a", "-l", "b=c", "--sha256=abc"}, "64 hexadecimal"},
      {{"calibrate", "--seconds=0"}, "--seconds"},
      {{"calibrate", "--seconds=nan"}, "--seconds"},
      {{"calibrate", "--annotate-node", ""}, "empty"},
      {{"calibrate", "--kubeconfig=k"}, "--annotate-node"},
      {{"serve", "--extender-listen=:0"}, "mutual TLS"},
      {{"serve", "--api-listen=8088"}, "--api-listen"},
      {Serve({"--extender-cert=c", "--extender-key=k", "--extender-client-ca=a"}), "client-name"},
      {Serve({"--webhook-listen=127.0.0.1:0"}), "--webhook-"},
      {Serve({"--yarn-site=yarn-site.xml"}), "--config"},
      {Serve({"--config", ""}), "--config"},
      {Serve({"--follow-lease=a/b"}), "--identity"},
      {Serve({"--follow-lease=a/b", "--identity", ""}), "--identity"},
      {Serve({"--follow-lease=b", "--identity=me"}), "NAMESPACE/NAME"},
      {Serve({"--api-qps=-1"}), "--api-qps"},
      {Serve({"--api-qps=nan"}), "--api-qps"},
      {Serve({"--metrics-created-queues=-1"}), "--metrics-created-queues"},
      {Serve({"--log-level=loud"}), "--log-level"},
  };
  for (const auto& [args, names] : cases) {
    Program program(args);
    EXPECT_EQ(program.Wait(), 2) << names;
    EXPECT_THAT(program.Err(), HasSubstr(names));
  }
}

TEST_F(Cmd, ABadConfigurationExitsWith1AndGivesItsLine) {
  const std::string file = scratch_.Write("bad.yaml", "queues:\n  - name: a\n    wieght: 2\n");
  for (const Args& args : {Serve({"--config", file}), Args{"config", "check", file},
                           Args{"config", "convert", file}}) {
    Program program(args);
    EXPECT_EQ(program.Wait(), 1);
    EXPECT_THAT(program.Err(), HasSubstr("bad.yaml:3"));
    EXPECT_EQ(program.Out(), "");
  }
}

TEST_F(Cmd, ConvertsAFileToYamlThatChecksTheSame) {
  const std::string xml = scratch_.Write(
      "fair.xml", "<allocations><queue name='etl'><weight>3</weight></queue></allocations>");
  const std::string site = scratch_.Write("site.xml",
                                          "<configuration><property><value>true</value><name>"
                                          "yarn.scheduler.fair.preemption"
                                          "</name></property></configuration>");
  Program convert({"config", "convert", xml, "--yarn-site", site});
  ASSERT_EQ(convert.Wait(), 0) << convert.Err();
  EXPECT_THAT(convert.Out(), HasSubstr("enabled: true"));
  Program check({"config", "check", scratch_.Write("c.yaml", convert.Out()), "--output", "json"});
  ASSERT_EQ(check.Wait(), 0) << check.Err();
  EXPECT_THAT(Parsed(check.Out()).root()["queues"].ToJson(), HasSubstr(R"("path":"root.etl")"));
}

constexpr const char* kPoolOfNoNode = "nodePools: [{name: late, nodeSelector: {pool: late}}]\n";

TEST_F(Cmd, ChecksAFileAgainstNodes) {
  const std::string file = scratch_.Write("c.yaml", kPoolOfNoNode);
  const std::string nodes = scratch_.Write("nodes.json", NodeJson("n1"));
  Program text({"config", "check", file, "--nodes", nodes});
  ASSERT_EQ(text.Wait(), 0) << text.Err();
  EXPECT_THAT(text.Out(), testing::ContainsRegex("warning: .*nodes.json: [^\n]*late.*1 warning"));
  Program as_json({"config", "check", file, "--nodes", nodes, "-o", "json"});
  ASSERT_EQ(as_json.Wait(), 0) << as_json.Err();
  EXPECT_THAT(Parsed(as_json.Out()).root()["warnings"].ToJson(),
              testing::ContainsRegex("nodes.json.*late"));
  Program wrong({"config", "check", file, "--nodes", file});
  EXPECT_EQ(wrong.Wait(), 1);
  EXPECT_EQ(wrong.Out(), "");
}

TEST_F(Cmd, LogsWhatTheNodesCannotHonourOnceWhileItLasts) {
  api_->Put(Kind::kNode, NodeJson("n1"));
  Program serve(Serve({"--config", scratch_.Write("c.yaml", kPoolOfNoNode)}));
  ASSERT_TRUE(serve.Logs("does not fit the nodes"));

  scratch_.Write("c.yaml",
                 std::string(kPoolOfNoNode) + "queues: [{name: lost, nodeSelector: {a: b}}]\n");
  ASSERT_TRUE(serve.Logs("root.lost"));
  api_->Put(Kind::kNode, R"({"metadata": {"name": "n2", "labels": {"pool": "late"}}})");
  ASSERT_TRUE(serve.Logs("fits the nodes again"));

  const std::string log = serve.Err();
  std::vector<std::string_view> lines = Split(log, '\n');
  std::erase_if(lines, [](std::string_view line) { return !line.contains(" the nodes"); });
  EXPECT_THAT(lines, testing::ElementsAre(testing::ContainsRegex("does not fit.*late"),
                                          testing::ContainsRegex("does not fit.*root.lost"),
                                          testing::ContainsRegex("again.*late")));
}

TEST_F(Cmd, ATakenPortStopsStartUpBeforeAnyRequest) {
  http::Server other({});
  ASSERT_TRUE(other.Start());
  Program program(Serve({}, other.address().ToString()));
  EXPECT_EQ(program.Wait(), 1);
  EXPECT_THAT(program.Err(),
              testing::AllOf(HasSubstr("--api-listen"), HasSubstr(other.address().ToString())));
  EXPECT_THAT(api_->Requests(), testing::IsEmpty());
}

TEST_F(Cmd, ServesReloadsAndLogsOnlyJsonLines) {
  api_->Put(Kind::kNode, NodeJson("n1"));
  const std::string name = "odd \"name\".yaml";
  Program serve(Serve({"--config", scratch_.Write(name, "queues: [{name: first}]")}));
  const std::string url = "http://" + serve.AddressOf("api").ToString();
  const auto queues = [&](const char* output) {
    Program program({"queues", "--server", url, "--output", output});
    EXPECT_EQ(program.Wait(), 0) << program.Err();
    return program.Out();
  };
  ASSERT_TRUE(serve.Logs(R"("message":"active")"));
  EXPECT_THAT(queues("text"), HasSubstr("  root.first"));

  scratch_.Write(name, "queuez: []");
  ASSERT_TRUE(serve.Logs("configuration refused"));
  EXPECT_THAT(serve.Err(), HasSubstr(R"(odd \"name\".yaml:1)"));
  EXPECT_THAT(queues("json"), HasSubstr(R"("path":"root.first")"));

  scratch_.Write(name, "queues: [{name: second}]");
  ASSERT_TRUE(serve.Logs(R"("changed":true)"));
  EXPECT_THAT(queues("json"), HasSubstr(R"("path":"root.second")"));
  serve.Signal(SIGHUP);
  EXPECT_TRUE(serve.Logs(R"("changed":false)"));

  serve.Signal(SIGTERM);
  EXPECT_EQ(serve.Wait(), 0);
  const std::string log = serve.Err();
  for (const std::string_view line : Split(Trim(log), '\n')) {
    EXPECT_THAT(Parsed(line).root()["time"].Text(), testing::EndsWith("Z"));
  }
  Program late({"queues", "--server", url});
  EXPECT_EQ(late.Wait(), 1);
  EXPECT_THAT(late.Err(), testing::MatchesRegex("[^/]*" + url + "[^/]*"));  // It is named once.
}

TEST_F(Cmd, TextFromTheClusterCannotSteerTheTerminal) {
  const std::string odd = R"(x\u001b[2J\u009b\u0007)";  // As JSON and as it is printed.
  Service service;
  service.api().Put(Kind::kNode, NodeJson(odd));
  service.Start();
  service.api().Put(Kind::kPod, Pod{.name = odd, .uid = "u", .node = odd}.Json());
  ASSERT_TRUE(Eventually([&] { return service.Knows({.uid = "u"}); }));
  const std::string name = Parsed('"' + odd + '"').root().Text();
  for (Args args : {Args{"apps"}, Args{"nodes"}, Args{"nodes", "-o", "json"},
                    Args{"explain", "a/" + name}, Args{"explain", "a/x"}}) {
    args.push_back("--server=http://" + service.address().ToString());
    Program program(args);
    EXPECT_EQ(program.Wait(), args[1] == "a/x" ? 1 : 0) << program.Err();
    const std::string printed = program.Out() + program.Err();
    EXPECT_THAT(printed, HasSubstr(odd));
    EXPECT_EQ(printed.find_first_of("\x1b\x9b\a"), std::string::npos) << printed;
  }
}

TEST_F(Cmd, WatchPrintsEachChangeAndOutlastsTheServer) {
  std::optional<Service> service(std::in_place);
  service->Start();
  Program watch({"nodes", "--watch", "--server=http://" + service->address().ToString()});
  ASSERT_TRUE(Eventually([&] { return watch.Out().contains("n2"); })) << watch.Err();
  service->api().Put(Kind::kNode, NodeJson("n3"));
  ASSERT_TRUE(Eventually([&] { return watch.Out().contains("n3"); }));
  service.reset();
  ASSERT_TRUE(watch.Logs("no answer"));
  EXPECT_THAT(watch.Out(), testing::MatchesRegex("NAME.*\nn1.*\nn2.*\n\nNAME.*\nn3.*"));
  watch.Signal(SIGTERM);
  EXPECT_EQ(watch.Wait(), -1);
}

TEST_F(Cmd, StopsCleanlyWhileTheApiServerHangsOrIsDown) {
  api_->Inject({.times = -1, .delay = std::chrono::minutes(5)});
  Program hung(Serve({"--log-level=warning"}));
  ASSERT_TRUE(Eventually([&] { return api_->Requests().size() == kube::WatchedKinds().size(); }));
  hung.Signal(SIGTERM);
  EXPECT_EQ(hung.Wait(), 0);
  EXPECT_THAT(hung.Err(), testing::Not(HasSubstr(R"("level":"info")")));

  scratch_.Write("kubeconfig",
                 "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\n"
                 "clusters: [{name: c, cluster: {server: '" +
                     api_->connection().server.ToString() + "'}}]\n");
  api_.reset();
  Program cut_off(Serve());
  ASSERT_TRUE(cut_off.Logs("watch problem")) << cut_off.Err();
  EXPECT_EQ(Send(cut_off.AddressOf("metrics"), {.target = "/readyz"}).status, 503);
  cut_off.Signal(SIGINT);
  EXPECT_EQ(cut_off.Wait(), 0);
}

TEST_F(Cmd, TheExtenderAdmitsOnlyTheNamedClientAndTheWebhookAnyone) {
  const Certificate ca = MakeAuthority("ca");
  const Certificate own = MakeCertificate(ca, "fairlead");
  const std::string cert = scratch_.Write("tls.crt", own.certificate_pem);
  const std::string key = scratch_.Write("tls.key", own.key_pem);
  const Program serve(Serve({"--extender-cert", cert, "--extender-key", key, "--extender-client-ca",
                             scratch_.Write("ca.crt", ca.certificate_pem), "--extender-client-name",
                             "system:kube-scheduler", "--webhook-listen=127.0.0.1:0",
                             "--webhook-cert", cert, "--webhook-key", key}));
  // An empty request gets as far as a 400 only if the caller is let in.
  const auto gets_in = [&](const char* server, const char* path, const Certificate& client) {
    const http::Outcome reply =
        http::Client::Create({.url = {.tls = true, .address = serve.AddressOf(server)},
                              .tls = {.ca_pem = ca.certificate_pem,
                                      .certificate_pem = client.certificate_pem,
                                      .key_pem = client.key_pem}})
            .value()
            ->Send({.method = "POST", .target = path, .body = "{}"});
    return reply && reply->status == 400;
  };
  EXPECT_TRUE(gets_in("extender", "/bind", MakeCertificate(ca, "system:kube-scheduler")));
  EXPECT_FALSE(gets_in("extender", "/bind", MakeCertificate(ca, "another")));
  EXPECT_FALSE(gets_in("extender", "/bind", {}));
  EXPECT_TRUE(gets_in("webhook", "/mutate", {}));
}

TEST_F(Cmd, RefreshPromptsAReplicaUntilItHasTheFileInForce) {
  Program serve(Serve({"--config", scratch_.Write("c.yaml", "queues: [{name: a}]")}));
  const auto put_replica = [&](std::string_view name, std::string_view ready) {
    api_->Put(Kind::kPod, std::format(R"({{"metadata":{{"namespace":"f","name":"{0}","uid":"{0}"}},
        "spec":{{"containers":[{{"ports":[{{"name":"metrics","containerPort":{1}}}]}}]}},
        "status":{{"phase":"Running","podIP":"127.0.0.1",
                   "conditions":[{{"type":"Ready","status":"{2}"}}]}}}})",
                                      name, serve.AddressOf("metrics").port, ready));
  };
  put_replica("ready", "True");
  put_replica("starting", "False");
  const auto refresh = [&](const char* seconds) {  // For the file "{}".
    return Args{"refresh",
                "--kubeconfig=" + kubeconfig_,
                "--namespace=f",
                "--selector=a=b",
                seconds,
                "--sha256=44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"};
  };

  Program early(refresh("--seconds=1"));
  EXPECT_EQ(early.Wait(), 1);
  EXPECT_THAT(early.Err(), testing::EndsWith(": pod ready: it has another file in force\n"));
  for (const char* key : {"f/ready", "f/starting"}) {
    EXPECT_THAT(api_->Get(Kind::kPod, key).value(), HasSubstr("fairlead.io/refreshed-at"));
  }

  scratch_.Write("c.yaml", "queuez: []");
  ASSERT_TRUE(serve.Logs("configuration refused"));
  Program refused(refresh("--seconds=1"));
  EXPECT_EQ(refused.Wait(), 1);
  EXPECT_THAT(refused.Err(), HasSubstr("pod ready: it refused"));

  Program patient(refresh("--seconds=60"));
  scratch_.Write("c.yaml", "{}");
  EXPECT_EQ(patient.Wait(), 0);
  EXPECT_THAT(patient.Out(), testing::EndsWith(": 1\n"));
}

TEST_F(Cmd, ReleaseExitsWith1UntilEveryPodIsReleased) {
  api_->Put(Kind::kPod, Pod{.name = "p", .gates = {kOurGate}}.Json());
  api_->Inject({.method = "PATCH", .status = 403});
  Program refused({"release", "--kubeconfig", kubeconfig_});
  EXPECT_EQ(refused.Wait(), 1);
  EXPECT_THAT(refused.Err(), HasSubstr("a/p"));

  Program again({"release", "--kubeconfig", kubeconfig_});
  EXPECT_EQ(again.Wait(), 0);
  EXPECT_EQ(again.Out(), "Pods released: 1\n");
}

}  // namespace
}  // namespace fairlead::test
