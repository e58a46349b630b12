// Runs a command once, and writes its Outcome. It is a process of its own for three reasons: as a subreaper it inherits
// the command's orphans and nothing else; a child's peak memory starts at its parent's size, and this parent is small;
// and it outlives a harness that is killed, for long enough to kill the command.
#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <optional>
#include <string_view>
#include <tuple>

#include "allocators/platform/clock.h"
#include "harness/measure/command/outcome.h"
#include "harness/measure/command/supervisor/malloc_tracker.h"
#include "harness/measure/command/supervisor/memory_series.h"
#include "harness/measure/command/supervisor/output_digest.h"
#include "harness/measure/command/supervisor/process_tree.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::command {
namespace {

constexpr std::uint64_t kMillisecondNs = 1'000'000;
constexpr std::uint64_t kSecondNs = 1'000'000'000;
// A timed run is left alone for this many times the processor time of the last sample.
constexpr std::uint64_t kRestPerSample = 100;
constexpr int kOutputPipeBytes = 1 << 20;

std::uint64_t OwnCpuNs() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * kSecondNs + used.tv_nsec;
}

FileDescriptor TakeSignals() {
  std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, there would be no status to wait for.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return {signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"};
}

class Supervisor {
 public:
  explicit Supervisor(char** arguments)
      : arguments_(arguments),
        watch_(static_cast<Watch>(std::stoi(arguments[kWatch]))),
        tracker_(arguments[kMallocLibrary]) {
    // Signals to the harness's group, SIGKILL and the terminal's stop among them, must not reach this process.
    CheckCall(setpgid(0, 0), "setpgid");
    CheckCall(prctl(PR_SET_PDEATHSIG, SIGTERM), "prctl");
    CheckCall(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");
    CheckCall(access("/proc/thread-self/children", R_OK), "/proc/thread-self/children");
    // Where the kernel refuses, the pipe is only emptied more often.
    fcntl(output_.reader.get(), F_SETPIPE_SZ, kOutputPipeBytes);
    output_capacity_bytes_ = CheckCall(fcntl(output_.reader.get(), F_GETPIPE_SZ), "fcntl");
  }
  Supervisor(const Supervisor&) = delete;
  ~Supervisor() { KillDescendants(); }

  Outcome Run() {
    Start();
    outcome_.end = Follow();
    outcome_.wall_ns = NowNs() - start_ns_;
    if (outcome_.end == Outcome::End::kLingered) {
      for (const Process& process : Descendants()) outcome_.lingering_program = ProgramPathOf(process.pid).c_str();
    }
    KillDescendants();
    ReadOutput();
    ReadNotices();
    getrusage(RUSAGE_CHILDREN, &outcome_.usage);
    outcome_.checksum = digest_.checksum();
    outcome_.output_bytes = digest_.bytes();
    // The kernel knows the peak of the largest process, which samples can miss.
    outcome_.peak_bytes = std::max<std::uint64_t>(series_.peak_bytes(), outcome_.usage.ru_maxrss * 1024);
    outcome_.memory = series_.points();
    outcome_.evidence = tracker_.Close();
    return outcome_;
  }

 private:
  void Start() {
    const std::string notices = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(notices_.writer.get());
    char** words = arguments_ + kFirstVariable;
    for (; std::string_view(*words) != "--"; ++words) putenv(*words);
    setenv(kNoticesVariable, notices.c_str(), 1);
    const FileDescriptor input(open(arguments_[kInput], O_RDONLY | O_CLOEXEC), arguments_[kInput]);
    CheckCall(chdir(arguments_[kDirectory]), arguments_[kDirectory]);
    // If the machine runs out of memory, the kernel should end the command and not one of the user's programs.
    const FileDescriptor score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "oom_score_adj");
    std::ignore = write(score.get(), "1000", 4);

    const Pipe go = Pipe::Open();
    first_ = CheckCall(fork(), "fork");
    if (first_ == 0) Become(words + 1, input, go);
    if (watch_ == Watch::kTraced) {
      constexpr long kOptions =
          PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL;
      CheckCall(ptrace(PTRACE_SEIZE, first_, nullptr, kOptions), "cannot follow the command's programs with ptrace");
    }
    start_ns_ = NowNs();
    CheckCall(write(go.writer.get(), "", 1), "write");
  }

  [[noreturn]] void Become(char** words, const FileDescriptor& input, const Pipe& go) const {
    setpgid(0, 0);  // A script's `kill 0` then ends only the command.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    dup2(input.get(), STDIN_FILENO);
    dup2(output_.writer.get(), STDOUT_FILENO);
    pollfd told = {go.reader.get(), POLLIN, 0};
    TEMP_FAILURE_RETRY(poll(&told, 1, -1));
    execv(arguments_[kProgram], words);
    const auto error = static_cast<std::uint64_t>(errno);
    const Notice failure = {.kind = Notice::Kind::kMachineFault, .number = error, .text = "cannot start the command"};
    std::ignore = write(notices_.writer.get(), &failure, sizeof failure);
    _exit(EXIT_FAILURE);
  }

  // Times here are from the start.
  Outcome::End Follow() {
    const std::uint64_t timeout_ms = std::stoull(arguments_[kTimeoutMs]);
    std::uint64_t sample_ns = kMillisecondNs;
    for (bool is_trickling = false;;) {
      // Waking this process for each small write would slow the writer, so after one the pipes fill for a moment.
      std::array<pollfd, 3> events = {
          {{signals_.get(), POLLIN, 0}, {output_.reader.get(), POLLIN, 0}, {notices_.reader.get(), POLLIN, 0}}};
      const std::uint64_t until_sample_ns = sample_ns - std::min(sample_ns, NowNs() - start_ns_);
      const std::uint64_t wait_ns = std::min(until_sample_ns, (is_trickling ? 1 : 100) * kMillisecondNs);
      const timespec wait = {0, static_cast<long>(wait_ns)};
      CheckCall(TEMP_FAILURE_RETRY(ppoll(events.data(), is_trickling ? 1 : events.size(), &wait, nullptr)), "poll");

      for (signalfd_siginfo signal; events[0].revents != 0 && read(signals_.get(), &signal, sizeof signal) > 0;) {
        if (signal.ssi_signo != SIGCHLD) return Outcome::End::kInterrupted;
      }
      if (events[0].revents != 0 && !Reap()) return Outcome::End::kExited;
      const std::size_t bytes = ReadOutput();
      is_trickling = bytes > 0 && bytes < output_capacity_bytes_ / 2;
      ReadNotices();

      const std::uint64_t now_ns = NowNs() - start_ns_;
      if (first_ended_ns_ && now_ns - *first_ended_ns_ >= kLingerSeconds * kSecondNs) return Outcome::End::kLingered;
      if (now_ns / kMillisecondNs >= timeout_ms) {
        return first_ended_ns_ ? Outcome::End::kLingered : Outcome::End::kTimedOut;
      }
      if (now_ns >= sample_ns) sample_ns = now_ns + Sample();
    }
  }

  // Returns whether any process is left.
  bool Reap() {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      if (WIFSTOPPED(status)) {
        Resume(pid, status);
        continue;
      }
      if (WIFSIGNALED(status)) tracker_.SawKilled(pid);
      if (pid == first_ && !first_ended_ns_) {
        outcome_.wait_status = status;
        first_ended_ns_ = NowNs() - start_ns_;
      }
    }
    return pid == 0;
  }

  // Lets a traced process do what it would have done untraced. ptrace(2) describes the kinds of stop.
  void Resume(pid_t pid, int status) {
    const int event = status >> 16;
    const long signal = WSTOPSIG(status);
    if (event == PTRACE_EVENT_EXEC) {
      ReadNotices();
      tracker_.SawExec(pid);
    }
    const bool is_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, pid, nullptr, event == 0 ? signal : 0L);
  }

  // Reads at most a pipeful, so that endless output cannot hold off the timeout.
  std::size_t ReadOutput() {
    std::array<char, 1 << 16> buffer;
    std::size_t total = 0;
    while (total < output_capacity_bytes_) {
      const ssize_t bytes = read(output_.reader.get(), buffer.data(), buffer.size());
      if (bytes <= 0) break;
      digest_.Append({buffer.data(), static_cast<std::size_t>(bytes)});
      total += bytes;
    }
    return total;
  }

  void ReadNotices() {
    for (Notice notice; read(notices_.reader.get(), &notice, sizeof notice) == sizeof notice;) {
      if (notice.kind == Notice::Kind::kStarted || notice.kind == Notice::Kind::kForked) {
        tracker_.OnNotice(notice);
      } else if (notice.kind == Notice::Kind::kShimSetUp) {
        outcome_.shim_set_up_ns += notice.number;
      } else if (notice.kind == Notice::Kind::kShimCalls) {
        outcome_.shim_calls += notice.number;
      } else if (outcome_.trouble.kind == Notice::Kind::kNone) {
        outcome_.trouble = notice;
      }
    }
  }

  // Returns how long to wait for the next.
  std::uint64_t Sample() {
    const std::uint64_t before_ns = OwnCpuNs();
    const std::uint64_t time_us = (NowNs() - start_ns_) / 1000;
    std::vector<Process> processes = Descendants();
    for (const Process& process : processes) tracker_.Saw(process);
    std::erase_if(processes, [&](const Process& process) { return !tracker_.HasOwnAddressSpace(process); });
    if (const auto bytes = ResidentBytesOf(processes); bytes > 0) series_.Add({time_us, *bytes});
    return std::max(kMillisecondNs, watch_ == Watch::kClosely ? 0 : kRestPerSample * (OwnCpuNs() - before_ns));
  }

  char** const arguments_;
  const Watch watch_;
  const FileDescriptor signals_ = TakeSignals();
  const Pipe output_ = Pipe::Open();
  const Pipe notices_ = Pipe::Open();
  std::size_t output_capacity_bytes_ = 0;
  pid_t first_ = 0;
  std::uint64_t start_ns_ = 0;
  std::optional<std::uint64_t> first_ended_ns_;
  MallocTracker tracker_;
  OutputDigest digest_;
  MemorySeries series_;
  Outcome outcome_;
};

}  // namespace
}  // namespace heaphammer::command

int main(int count, char** arguments) {
  using namespace heaphammer::command;  // NOLINT(google-build-using-namespace)
  if (count <= kFirstVariable) {
    std::fputs("this is a helper of heaphammer, which starts it\n", stderr);
    return EXIT_FAILURE;
  }
  Outcome outcome;
  try {
    outcome = Supervisor(arguments).Run();
  } catch (const std::exception& error) {
    outcome.trouble = {.kind = Notice::Kind::kMachineFault, .text = error.what()};
  }
  return std::fwrite(&outcome, sizeof outcome, 1, stdout) == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
