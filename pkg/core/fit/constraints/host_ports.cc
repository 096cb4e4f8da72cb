// Two pods of a node cannot bind the same port on the same address.

#include <algorithm>
#include <format>

#include "pkg/core/fit/constraints.h"

namespace fairlead {
namespace {

std::string PortName(const HostPort& port) {
  return std::format("{}/{}", port.protocol, port.port);
}

bool Conflict(const HostPort& a, const HostPort& b) {
  return a.port == b.port && a.protocol == b.protocol &&
         (a.address.empty() || b.address.empty() || a.address == b.address);
}

std::string KeyOfPorts(const std::vector<HostPort>& ports) {
  std::string key = "ports";
  for (const HostPort& port : ports) key += std::format(" {}@{}", PortName(port), port.address);
  return key;
}

class HostPorts final : public Constraint {
 public:
  HostPorts(const std::vector<HostPort>& ports, Steps& steps)
      : Constraint(KeyOfPorts(ports)), ports_(ports), steps_(steps) {}

  std::optional<NoFit> Check(const Node& node, const Trial& trial) const override {
    steps_.Add(std::ssize(node.pods()));
    const auto conflicts = [&](const Pod* pod) { return TakenBy(*pod) != nullptr; };
    const auto stays = [&](const Pod* pod) { return conflicts(pod) && !trial.IsRemoved(*pod); };
    if (std::ranges::none_of(node.pods(), stays) && std::ranges::none_of(node.holders(), stays) &&
        std::ranges::none_of(trial.AddedTo(node), conflicts)) {
      return std::nullopt;
    }
    return NoFit{Cause::kHostPort, NoFit::Awaits::kDeparture, /*eviction_could_help=*/true};
  }

  std::vector<Pod*> PodsInTheWay(const Node& node, const NoFit& /*no_fit*/,
                                 const Trial& trial) const override {
    std::vector<Pod*> pods = Users(node);
    std::erase_if(pods, [&](const Pod* pod) { return trial.IsRemoved(*pod); });
    return pods;
  }

  Explanation Explain(const Node& node, const NoFit& /*no_fit*/,
                      std::string_view pod) const override {
    const std::string port = PortName(*TakenBy(*std::ranges::min(Users(node), IsOlder)));
    return {
        .detail = std::format("on node {}, host port {} is taken by {}", node.name(), port, pod),
        .remedy = "wait for that pod to end, use another port, or add a node",
        .obstacle = Explanation::Obstacle{.host_port = port}};
  }

  std::string_view reason() const override { return "a host port that it needs is taken"; }

 private:
  // One of our ports that the pod uses, or null.
  const HostPort* TakenBy(const Pod& pod) const {
    if (pod.exclusions() == nullptr) return nullptr;
    const auto taken = std::ranges::find_first_of(ports_, pod.exclusions()->host_ports, Conflict);
    return taken == ports_.end() ? nullptr : &*taken;
  }

  std::vector<Pod*> Users(const Node& node) const {
    std::vector<Pod*> pods = node.PodsAndHolders();
    std::erase_if(pods, [&](const Pod* pod) { return TakenBy(*pod) == nullptr; });
    return pods;
  }

  std::vector<HostPort> ports_;
  Steps& steps_;
};

}  // namespace

void AddHostPorts(const PodToPlace& pod, Cluster& cluster, PodRules& rules) {
  if (pod.info.host_ports.empty()) return;
  rules.constraints.push_back(
      std::make_shared<HostPorts>(pod.info.host_ports, cluster.nodes.steps()));
}

}  // namespace fairlead
