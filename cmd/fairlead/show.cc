// The commands that show a running Fairlead: queues, apps, nodes, usage and explain.

#include <unistd.h>

#include <chrono>
#include <iostream>
#include <string>
#include <thread>

#include "cmd/fairlead/commands.h"
#include "cmd/fairlead/remote.h"
#include "pkg/api/parameters.h"
#include "pkg/api/paths.h"
#include "pkg/api/queue_table.h"
#include "pkg/api/tables.h"
#include "pkg/api/usage_table.h"
#include "pkg/base/wording.h"

namespace fairlead::cmd {
namespace {

constexpr auto kWatchInterval = std::chrono::seconds(2);
constexpr std::string_view kClearScreen = "\x1b[H\x1b[2J";

struct Subject {
  std::string_view path;
  std::string (*describe)(json::Value reply);
};

Result<std::string> Render(const Subject& subject, Remote& remote, Output output) {
  return remote.Fetch(subject.path).and_then([&](const json::Document& document) {
    const json::Value reply = document.root();
    return reply.Checked(output == Output::kJson ? Printable(reply.ToJson()) + '\n'
                                                 : subject.describe(reply));
  });
}

// Goes on until nobody reads. It outlasts errors, since a restart or a failover brings some.
void Watch(const Subject& subject, Remote& remote, Output output, std::string first) {
  const bool redraws = output == Output::kText && isatty(STDOUT_FILENO) != 0;
  Result<std::string> latest = std::move(first);
  std::string shown;
  while (true) {
    const std::string text = latest ? *latest : "fairlead: " + latest.error().message + '\n';
    if (text != shown) {
      if (latest && redraws) std::cout << kClearScreen;
      if (latest && !redraws && output == Output::kText && !shown.empty()) std::cout << '\n';
      (latest ? std::cout : std::cerr) << text << std::flush;
      shown = text;
    }
    if (!std::cout) return;
    std::this_thread::sleep_for(kWatchInterval);
    latest = Render(subject, remote, output);
  }
}

Result<> Show(const Subject& subject, const ShowOptions& options, Output output) {
  Remote remote(options);
  return Render(subject, remote, output).transform([&](const std::string& text) {
    if (options.watch) {
      Watch(subject, remote, output, text);
    } else {
      std::cout << text;
    }
  });
}

// Each page is sorted anew, so an item that changes between two could be missed.
ShowOptions InLargePagesIfSorted(ShowOptions options) {
  if (options.by_user || !options.parameters["sort"].empty() ||
      !options.parameters["reverse"].empty()) {
    options.parameters["limit"] = std::to_string(api::kLargestLimit);
  }
  return options;
}

}  // namespace

Result<> Queues(const ShowOptions& options, Output output) {
  return Show({api::kQueuesPath, api::QueueTable}, options, output);
}

Result<> Apps(const ShowOptions& options, Output output) {
  const ShowOptions paged = InLargePagesIfSorted(options);
  if (options.unplaced) return Show({api::kUnplacedPath, api::PodTable}, paged, output);
  if (options.by_user) return Show({api::kUsersPath, api::UserTable}, paged, output);
  return Show({api::kAppsPath, api::AppTable}, paged, output);
}

Result<> Nodes(const ShowOptions& options, Output output) {
  return Show({api::kNodesPath, api::NodeTable}, InLargePagesIfSorted(options), output);
}

Result<> Usage(const ShowOptions& options, Output output) {
  const auto warn_and_write = [](json::Value reply) {
    // A bill must not pass for complete.
    if (!reply["complete"].Bool(true))
      std::cerr << "fairlead: the stored usage has not been read, so this is only what has been "
                   "counted since\n";
    return api::UsageCsv(reply);
  };
  return Show({api::kUsagePath, output == Output::kCsv ? +warn_and_write : api::UsageTable},
              options, output);
}

Result<> Explain(const ShowOptions& options, Output output) {
  return Show({api::kExplainPath, api::ExplanationText}, options, output);
}

}  // namespace fairlead::cmd
