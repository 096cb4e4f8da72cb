#include "pkg/sim/simulation.h"

#include <utility>

#include "pkg/base/text.h"
#include "pkg/base/wording.h"
#include "pkg/config/files.h"
#include "pkg/config/values.h"
#include "pkg/sim/input/example.h"
#include "pkg/sim/input/nodes.h"
#include "pkg/sim/recorded.h"

namespace fairlead::sim {
namespace {

constexpr size_t kMostFileBytes = size_t{512} << 20U;

Result<std::string> ReadFile(const std::filesystem::path& path) {
  Result<std::string> text = config::ReadFile(path, kMostFileBytes);
  if (!text) return Fail("cannot read it: {}", text.error().message);
  if (text->size() > kMostFileBytes) return Fail("it is over {} MiB", kMostFileBytes >> 20U);
  return text;
}

auto ParseFile(const std::filesystem::path& path, auto parse) {
  return ReadFile(path).and_then(parse).transform_error([&](const Error& error) {
    return Error{Printable(std::format("{}: {}", path.string(), error.message))};
  });
}

Result<Workload> LoadWorkload(const Inputs& inputs) {
  if (inputs.trace.empty()) return ExampleWorkload();
  return ParseFile(inputs.trace, [&](std::string_view text) {
    Result<Workload> workload = ParseTrace(text, inputs.trace_format);
    if (workload) return workload;
    for (const auto& [name, format] : kTraceFormats) {
      if (format == inputs.trace_format || !ParseTrace(text, format)) continue;
      workload.error().message += std::format("; it can be read with --trace-format {}", name);
    }
    return workload;
  });
}

Result<Fleet> LoadFleet(const Inputs& inputs, const Workload& workload) {
  if (inputs.nodes.empty() && workload.lists_nodes) return ParseFile(inputs.trace, ParseNodes);
  NodeKind kind = workload.usual_nodes;
  if (inputs.nodes.empty()) return inputs.trace.empty() ? ExampleFleet() : UniformFleet(kind);
  if (!config::ToNumber(inputs.nodes)) return ParseFile(inputs.nodes, ParseNodes);
  const Result<int64_t> count = config::ParseInteger(inputs.nodes, 1, kMostNodes);
  if (!count) return Fail("--nodes: {}", count.error().message);
  kind.count = *count;
  return UniformFleet(kind);
}

struct NamedConfig {
  std::string name;
  config::Config config;
};

Result<NamedConfig> LoadConfig(const config::Sources& sources, const Inputs& inputs) {
  const std::filesystem::path& file = sources.file;
  if (file.empty() && !inputs.trace.empty()) return NamedConfig{.name = "defaults"};
  const bool are_namesakes = inputs.config.file.filename() == inputs.compare.filename();
  const std::string name = Printable((are_namesakes ? file : file.filename()).string());
  config::LoadOutcome loaded =
      file.empty() ? config::LoadText(kExampleConfig, {.file = "example.yaml"}) : Load(sources);
  return std::move(loaded.config).transform([&](config::Config config) {
    return NamedConfig{file.empty() ? "built-in" : name, std::move(config)};
  });
}

Result<std::vector<NamedConfig>> LoadConfigs(const Inputs& inputs) {
  std::vector all_sources = {inputs.config};
  if (!inputs.compare.empty()) {
    // yarn-site.xml says nothing to a YAML file.
    const bool is_xml = Lowercase(inputs.compare.extension().string()) == ".xml";
    all_sources.push_back({inputs.compare, is_xml ? inputs.config.yarn_site : std::nullopt});
  }
  std::vector<NamedConfig> configs;
  for (const config::Sources& sources : all_sources) {
    Result<NamedConfig> config = LoadConfig(sources, inputs);
    if (!config) return std::unexpected(config.error());
    configs.push_back(*std::move(config));
  }
  return configs;
}

}  // namespace

Result<Simulation> Simulate(
    const Inputs& inputs,
    const std::function<void(std::string_view config, const Progress&)>& listener) {
  const Result<std::vector<NamedConfig>> configs = LoadConfigs(inputs);
  if (!configs) return std::unexpected(configs.error());
  Result<Workload> workload = LoadWorkload(inputs);
  if (!workload) return std::unexpected(workload.error());
  Result<Fleet> fleet = LoadFleet(inputs, *workload);
  if (!fleet) return std::unexpected(fleet.error());
  FitToNodes(configs->front().config.settings.cpu, *workload, *fleet);

  Simulation simulation{.trace = inputs.trace.empty()
                                     ? "Built-in example"
                                     : Printable(inputs.trace.filename().string())};
  for (const NamedConfig& named : *configs) {
    Outcome& outcome = simulation.runs.emplace_back(
        Replay(MakeScenario(named.config.settings, *workload, *fleet), [&](const Progress& done) {
          if (listener) listener(named.name, done);
        }));
    outcome.config = named.name;
    for (const config::Warning& warning : named.config.warnings) {
      outcome.assumptions.push_back(std::format("Despite a warning: {}.", warning.ToString()));
    }
  }
  if (simulation.runs.size() > 1) {
    UseOneWindow(simulation.runs);
    simulation.comparison = Compare(simulation.runs.front(), simulation.runs.back());
  }
  return simulation;
}

}  // namespace fairlead::sim
