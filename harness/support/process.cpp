#include "harness/support/process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <string_view>
#include <tuple>

#include "harness/support/file_descriptor.h"

namespace heaphammer {
namespace {

constexpr int kCannotStart = 127;

// Being a file, not a pipe, it takes any length at once, and the child can open it again as /dev/stdin.
FileDescriptor InputFile(std::string_view text) {
  FileDescriptor file(memfd_create("heaphammer", MFD_CLOEXEC), "memfd_create");
  for (std::size_t done = 0; done < text.size();) {
    done += CheckCall(pwrite(file.get(), text.data() + done, text.size() - done, static_cast<off_t>(done)), "write");
  }
  return file;
}

// The two ends of a text of any length.
class HeadAndTail {
 public:
  explicit HeadAndTail(std::size_t most_bytes) : half_bytes_(most_bytes / 2) {}

  void Append(std::string_view text) {
    const std::size_t to_head = std::min(text.size(), half_bytes_ - head_.size());
    head_ += text.substr(0, to_head);
    tail_ += text.substr(to_head);
    if (tail_.size() / 2 > half_bytes_) Trim();
  }

  std::string Text() {
    Trim();
    return left_out_bytes_ == 0 ? head_ + tail_
                                : fmt::format("{}\n[{} bytes left out]\n{}", head_, left_out_bytes_, tail_);
  }

 private:
  void Trim() {
    const std::size_t excess = tail_.size() - std::min(tail_.size(), half_bytes_);
    tail_.erase(0, excess);
    left_out_bytes_ += excess;
  }

  const std::size_t half_bytes_;
  std::string head_;
  std::string tail_;
  std::uint64_t left_out_bytes_ = 0;
};

// What the pipe holds now, and no more, however fast it is filled.
std::string Drain(const Pipe& pipe) {
  int bytes = 0;
  CheckCall(ioctl(pipe.reader.get(), FIONREAD, &bytes), "ioctl");
  std::string text(bytes, '\0');
  if (bytes > 0) text.resize(CheckCall(read(pipe.reader.get(), text.data(), text.size()), "read"));
  return text;
}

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

// Reads the child's streams until it ends, runs out of time or prints too much. It does not wait for the streams to
// close, since the child may have left them to a process that lives on.
void Collect(pid_t child, const Command& command, const Pipe& output, const Pipe& errors, ProcessResult& result) {
  using std::chrono::milliseconds;
  const FileDescriptor handle(static_cast<int>(syscall(SYS_pidfd_open, child, 0)), "pidfd_open");
  std::array<pollfd, 3> events = {
      {{handle.get(), POLLIN, 0}, {output.reader.get(), POLLIN, 0}, {errors.reader.get(), POLLIN, 0}}};
  HeadAndTail error_text(command.most_error_bytes);
  const auto start = std::chrono::steady_clock::now();
  for (bool ended = false; !ended && !result.timed_out && !result.printed_too_much;) {
    const auto elapsed = std::chrono::floor<milliseconds>(std::chrono::steady_clock::now() - start);
    const milliseconds left = command.timeout.value_or(milliseconds::max()) - elapsed;
    const int wait_ms = static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
    CheckCall(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), wait_ms)), "poll");
    ended = events[0].revents != 0;
    result.timed_out = !ended && wait_ms == 0;
    error_text.Append(Drain(errors));
    const std::string text = Drain(output);
    const std::size_t room = command.most_output_bytes - result.output.size();
    result.output.append(text, 0, room);
    result.printed_too_much = text.size() > room;
  }
  result.errors = error_text.Text();
}

// Kills the child if it still runs, and returns its wait status.
int Reap(pid_t child, rusage& usage) {
  kill(child, SIGKILL);
  int status = 0;
  CheckCall(TEMP_FAILURE_RETRY(wait4(child, &status, 0, &usage)), "wait4");
  return status;
}

}  // namespace

ProcessResult RunProcess(const Command& command) {
  const FileDescriptor input = InputFile(command.input);
  const Pipe output = Pipe::Open();
  const Pipe errors = Pipe::Open();
  const Pipe start_error = Pipe::Open();
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = EnvironmentWith(command.environment);
  const std::vector<char*> argv = NullTerminated(arguments);
  const std::vector<char*> envp = NullTerminated(environment);

  const pid_t parent = getpid();
  const pid_t child = CheckCall(fork(), "fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(kCannotStart);
    dup2(input.get(), STDIN_FILENO);
    dup2(output.writer.get(), STDOUT_FILENO);
    dup2(errors.writer.get(), STDERR_FILENO);
    execvpe(argv[0], argv.data(), envp.data());
    const int error = errno;
    std::ignore = write(start_error.writer.get(), &error, sizeof error);
    _exit(kCannotStart);
  }

  ProcessResult result;
  try {
    Collect(child, command, output, errors, result);
  } catch (...) {
    Reap(child, result.usage);
    throw;
  }
  const int status = Reap(child, result.usage);
  if (result.printed_too_much) {
    result.signal = SIGKILL;
    result.errors.insert(0, fmt::format("{} printed more than {} bytes\n", argv[0], command.most_output_bytes));
  } else if (WIFSIGNALED(status)) {
    result.signal = WTERMSIG(status);
  } else {
    result.exit_code = WEXITSTATUS(status);
  }
  if (read(start_error.reader.get(), &result.start_error, sizeof result.start_error) > 0) {
    result.errors = fmt::format("cannot run {}: {}\n", argv[0], std::generic_category().message(result.start_error));
  }
  return result;
}

}  // namespace heaphammer
