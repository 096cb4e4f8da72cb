#include <csignal>
#include <iostream>
#include <memory>
#include <utility>

#include "cmd/fairlead/commands.h"
#include "cmd/fairlead/connect.h"
#include "pkg/calibrate/report.h"
#include "pkg/kube/formats.h"
#include "pkg/kube/keys.h"
#include "pkg/kube/requests.h"

namespace fairlead::cmd {

Result<> Calibrate(const CalibrateOptions& options, Output output) {
  // First, so that bad credentials do not cost a measurement.
  Result<std::unique_ptr<kube::Client>> client;
  if (!options.node.empty()) client = ConnectToCluster(options.kubeconfig);
  if (!client) return std::unexpected(client.error());
  Result<calibrate::Machine> machine = calibrate::InspectMachine();
  if (!machine) return std::unexpected(machine.error());

  // Blocked from the start, since a container's first process would lose one that came early.
  sigset_t endings{};
  sigemptyset(&endings);
  for (const int number : {SIGTERM, SIGINT}) sigaddset(&endings, number);
  if (options.hold) pthread_sigmask(SIG_BLOCK, &endings, nullptr);

  const calibrate::Calibration calibration =
      calibrate::Measure(std::move(*machine), calibrate::Seconds(options.seconds));
  const auto report = output == Output::kJson ? calibrate::JsonReport : calibrate::TextReport;
  std::cout << report(calibration) << std::flush;

  if (*client) {
    const kube::ApiResult<> written =
        kube::AnnotateNode(**client, options.node, kube::keys::kCpuScores,
                           kube::FormatCpuScores(calibration.Scores()));
    if (!written) return Fail("node {}: {}", options.node, written.error().message);
    std::cerr << "Annotated node " << options.node << ".\n";
  }
  if (int number = 0; options.hold) sigwait(&endings, &number);
  return {};
}

}  // namespace fairlead::cmd
