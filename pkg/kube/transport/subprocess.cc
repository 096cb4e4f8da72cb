#include "pkg/kube/transport/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace fairlead::kube {
namespace {

constexpr size_t kMaxOutputBytes = size_t{1} << 20;
constexpr std::chrono::milliseconds kPollInterval{10};

std::vector<char*> AsArgv(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void InheritEnvironment(std::vector<std::string>& variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    if (std::ranges::none_of(variables, [&](const auto& own) { return own.starts_with(name); })) {
      variables.emplace_back(inherited);
    }
  }
}

Result<pid_t> Spawn(std::vector<std::string>& arguments, std::vector<std::string>& variables,
                    int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);

  // The signals that we block or ignore must work in the child.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front().c_str(), &files, &attributes,
                                 AsArgv(arguments).data(), AsArgv(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return Fail("cannot be run: {}", std::generic_category().message(error));
  return child;
}

// `pipe` does not block.
void ReadAvailable(int pipe, std::string& output) {
  std::array<char, 4096> buffer{};
  while (output.size() <= kMaxOutputBytes) {
    const ssize_t size = read(pipe, buffer.data(), buffer.size());
    if (size <= 0) return;
    output.append(buffer.data(), size);
  }
}

// Waits for the exit, not for the end of the output: the child may leave an agent running.
Result<std::string> Collect(pid_t child, int pipe, Instant deadline, const std::stop_token& stop) {
  std::string output;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    ReadAvailable(pipe, output);
    const bool too_much = output.size() > kMaxOutputBytes;
    const Instant now = SteadyClock::now();
    if (too_much || now > deadline || !SleepUntil(now + kPollInterval, stop)) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
      return Fail("{}", too_much ? "printed too much" : "did not finish in time");
    }
  }
  if (WIFSIGNALED(status)) return Fail("was ended by signal {}", WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return Fail("exited with status {}", WEXITSTATUS(status));
  ReadAvailable(pipe, output);
  return output;
}

}  // namespace

Result<std::string> CaptureOutput(std::vector<std::string> arguments,
                                  std::vector<std::string> variables, Instant deadline,
                                  const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return Fail("cannot be run: {}", std::generic_category().message(errno));
  }
  const auto [read_end, write_end] = ends;
  fcntl(read_end, F_SETFL, O_NONBLOCK);
  InheritEnvironment(variables);
  const Result<pid_t> child = Spawn(arguments, variables, write_end);
  close(write_end);
  Result<std::string> output =
      child ? Collect(*child, read_end, deadline, stop) : std::unexpected(child.error());
  close(read_end);
  return output;
}

}  // namespace fairlead::kube
