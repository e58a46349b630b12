#include "harness/support/process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <fstream>
#include <sstream>

#include "harness/support/file_descriptor.h"

namespace heaphammer {
namespace {

constexpr int kCannotStart = 127;

// A child's standard stream. Being a file, not a pipe, it never fills and nobody has to drain it.
class MemoryFile {
 public:
  explicit MemoryFile(const std::string& text = {}) { std::ofstream(path()) << text; }

  int fd() const { return file_.get(); }
  std::string Read() const { return (std::ostringstream() << std::ifstream(path()).rdbuf()).str(); }

 private:
  std::string path() const { return "/proc/self/fd/" + std::to_string(fd()); }

  FileDescriptor file_{memfd_create("heaphammer", MFD_CLOEXEC), "memfd_create"};
};

std::vector<std::string> EnvironmentWith(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::transform(strings.begin(), strings.end(), pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

bool EndsWithin(pid_t child, std::chrono::milliseconds timeout) {
  const FileDescriptor handle(static_cast<int>(syscall(SYS_pidfd_open, child, 0)), "pidfd_open");
  pollfd ended = {.fd = handle.get(), .events = POLLIN, .revents = 0};
  const int wait_ms = static_cast<int>(std::clamp<std::int64_t>(timeout.count(), 0, INT_MAX));
  return CheckCall(TEMP_FAILURE_RETRY(poll(&ended, 1, wait_ms)), "poll") > 0;
}

}  // namespace

ProcessResult RunProcess(const Command& command) {
  const MemoryFile input(command.input);
  const MemoryFile output;
  const MemoryFile errors;
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = EnvironmentWith(command.environment);
  const std::vector<char*> argv = NullTerminated(arguments);
  const std::vector<char*> envp = NullTerminated(environment);

  const pid_t parent = getpid();
  const pid_t child = CheckCall(fork(), "fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(kCannotStart);
    dup2(input.fd(), STDIN_FILENO);
    dup2(output.fd(), STDOUT_FILENO);
    dup2(errors.fd(), STDERR_FILENO);
    execvpe(argv[0], argv.data(), envp.data());
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", argv[0]);
    _exit(kCannotStart);
  }

  ProcessResult result;
  result.timed_out = command.timeout && !EndsWithin(child, *command.timeout);
  if (result.timed_out) kill(child, SIGKILL);
  int status = 0;
  CheckCall(TEMP_FAILURE_RETRY(wait4(child, &status, 0, &result.usage)), "wait4");
  if (WIFEXITED(status)) result.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) result.signal = WTERMSIG(status);
  result.output = output.Read();
  result.errors = errors.Read();
  return result;
}

}  // namespace heaphammer
