// The trial in which the peer forks while the leader is stopped in mid-call. The child has only the peer, and so a
// lock that the leader held stays taken there, unless the malloc's fork handlers have dealt with it.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "harness/check/binary/process_state.h"
#include "harness/check/binary/signals.h"
#include "harness/check/binary/stepper.h"
#include "harness/check/binary/trials.h"
#include "harness/check/model/codec.h"
#include "harness/support/file_descriptor.h"

namespace heaphammer::check {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kRunBytes = 2 * kMiB;
constexpr std::uint64_t kMostRunBlocks = 512;
// A fork is slow, so of the instructions that follow no atomic one, only one in this many gets a stop.
constexpr std::uint64_t kPlainPlacesPerStop = 16;

// A child hangs if no call of it returns while it sleeps with no time limit, or computes, or waits, for this long.
constexpr auto kChildSleepProof = 100ms;
constexpr auto kChildLoopProof = 1s;
constexpr auto kChildWaitProof = 4s;

// Counts a child's calls, in memory that its parent sees.
class CallCounter final : public Caller::Observer {
 public:
  void BeforeCall() override {}
  void AfterCall() override { ++calls; }

  std::atomic<std::uint64_t> calls = 0;
};

class ForkTrial final : private Stepper {
 public:
  explicit ForkTrial(Subject& subject)
      : Stepper(subject, OnWait::kGoOn), counter_(*new(ReserveLazily(sizeof(CallCounter), MAP_SHARED)) CallCounter) {
    CheckCall(pipe2(answer_pipe_.data(), O_NONBLOCK), "cannot make a pipe; raise `ulimit -n`");
    subject.childs_answer_fd = answer_pipe_[1];
    blocks_.reserve(2 * kMostRunBlocks);
  }

  // Each size has a new leader, so that a thread's first call and its exit are stopped in too.
  void Run() {
    Random random(subject_.trial.seed);
    for (scale_ = 16; scale_ <= subject_.trial.bytes; scale_ *= 2) {
      bytes_ = random.Between(scale_ / 2 + 1, scale_);
      Lead([this](Caller& leader) { Act(leader); });
    }
  }

 private:
  std::uint64_t RunLength() const { return std::clamp<std::uint64_t>(kRunBytes / bytes_, 4, kMostRunBlocks); }

  // Stepping finds any kind of lock in a few calls. The long runs reach the rare paths that take a POSIX mutex.
  void Act(Caller& leader) {
    const auto allocate = [&](std::uint64_t count) {
      for (; count > 0; --count) blocks_.push_back(leader.Allocate(bytes_));
    };
    const auto release = [&](std::size_t count) {
      for (; count > 0; --count) {
        // The child frees the blocks in the list, so this one must be out of it before its call begins.
        const MallocBlock block = blocks_.back();
        blocks_.pop_back();
        leader.Release(block);
      }
    };
    const std::size_t inherited = blocks_.size();
    single_steps_ = true;
    blocks_.push_back(leader.contract().Allocate({.size = bytes_}));
    allocate(1);
    release(2 + inherited);
    single_steps_ = false;
    allocate(RunLength());
    release(RunLength() - 2);
    single_steps_ = true;
  }

  bool ShouldStop(const Place& place) override {
    // One instruction may take the lock of any size class, and so counts as new for each scale.
    std::uint64_t key = Mix(place.code) + Mix(place.stack % kPageBytes) + reinterpret_cast<std::uintptr_t>(place.mutex);
    if (place.follows_atomic) key += scale_;
    if (std::exchange(stops_.At(key), 1) != 0) return false;
    return place.mutex != nullptr || place.follows_atomic ||
           Mix(place.code % kPageBytes + subject_.trial.seed) % kPlainPlacesPerStop == 0;
  }

  void Work(Caller& peer) override {
    // In half of the trials the peer makes no call of its own, so that the child's is a thread's first.
    if (subject_.trial.seed % 2 == 1 && std::exchange(peer_scale_, scale_) != scale_) {
      peer.Release(peer.Allocate(bytes_));
    }
    const pid_t parent = getpid();
    const pid_t child = CheckCall(fork(), "cannot fork; raise `ulimit -u` or the cgroup's pids.max");
    if (child == 0) LiveAsChild(peer, parent);
    const bool was_stopped = is_stopped();
    const int status = AwaitChild(child);
    std::optional<BinaryFinding> finding = ReadChildsFinding(status);
    if (!finding) return;
    finding->message += ", in the child of a fork";
    if (was_stopped) {
      finding->message += fmt::format(" that thread 1 made while thread 2 was stopped {}", DescribeStop());
      AddLeaderRows(finding->rows, 1);
    }
    subject_.Finish(std::move(finding));
  }

  [[noreturn]] void LiveAsChild(Caller& caller, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    caller.observer = &counter_;
    for (const MallocBlock& block : blocks_) caller.Release(block);
    // The run is long enough to get past a thread's cache, and the other sizes reach the locks that all classes share.
    std::array<MallocBlock, kMostRunBlocks> run;
    for (std::uint64_t index = 0; index < RunLength() / 2; ++index) run[index] = caller.Allocate(bytes_);
    for (const std::uint64_t bytes : {bytes_, std::uint64_t{24}, 5 * kKiB, 100 * kKiB, subject_.trial.bytes}) {
      caller.Release(caller.contract().Allocate({.size = bytes}));
    }
    for (const MallocBlock& block : run) caller.Release(block);
    _exit(0);
  }

  // Returns the child's status. A child that hangs is told to report where.
  int AwaitChild(pid_t child) {
    std::uint64_t calls = counter_.calls;
    auto since = std::chrono::steady_clock::now();
    clockid_t clock{};
    clock_getcpuclockid(child, &clock);
    std::chrono::nanoseconds cpu_time{0};
    int status = 0;
    while (CheckCall(waitpid(child, &status, WNOHANG), "waitpid") == 0) {
      std::this_thread::sleep_for(100us);
      const auto now = std::chrono::steady_clock::now();
      if (std::exchange(calls, counter_.calls) != calls) {
        since = now;
        cpu_time = CpuTime(clock);
      }
      if (now - since > 2 * kChildWaitProof) {
        kill(child, SIGKILL);
        subject_.Fail(Fault::kDeadlock, EntryPoint::kMalloc, "the child of a fork hangs with its signals blocked");
      }
      subject_.Heartbeat();
      if (now - since > kChildSleepProof &&
          (SleepsForEver(child) || CpuTime(clock) - cpu_time > kChildLoopProof || now - since > kChildWaitProof) &&
          counter_.calls == calls) {
        kill(child, kReportHangSignal);
      }
    }
    return status;
  }

  std::optional<BinaryFinding> ReadChildsFinding(int status) const {
    std::string text;
    std::array<char, 4096> piece;
    for (ssize_t bytes = 0; (bytes = read(answer_pipe_[0], piece.data(), piece.size())) > 0;) {
      text.append(piece.data(), bytes);
    }
    if (!text.empty()) return Decode<BinaryAnswer>(text).finding;
    if (status == 0) return std::nullopt;
    if (!WIFSIGNALED(status)) {
      return BinaryFinding{.message = fmt::format("the process exits with status {}", WEXITSTATUS(status))};
    }
    if (WTERMSIG(status) == SIGKILL) GiveUp("the child of a fork was killed; the machine may be short of memory");
    return BinaryFinding{.message = fmt::format("the process gets SIG{}", sigabbrev_np(WTERMSIG(status)))};
  }

  CallCounter& counter_;
  std::array<int, 2> answer_pipe_{};
  Visits stops_;
  std::uint64_t scale_ = 0;
  std::uint64_t peer_scale_ = 0;  // The scale of the peer's last call.
  std::uint64_t bytes_ = 0;
  std::vector<MallocBlock> blocks_;  // The leader's.
};

}  // namespace

void TryFork(Subject& subject) { (new ForkTrial(subject))->Run(); }

}  // namespace heaphammer::check
