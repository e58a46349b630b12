#include "harness/record/recording.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "allocators/platform/clock.h"
#include "harness/record/transcriber.h"
#include "harness/support/file_descriptor.h"
#include "harness/support/installation.h"

namespace heaphammer::record {
namespace {

namespace fs = std::filesystem;

// The ring takes a few milliseconds to fill at the fastest.
constexpr timespec kIdlePause = {.tv_sec = 0, .tv_nsec = 500'000};
constexpr std::uint64_t kClockIntervalNs = 5'000'000;
constexpr std::uint64_t kReapIntervalNs = 200'000'000;

std::string SharedPathOf(const FileDescriptor& file) { return fmt::format("/proc/{}/fd/{}", getpid(), file.get()); }

class SharedRing {
 public:
  SharedRing() {
    CheckCall(ftruncate(file_.get(), sizeof(Ring)), "ftruncate");
    void* const mapped = mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
    CheckCall(mapped == MAP_FAILED ? -1 : 0, "mmap");
    ring_ = static_cast<Ring*>(mapped);
    ring_->magic = Ring::kMagic;
    struct stat pid_namespace = {};
    CheckCall(stat("/proc/self/ns/pid", &pid_namespace), "/proc/self/ns/pid");
    ring_->pid_namespace = pid_namespace.st_ino;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&ring_->reader_lives, &attributes);
  }
  SharedRing(const SharedRing&) = delete;
  ~SharedRing() { munmap(ring_, sizeof(Ring)); }

  Ring& get() const { return *ring_; }
  std::string path() const { return SharedPathOf(file_); }

 private:
  FileDescriptor file_{memfd_create("heaphammer-ring", MFD_CLOEXEC), "memfd_create"};
  Ring* ring_;
};

// A file beside `output` that takes its place only when it is whole.
class Draft {
 public:
  explicit Draft(const fs::path& output)
      : target_(Replaceable(output)),
        file_(fmt::format("{}.{}.partial", target_.string(), getpid()), O_WRONLY | O_CREAT | O_EXCL) {}
  Draft(const Draft&) = delete;
  ~Draft() { Discard(); }

  const trace::File& file() const { return file_; }
  void Discard() const { unlink(file_.path().c_str()); }
  void Commit() const {
    file_.Sync();
    fs::rename(file_.path(), target_);
  }

 private:
  static fs::path Replaceable(const fs::path& output) {
    const auto refuse = [&](std::string_view why) {
      throw std::invalid_argument(fmt::format("cannot write {}: {}", output.string(), why));
    };
    std::error_code error;
    if (!output.has_filename()) refuse("that is not a file's name");
    if (!fs::exists(output, error)) {
      if (access(fs::absolute(output).parent_path().c_str(), W_OK) != 0) refuse(std::strerror(errno));
      return output;
    }
    if (!fs::is_regular_file(output)) refuse("it is not a regular file");
    if (access(output.c_str(), W_OK) != 0) refuse(std::strerror(errno));
    return fs::canonical(output);
  }

  fs::path target_;
  trace::File file_;
};

// Holds back the signals that would end this process, so that they can be passed on to the command.
class HeldSignals {
 public:
  HeldSignals() {
    std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, there would be no status to wait for.
    sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) sigaddset(&held_, signal);
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  ~HeldSignals() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

  const sigset_t& before() const { return before_; }

  // Returns the child's wait status.
  int ForwardUntilEnd(pid_t child, rusage& usage) const {
    int status = 0;
    while (CheckCall(wait4(child, &status, WNOHANG, &usage), "wait4") == 0) {
      siginfo_t info = {};
      const int signal = sigwaitinfo(&held_, &info);
      // The terminal's signals have reached the command too.
      if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(child, signal);
    }
    return status;
  }

 private:
  sigset_t held_;
  sigset_t before_;
};

pid_t Spawn(std::vector<std::string> command, const sigset_t& signal_mask) {
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](std::string& argument) { return argument.data(); });
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signal_mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], nullptr, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::invalid_argument(fmt::format("cannot run {}: {}", command[0], std::strerror(error)));
  return child;
}

// Until the other end of `line` closes.
void Transcribe(Ring& ring, const FileDescriptor& line, const Draft& draft) {
  trace::TraceWriter trace(draft.file());
  Transcriber transcriber(trace);
  pollfd ended = {.fd = line.get(), .events = POLLIN, .revents = 0};
  for (std::uint64_t clocks_at_ns = 0, reap_at_ns = 0; ended.revents == 0;) {
    constexpr timespec kNoPause = {};
    const bool behind = transcriber.Drain(ring) > Ring::kCells / 4;
    ppoll(&ended, 1, behind ? &kNoPause : &kIdlePause, nullptr);
    if (NowNs() < clocks_at_ns) continue;
    transcriber.ReadClocks(ring);
    clocks_at_ns = NowNs() + kClockIntervalNs;
    if (NowNs() < reap_at_ns) continue;
    transcriber.Reap(ring);
    reap_at_ns = NowNs() + kReapIntervalNs;
  }
  transcriber.Finish(ring);
  ring.closed = true;
  trace.Finish(ring.command_cpu_us);
  if (trace.processes().empty()) {
    throw std::invalid_argument(
        "no allocation was seen; the program may be static or set-user-ID, or have a malloc of its own built in");
  }
  draft.Commit();
}

// The process that empties the ring into the draft. It works until this process tells it to finish, or dies. It has a
// session of its own, so it completes the trace even if the whole job is killed.
class Writer {
 public:
  // Returns when it is ready.
  Writer(Ring& ring, const Draft& draft) {
    std::array<int, 2> ends{};
    CheckCall(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    line_.emplace(ends[0], "socketpair");
    {
      const FileDescriptor far_end(ends[1], "socketpair");
      pid_ = CheckCall(fork(), "fork");
      if (pid_ == 0) {
        line_.reset();
        _exit(Serve(ring, far_end, draft));
      }
    }
    char ready = 0;
    if (read(line_->get(), &ready, 1) != 1) throw std::runtime_error("the trace's writer did not start");
  }
  Writer(const Writer&) = delete;
  ~Writer() {
    if (!line_) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // Whether the trace was written. If not, the reason has been printed.
  bool Finish() {
    line_.reset();
    int status = 0;
    CheckCall(TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)), "waitpid");
    if (WIFSIGNALED(status)) Complain(strsignal(WTERMSIG(status)));
    return status == 0;
  }

 private:
  static void Complain(const char* why) { std::fprintf(stderr, "heaphammer: no trace was written: %s\n", why); }

  static int Serve(Ring& ring, const FileDescriptor& line, const Draft& draft) {
    setsid();
    std::signal(SIGXFSZ, SIG_IGN);
    pthread_mutex_lock(&ring.reader_lives);
    try {
      CheckCall(send(line.get(), "", 1, MSG_NOSIGNAL), "send");
      Transcribe(ring, line, draft);
      return 0;
    } catch (const std::exception& error) {
      draft.Discard();
      Complain(error.what());
      return 1;
    }
  }

  std::optional<FileDescriptor> line_;
  pid_t pid_;
};

}  // namespace

Outcome Record(const std::vector<std::string>& command, const fs::path& output) {
  const HeldSignals signals;
  const Draft draft(output);
  const SharedRing ring;
  std::string preload = LibexecPath("recorder.so");
  const FileDescriptor recorder(open(preload.c_str(), O_RDONLY | O_CLOEXEC), preload);
  // LD_PRELOAD has no way to quote its separators.
  if (preload.find_first_of(" :") != std::string::npos) preload = SharedPathOf(recorder);
  if (const char* others = std::getenv("LD_PRELOAD")) preload += fmt::format(":{}", others);
  setenv("LD_PRELOAD", preload.c_str(), 1);
  setenv(kRingVariable, ring.path().c_str(), 1);

  Writer writer(ring.get(), draft);
  rusage usage = {};
  const int status = signals.ForwardUntilEnd(Spawn(command, signals.before()), usage);
  ring.get().command_cpu_us = CpuMicroseconds(usage);
  return {.wait_status = status, .written = writer.Finish()};
}

}  // namespace heaphammer::record
