#include "cmd/fairlead/command_line.h"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include "cmd/fairlead/flags.h"
#include "pkg/base/number.h"
#include "pkg/config/values.h"

namespace fairlead::cmd {
namespace {

constexpr int kWrongUsage = 2;

void AddOutput(CLI::App& command, Output& output) {
  std::map<std::string, Output> choices = {{"text", Output::kText}, {"json", Output::kJson}};
  if (command.get_name() == "usage") choices["csv"] = Output::kCsv;
  AddChoice(command, "-o,--output", output, choices, "What to print")->default_str("text");
}

CLI::Option* AddSources(CLI::App& command, const std::string& flag, config::Sources& sources) {
  CLI::Option* file =
      AddFile(command, flag, sources.file, "YAML, fair-scheduler.xml or capacity-scheduler.xml");
  AddFile(command, "--yarn-site", sources.yarn_site,
          "yarn-site.xml, for the switches of either scheduler")
      ->needs(file);
  return file;
}

CLI::Option* AddKubeconfig(CLI::App& command, std::filesystem::path& file) {
  return AddFile(command, "--kubeconfig", file,
                 "Default: KUBECONFIG, else the pod's service account, else ~/.kube/config");
}

void AddCluster(CLI::App& command, ClusterOptions& cluster) {
  AddKubeconfig(command, cluster.kubeconfig);
  AddNumber(
      command, "--api-qps", cluster.api_qps, 0, 1e6,
      "Requests per second to the API server, for binds and for other writes each; 0 is unlimited");
}

CLI::Option* AddListen(CLI::App& command, const std::string& name, Listener& listener,
                       const std::string& help) {
  return AddParsed(command, "--" + name + "-listen", listener.address, help)->type_name("ADDR");
}

void AddFollow(CLI::App& serve, controller::LeaseOptions& follow) {
  AllOrNone({
      AddParsed(serve, "--follow-lease", follow.lease,
                "Be active only while kube-scheduler holds this Lease")
          ->type_name("NS/NAME")
          ->default_str(""),
      AddName(serve, "--identity", follow.identity, "That kube-scheduler's host name"),
  });
}

void AddKubernetesApi(CLI::App& serve, ServeOptions& options) {
  Listener& listener = options.kubernetes_api;
  AllOrNone({
      AddListen(serve, "kubernetes-api", listener, "For the API server, on behalf of kubectl")
          ->default_str(""),
      AddFile(serve, "--kubernetes-api-cert", listener.tls.certificate_file,
              "Its certificate chain, which replicas also show to each other"),
      AddFile(serve, "--kubernetes-api-key", listener.tls.key_file, "Its private key"),
      AddFile(serve, "--kubernetes-api-ca", options.kubernetes_api_ca,
              "The CA of that certificate"),
      AddName(serve, "--kubernetes-api-name", options.kubernetes_api_name,
              "The DNS name that it is for"),
  });
}

CLI::App* AddServe(CLI::App& app, ServeOptions& options) {
  CLI::App& serve = *app.add_subcommand("serve", "Run the scheduler extender");
  AddSources(serve, "--config", options.config);
  AddCluster(serve, options.cluster);
  AddFollow(serve, options.follow);
  AddParsed(serve, "--state", options.state,
            "Keep usage, history and budgets in ConfigMaps of this name")
      ->type_name("NS/NAME")
      ->default_str("");
  AddListen(serve, "api", options.api, "For the web page and the read-only API");
  AddListen(serve, "metrics", options.metrics, "For metrics and probes");
  serve
      .add_option("--metrics-created-queues", options.metrics_created_queues,
                  "Only so many created queues have series: those with the most pods. Default: all")
      ->type_name("N")
      ->check([](const std::string& text) {
        const Result<int64_t> parsed = config::ParseInteger(text, 0, 1'000'000);
        return parsed ? "" : parsed.error().message;
      });
  AddListen(serve, "extender", options.extender, "For kube-scheduler; off loopback it needs TLS");
  http::ServerTls& tls = options.extender.tls;
  AllOrNone({
      AddFile(serve, "--extender-cert", tls.certificate_file, "The extender's certificate chain"),
      AddFile(serve, "--extender-key", tls.key_file, "Its private key"),
      AddFile(serve, "--extender-client-ca", tls.client_ca_file, "The CA of its clients"),
      serve
          .add_option("--extender-client-name", tls.allowed_subjects,
                      "A common name that may connect; can be repeated")
          ->type_name("NAME"),
  });
  AllOrNone({
      AddListen(serve, "webhook", options.webhook, "For the admission webhook")->default_str(""),
      AddFile(serve, "--webhook-cert", options.webhook.tls.certificate_file,
              "The webhook's certificate chain"),
      AddFile(serve, "--webhook-key", options.webhook.tls.key_file, "Its private key"),
  });
  AddKubernetesApi(serve, options);
  AddChoice(serve, "--log-level", options.log_level,
            {{"debug", log::Level::kDebug},
             {"info", log::Level::kInfo},
             {"warning", log::Level::kWarning},
             {"error", log::Level::kError}},
            "The least that is logged")
      ->default_str("info");
  return serve.callback([&extender = options.extender] {
    if (extender.address.IsLoopback() || extender.HasTls()) return;
    throw CLI::ValidationError(
        "--extender-listen",
        "whoever reaches this port can bind pods, so off loopback it needs mutual TLS: give "
        "--extender-cert, --extender-key, --extender-client-ca and --extender-client-name");
  });
}

void AddRemote(CLI::App& command, ShowOptions& options) {
  const auto store_server = [&options](const std::string& text) {
    const Result<http::Url> url = http::Url::Parse(text);
    if (!url) throw CLI::ValidationError("--server", url.error().message);
    options.server = *url;
  };
  CLI::Option* server =
      command
          .add_option_function<std::string>(
              "--server", store_server,
              std::format("Where Fairlead's API listens. Default: {}, else the active replica in "
                          "the kubeconfig's cluster",
                          DefaultServer().ToString()))
          ->type_name("URL");
  AddKubeconfig(command, options.kubeconfig)->excludes(server);
  const auto store_install = [&options](const std::string& text) {
    options.install = controller::ObjectName::Parse(text).value_or(controller::ObjectName{text});
    if (options.install.ns.empty() || options.install.ns.contains('/')) {
      throw CLI::ValidationError("--install", "write NAMESPACE or NAMESPACE/DEPLOYMENT");
    }
  };
  command
      .add_option_function<std::string>("--install", store_install,
                                        "Where in the cluster Fairlead is; by default, anywhere")
      ->type_name("NS[/NAME]")
      ->excludes(server);
}

CLI::App& AddShow(CLI::App& app, const std::string& name, const std::string& help,
                  ShowOptions& options, Output& output) {
  CLI::App& command = *app.add_subcommand(name, help);
  AddRemote(command, options);
  AddOutput(command, output);
  command.add_flag("-w,--watch", options.watch, "Print again whenever it changes");
  return command;
}

// A flag whose value goes to the API.
CLI::Option* AddFilter(CLI::App& command, const std::string& flags, ShowOptions& options,
                       const std::string& help) {
  const std::string parameter = flags.substr(flags.find("--") + 2);
  return command.add_option(flags, options.parameters[parameter], help)->type_name("NAME");
}

CLI::Option* AddSwitch(CLI::App& command, const std::string& parameter, ShowOptions& options,
                       const std::string& help) {
  const auto store = [&options, parameter] { options.parameters[parameter] = "true"; };
  return command.add_flag_callback("--" + parameter, store, help);
}

void AddSort(CLI::App& command, ShowOptions& options, const std::string& help) {
  AddFilter(command, "--sort", options, help)->type_name("KEY");
  AddSwitch(command, "reverse", options, "In the opposite order");
}

CLI::App* AddQueues(CLI::App& app, ShowOptions& options, Output& output) {
  CLI::App& queues = AddShow(app, "queues", "Show the tree of queues", options, output);
  AddFilter(queues, "-q,--queue", options, "Only this queue and those below it");
  AddFilter(queues, "--pool", options, "The queues' figures in this node pool");
  AddSwitch(queues, "busy", options, "Only queues that have pods");
  AddSort(queues, options,
          "Siblings by name, apps, pods or waiting, or by the vcores, memory or device used");
  return &queues;
}

CLI::App* AddApps(CLI::App& app, ShowOptions& options, Output& output) {
  CLI::App& apps = AddShow(app, "apps", "Show the applications", options, output);
  const std::array filters = {
      AddFilter(apps, "-q,--queue", options, "Only those in this queue or below it"),
      AddFilter(apps, "-n,--namespace", options, "Only those in this namespace"),
      AddFilter(apps, "--user", options, "Only this user's"),
      AddFilter(apps, "--name", options, "Only those of this name or display name"),
      AddSwitch(apps, "waiting", options, "Only those with a waiting or granted pod"),
  };
  CLI::Option* unplaced =
      apps.add_flag("--unplaced", options.unplaced, "Show the pods that are in no queue instead");
  for (CLI::Option* filter : filters) unplaced->excludes(filter);
  apps.add_option_function<std::string>(
          "--by", [&options](const std::string&) { options.by_user = true; },
          "Show their totals for each user instead")
      ->type_name("")
      ->check(CLI::IsMember({"user"}))
      ->excludes(unplaced);
  AddSort(apps, options,
          "By queue, name, namespace, user, priority, age, pods, waiting or consumed, or by the "
          "vcores, memory or device used");
  return &apps;
}

CLI::App* AddNodes(CLI::App& app, ShowOptions& options, Output& output) {
  CLI::App& nodes = AddShow(app, "nodes", "Show the nodes' speed and use", options, output);
  AddFilter(nodes, "-l,--selector", options, "Only those with these labels, as for kubectl")
      ->type_name("LABELS");
  AddFilter(nodes, "--search", options, "Only those whose name holds this")->type_name("TEXT");
  AddFilter(nodes, "--pool", options, "Only those in this node pool");
  AddSwitch(nodes, "reserved", options, "Only those with a reservation");
  AddSort(nodes, options,
          "By name, pool, speed, vcores or pods, or by how full of cpu, memory or a device");
  return &nodes;
}

CLI::App* AddUsage(CLI::App& app, ShowOptions& options, Output& output) {
  CLI::App& usage =
      AddShow(app, "usage", "Show what has been used, in whole days of UTC", options, output);
  AddFilter(usage, "--since", options, "The first day: a date, or a time ago such as 30d")
      ->type_name("WHEN")
      ->default_str("7d");
  AddFilter(usage, "--until", options, "The last day; by default today")->type_name("WHEN");
  AddFilter(usage, "--by", options, "What each row is")
      ->type_name("")
      ->check(CLI::IsMember({"queue", "user", "namespace", "pool"}))
      ->default_str("queue");
  AddFilter(usage, "-q,--queue", options, "Only this queue and those below it");
  return &usage;
}

CLI::App* AddExplain(CLI::App& app, ShowOptions& options, Output& output) {
  CLI::App& explain =
      AddShow(app, "explain", "Say why a pod or application waits", options, output);
  AddQualifiedName(explain, options.parameters["namespace"], options.parameters["name"],
                   "Such as dev/etl-x7k2p or dev/job/etl",
                   "write NAMESPACE/POD or NAMESPACE/APPLICATION");
  AddFilter(explain, "--kind", options, "What the name is; by default a pod, else an application")
      ->type_name("")
      ->check(CLI::IsMember({"pod", "app"}));
  AddFilter(explain, "-q,--queue", options, "The application's, if the name is in several");
  return &explain;
}

CLI::App* AddCalibrate(CLI::App& app, CalibrateOptions& options, Output& output) {
  CLI::App& calibrate = *app.add_subcommand("calibrate", "Measure this machine's CPU speed");
  AddNumber(calibrate, "--seconds", options.seconds, 0.1, 600, "How long to measure");
  CLI::Option* node =
      AddName(calibrate, "--annotate-node", options.node, "Write the scores to this node");
  AddKubeconfig(calibrate, options.kubeconfig)->needs(node);
  calibrate.add_flag("--hold", options.hold, "Then wait for SIGTERM, as a DaemonSet's pod must");
  AddOutput(calibrate, output);
  return &calibrate;
}

CLI::App* AddSimulate(CLI::App& app, SimulateOptions& options) {
  using Report = SimulateOptions::Report;
  CLI::App& simulate =
      *app.add_subcommand("simulate", "Replay a workload on virtual time, with no cluster");
  sim::Inputs& inputs = options.inputs;
  AddSources(simulate, "--config", inputs.config);
  AddFile(simulate, "--compare", inputs.compare, "Another configuration, to compare it with");
  CLI::Option* trace =
      AddFile(simulate, "--trace", inputs.trace, "The workload; by default a built-in example");
  AddChoice(
      simulate, "--trace-format", inputs.trace_format,
      std::map<std::string, sim::TraceFormat>(sim::kTraceFormats.begin(), sim::kTraceFormats.end()),
      "How to read it; pods is kubectl get pods -A -o json, and log is Fairlead's log")
      ->default_str("csv")
      ->needs(trace);
  AddFile(simulate, "--nodes", inputs.nodes,
          "A count, a CSV, or the output of kubectl get nodes -o json")
      ->type_name("N|FILE");
  AddChoice(simulate, "-o,--output", options.report,
            {{"text", Report::kText}, {"json", Report::kJson}, {"html", Report::kHtml}},
            "What to print")
      ->default_str("text");
  return &simulate;
}

CLI::App& AddUpdate(CLI::App& app, const std::string& name, const std::string& help,
                    std::filesystem::path& kubeconfig, controller::UpdateOptions& options) {
  CLI::App& command = *app.add_subcommand(name, help);
  AddQualifiedName(command, options.ns, options.application, "The application, such as dev/job/etl",
                   "write NAMESPACE/APPLICATION");
  AddKubeconfig(command, kubeconfig);
  AddTimeout(command, options.timeout);
  return command;
}

CLI::App* AddMove(CLI::App& app, std::filesystem::path& kubeconfig,
                  controller::UpdateOptions& options) {
  CLI::App& move =
      AddUpdate(app, "move", "Move an application to another queue", kubeconfig, options);
  const auto store = [&options](const std::string& queue) {
    constexpr size_t kLongestPath = 253;
    if (queue.empty() || queue.size() > kLongestPath)
      throw CLI::ValidationError("queue", "expected a name of 1 to 253 bytes");
    options.what = UpdateRequest::Move{queue};
  };
  move.add_option_function<std::string>("queue", store,
                                        "Its full path, or a last component that is unique")
      ->type_name("QUEUE")
      ->required();
  return &move;
}

CLI::App* AddSetPriority(CLI::App& app, std::filesystem::path& kubeconfig,
                         controller::UpdateOptions& options) {
  CLI::App& set = AddUpdate(app, "set-priority", "Change an application's priority in its queue",
                            kubeconfig, options);
  const auto store = [&options](const std::string& text) {
    const std::optional<int32_t> priority = ParseNumber<int32_t>(text);
    if (!priority)
      throw CLI::ValidationError("priority",
                                 "expected a whole number of 32 bits, as in a PriorityClass");
    options.what = UpdateRequest::SetPriority{*priority};
  };
  set.add_option_function<std::string>("priority", store, "Only an administrator may raise it")
      ->type_name("N")
      ->required();
  return &set;
}

CLI::App* AddRefresh(CLI::App& app, std::filesystem::path& kubeconfig,
                     controller::RefreshOptions& options) {
  CLI::App& refresh = *app.add_subcommand(
      "refresh", "Have the replicas load a changed ConfigMap now, and wait until they have");
  AddName(refresh, "-n,--namespace", options.ns, "That of the replicas")->required();
  AddName(refresh, "-l,--selector", options.selector, "Their pods' labels, as for kubectl")
      ->type_name("LABELS")
      ->required();
  const auto is_sha256 = [](const std::string& text) {
    const bool valid =
        text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
    return valid ? "" : "expected 64 hexadecimal digits, as sha256sum prints them";
  };
  refresh.add_option("--sha256", options.sha256, "The checksum of the new configuration file")
      ->type_name("HEX")
      ->check(is_sha256)
      ->required();
  AddTimeout(refresh, options.timeout);
  AddKubeconfig(refresh, kubeconfig);
  return &refresh;
}

CLI::App* AddConfigCheck(CLI::App& config, CommandLine& line) {
  CLI::App& check = *config.add_subcommand("check", "Show a file's queues and warnings");
  AddSources(check, "file", line.sources)->required();
  AddFile(check, "--nodes", line.nodes_file,
          "Also check it against these nodes: kubectl get nodes -o json or -o yaml, or a CSV");
  AddOutput(check, line.output);
  return &check;
}

CLI::App* AddConfigConvert(CLI::App& config, config::Sources& sources) {
  CLI::App& convert = *config.add_subcommand("convert", "Print a file's settings as YAML");
  AddSources(convert, "file", sources)->required();
  return &convert;
}

CLI::App* AddRelease(CLI::App& app, ClusterOptions& cluster) {
  CLI::App& release = *app.add_subcommand("release", "Remove Fairlead's gate from all pods");
  AddCluster(release, cluster);
  return &release;
}

}  // namespace

std::expected<CommandLine, int> ParseCommandLine(int argc, char** argv) {
  CommandLine line;
  CLI::App app("Fairlead gives kube-scheduler the queues of Hadoop YARN.", "fairlead");
  app.set_version_flag("--version", std::format("fairlead {}", kVersion));
  app.require_subcommand(0, 1);  // With at least one, a misspelt command would not be named.

  // In the order of the help.
  using enum Subcommand;
  std::vector<std::pair<Subcommand, const CLI::App*>> subcommands;
  const auto add = [&](Subcommand which, const CLI::App* parser) {
    subcommands.emplace_back(which, parser);
  };
  add(kServe, AddServe(app, line.serve));
  add(kQueues, AddQueues(app, line.show, line.output));
  add(kApps, AddApps(app, line.show, line.output));
  add(kNodes, AddNodes(app, line.show, line.output));
  add(kUsage, AddUsage(app, line.show, line.output));
  add(kExplain, AddExplain(app, line.show, line.output));
  CLI::App& config = *app.add_subcommand("config", "Check or convert a configuration");
  config.require_subcommand(1);
  add(kConfigCheck, AddConfigCheck(config, line));
  add(kConfigConvert, AddConfigConvert(config, line.sources));
  add(kSimulate, AddSimulate(app, line.simulate));
  add(kCalibrate, AddCalibrate(app, line.calibrate, line.output));
  add(kRelease, AddRelease(app, line.cluster));
  add(kRefresh, AddRefresh(app, line.cluster.kubeconfig, line.refresh));
  add(kUpdate, AddMove(app, line.cluster.kubeconfig, line.update));
  add(kUpdate, AddSetPriority(app, line.cluster.kubeconfig, line.update));

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return std::unexpected(app.exit(error) == 0 ? EXIT_SUCCESS : kWrongUsage);
  }
  for (const auto& [which, parser] : subcommands) {
    if (!parser->parsed()) continue;
    line.subcommand = which;
    return line;
  }
  std::cerr << app.help();
  return std::unexpected(kWrongUsage);
}

}  // namespace fairlead::cmd
