#include "pkg/calibrate/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>
#include <utility>

#include "pkg/base/text.h"

namespace fairlead::calibrate {
namespace {

namespace fs = std::filesystem;

constexpr int kMostThreads = 8'192;  // That Linux supports.
using Mask = std::array<cpu_set_t, kMostThreads / CPU_SETSIZE>;

// "No limit" is written as "max" or -1, and reads as no positive quota.
std::optional<double> LimitOf(const fs::path& cgroup) {
  double quota = 0;
  double period = 0;
  std::ifstream(cgroup / "cpu.max") >> quota >> period;
  std::ifstream(cgroup / "cpu.cfs_quota_us") >> quota;
  std::ifstream(cgroup / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::vector<int> Machine::ThreadsToUse() const {
  const auto all = static_cast<double>(allowed.size());
  const auto count = static_cast<int>(std::clamp(cpu_limit.value_or(all), 1.0, all));
  return {allowed.begin(), allowed.begin() + count};
}

Result<Machine> InspectMachine() {
  Mask mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    return Fail("cannot read the affinity mask: {}", std::generic_category().message(errno));
  }
  std::vector<int> allowed;
  for (int thread = 0; thread < kMostThreads; ++thread) {
    if (CPU_ISSET_S(thread, sizeof(mask), mask.data())) allowed.push_back(thread);
  }
  return Machine{.online_threads = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)),
                 .allowed = GroupByCore(std::move(allowed), "/"),
                 .cpu_limit = ReadCpuLimit("/")};
}

void PinTo(int hardware_thread) {
  Mask mask{};
  CPU_SET_S(hardware_thread, sizeof(mask), mask.data());
  sched_setaffinity(0, sizeof(mask), mask.data());
}

std::optional<double> ReadCpuLimit(const fs::path& root) {
  std::optional<double> lowest;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, name; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, name);) {
    const bool unified = controllers.empty();
    if (!unified && !std::ranges::contains(SplitList(controllers), "cpu")) continue;
    const fs::path mount = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    // A container may have its own cgroup at the mount's top, and none of the folders below.
    for (fs::path cgroup = fs::path(name).lexically_normal();; cgroup = cgroup.parent_path()) {
      const std::optional<double> limit = LimitOf(mount / cgroup.relative_path());
      if (limit && (!lowest || *limit < *lowest)) lowest = limit;
      if (!cgroup.has_relative_path()) break;
    }
  }
  return lowest;
}

std::vector<int> GroupByCore(std::vector<int> hardware_threads, const fs::path& root) {
  std::vector<std::pair<int, int>> by_core;
  for (const int thread : hardware_threads) {
    int first_sibling = thread;
    std::ifstream(
        root / std::format("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", thread)) >>
        first_sibling;
    by_core.emplace_back(first_sibling, thread);
  }
  std::ranges::sort(by_core);
  std::ranges::transform(by_core, hardware_threads.begin(), &std::pair<int, int>::second);
  return hardware_threads;
}

}  // namespace fairlead::calibrate
